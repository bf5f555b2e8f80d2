"""Genotypes and maps, in the formats that breeders have."""
