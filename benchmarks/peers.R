# Times BGLR on the barley lines, and prints the seconds of its work.
# Usage: Rscript peers.R FOLDER, where FOLDER holds dosages.csv and values.csv.
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
dosages <- as.matrix(read.csv("dosages.csv", row.names = 1, check.names = FALSE))
values <- as.matrix(read.csv("values.csv", row.names = 1))
set.seed(1)

folds <- sample(rep_len(1:10, nrow(values)))
work <- function() for (trait in colnames(values)) for (fold in 1:10) {
  y <- replace(values[, trait], folds == fold, NA)
  BGLR::BGLR(y, ETA = list(list(X = dosages, model = "BayesB")), nIter = 3000, burnIn = 500, verbose = FALSE)
}
cat(system.time(work())[["elapsed"]], "\n")
