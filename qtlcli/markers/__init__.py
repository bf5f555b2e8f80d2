"""What the genotypes alone say: marker quality, imputation, kinship and genotype probabilities."""
