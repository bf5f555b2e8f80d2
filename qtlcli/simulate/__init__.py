"""Crosses and families with known loci."""
