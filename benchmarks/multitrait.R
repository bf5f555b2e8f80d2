# Times BGLR's Multitrait with a Gaussian kernel, and prints the seconds of its work.
# Usage: Rscript multitrait.R FOLDER GENOTYPES, where FOLDER holds wide.csv with the held-out cells empty.
arguments <- commandArgs(trailingOnly = TRUE)
y <- as.matrix(read.csv(file.path(arguments[1], "wide.csv"), row.names = 1))
x <- as.matrix(read.csv(arguments[2], row.names = 1))[rownames(y), ]
setwd(arguments[1])
set.seed(1)

work <- function() {
  norms <- rowSums(x^2)
  distance <- outer(norms, norms, "+") - 2 * tcrossprod(x)
  kernel <- exp(-distance / mean(distance))
  BGLR::Multitrait(y, ETA = list(list(K = kernel, model = "RKHS")), nIter = 1500, burnIn = 500, verbose = FALSE)
}
cat(system.time(work())[["elapsed"]], "\n")
