"""Multipoint sib-pair linkage: markers, IBD probabilities, and Haseman-Elston regression."""
