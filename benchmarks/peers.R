# Times one R peer on the barley lines, and prints the seconds of its work.
# Usage: Rscript peers.R bglr|qtl2 FOLDER, where FOLDER holds dosages.csv, values.csv and map.csv.
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[2])
dosages <- as.matrix(read.csv("dosages.csv", row.names = 1, check.names = FALSE))
values <- as.matrix(read.csv("values.csv", row.names = 1))
set.seed(1)

if (arguments[1] == "bglr") {
  folds <- sample(rep_len(1:10, nrow(values)))
  work <- function() for (trait in colnames(values)) for (fold in 1:10) {
    y <- replace(values[, trait], folds == fold, NA)
    BGLR::BGLR(y, ETA = list(list(X = dosages, model = "BayesB")), nIter = 3000, burnIn = 500, verbose = FALSE)
  }
} else {
  library(qtl2)
  write.csv(data.frame(id = rownames(dosages), round(dosages) + 1, check.names = FALSE), "calls.csv", row.names = FALSE)
  write_control_file("cross.yaml", "dh", geno_file = "calls.csv", gmap_file = "map.csv",
                     geno_codes = c("1" = 1, "2" = 2), overwrite = TRUE)
  cross <- read_cross2("cross.yaml")
  probabilities <- calc_genoprob(cross, insert_pseudomarkers(cross$gmap, step = 1), error_prob = 1e-4)
  work <- function() scan1perm(probabilities, values, n_perm = 1000, cores = 1)
}
cat(system.time(work())[["elapsed"]], "\n")
