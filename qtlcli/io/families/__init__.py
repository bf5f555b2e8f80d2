"""Pedigrees, symptoms and MERLIN's files."""
