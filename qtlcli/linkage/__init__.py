"""Multipoint linkage in families: markers, checks of the pedigree, IBD probabilities, and three tests."""
