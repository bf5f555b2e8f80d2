# Times PopVar's pop_predict2, and prints the seconds of its work.
# Usage: Rscript popvar.R DATA PAIRS, where DATA holds genotypes.csv, phenotypes.csv and map.csv.
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name, ...) read.csv(file.path(arguments[1], name), check.names = FALSE, ...)
calls <- as.matrix(read("genotypes.csv", row.names = 1))
calls <- apply(calls, 2, function(own) replace(own, is.na(own), round(mean(own, na.rm = TRUE))))
calls <- calls - mean(range(calls))
values <- read("phenotypes.csv")
map <- read("map.csv")
pairs <- read.csv(arguments[2])

work <- function() PopVar::pop_predict2(M = calls, y.in = values, map.in = map, crossing.table = pairs, self.gen = 0, DH = TRUE, models = "rrBLUP")
cat(system.time(capture.output(work()))[["elapsed"]], "\n")
