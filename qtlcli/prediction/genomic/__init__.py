"""Genomic prediction from all markers: GBLUP and `nd-bayes`."""
