# Times SpATS on each trial, or lme4 on all, and prints the seconds of the fitting.
# Usage: Rscript trials.R SpATS|lme4 PLOTS.csv
arguments <- commandArgs(trailingOnly = TRUE)
library(arguments[1], character.only = TRUE)
plots <- read.csv(arguments[2], stringsAsFactors = TRUE)

if (arguments[1] == "SpATS") {
  plots <- transform(plots, R = factor(row), C = factor(column), rep = factor(rep))
  work <- function() for (field in split(plots, plots$environment)) {
    SpATS("grain.yield", "id", genotype.as.random = TRUE, spatial = ~ PSANOVA(column, row, nseg = c(10, 10)),
          fixed = ~rep, random = ~ R + C, data = droplevels(field), control = list(monitoring = 0))
  }
} else {
  work <- function() lmer(yield ~ environment + (1 | environment:set) + (1 | id), plots)
}
cat(min(replicate(2, system.time(work())[["elapsed"]])), "\n")
