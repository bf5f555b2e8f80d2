"""Ways of finding loci, and the evidence that every locus carries."""
