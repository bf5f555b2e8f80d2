# Times bWGR's emBB on the wheat lines, in the supplied folds, and prints the seconds of its work.
# Usage: Rscript embb.R FOLDER, where FOLDER holds genotypes.csv.gz, phenotypes.csv and folds.csv.
setwd(commandArgs(trailingOnly = TRUE)[1])
dosages <- 1.0 * as.matrix(read.csv("genotypes.csv.gz", row.names = 1))
values <- read.csv("phenotypes.csv", row.names = 1)[rownames(dosages), ]
folds <- read.csv("folds.csv", row.names = 1)[rownames(dosages), 1]
invisible(loadNamespace("bWGR"))

work <- function() for (y in values) for (fold in unique(folds)) {
  fit <- bWGR::emBB(y[folds != fold], dosages[folds != fold, ])
  fit$mu + dosages[folds == fold, ] %*% fit$b
}
cat(min(replicate(3, system.time(work())[["elapsed"]])), "\n")
