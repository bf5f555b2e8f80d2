# Times qtl2's 1,000 Haley-Knott permutations of every trait, and prints the seconds.
# Usage: Rscript permutations.R FOLDER, which holds calls.csv (1 and 2), values.csv and map.csv.
library(qtl2)
setwd(commandArgs(trailingOnly = TRUE)[1])
write_control_file("cross.yaml", "dh", geno_file = "calls.csv", gmap_file = "map.csv", geno_codes = c("1" = 1, "2" = 2))
cross <- read_cross2("cross.yaml")
probabilities <- calc_genoprob(cross, insert_pseudomarkers(cross$gmap, step = 1), error_prob = 1e-4)
values <- as.matrix(read.csv("values.csv", row.names = 1))
cat(system.time(scan1perm(probabilities, values, n_perm = 1000, cores = 1))[["elapsed"]], "\n")
