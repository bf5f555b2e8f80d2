# The R peers of the search for loci. Usage: Rscript loci_peers.R WORK ARGUMENTS
#   stepwise FOLDER TYPE MOST   prints the loci, up to MOST, of each trait of each R/qtl file in FOLDER
#   hyper FILE                  1,000 stratified permutations, then stepwiseqtl
#   grav2 FILE                  scan1 and 1,000 permutations of every trait, on two cores
arguments <- commandArgs(trailingOnly = TRUE)
set.seed(1)

quietly <- function(work) { capture.output(result <- suppressWarnings(work)); result }

penalty <- function(cross) {
  typed <- qtl::ntyped(cross)
  strata <- if (min(typed) < 0.5 * max(typed)) as.numeric(typed > 0.6 * max(typed))
  summary(qtl::scanone(cross, method = "hk", n.perm = 1000, perm.strata = strata, verbose = FALSE), 0.05)[1]
}

stepwise <- function(cross, trait, least, most) {
  qtl::stepwiseqtl(cross, pheno.col = trait, method = "hk", additive.only = TRUE, max.qtl = most,
                   penalties = c(least, Inf, Inf), keeplodprofile = FALSE, verbose = FALSE)
}

if (arguments[1] == "stepwise") {
  least <- NULL
  for (file in list.files(arguments[2], full.names = TRUE)) {
    cross <- quietly(qtl::read.cross("csv", file = file, crosstype = arguments[3], estimate.map = FALSE))
    cross <- qtl::calc.genoprob(qtl::jittermap(cross), step = 2)
    if (is.null(least)) least <- penalty(cross)  # a design's traits have one distribution, so one penalty serves
    for (trait in names(cross$pheno)) {
      found <- quietly(stepwise(cross, trait, least, as.numeric(arguments[4])))
      if (length(found)) cat(sprintf("%s,%s,%f\n", trait, found$chr, found$pos), sep = "")
    }
  }
} else if (arguments[1] == "hyper") {
  cross <- quietly(qtl::read.cross("csv", file = arguments[2], genotypes = c("BB", "BA", "AA"), crosstype = "bc"))
  cross <- qtl::calc.genoprob(subset(cross, chr = "-X"), step = 1)
  print(stepwise(cross, 1, penalty(cross), 10))
} else {
  cross <- qtl2::read_cross2(arguments[2])
  probabilities <- qtl2::calc_genoprob(cross, qtl2::insert_pseudomarkers(cross$gmap, step = 1), error_prob = 1e-4)
  scan <- qtl2::scan1(probabilities, cross$pheno, cores = 2)
  maxima <- qtl2::scan1perm(probabilities, cross$pheno, n_perm = 1000, cores = 2)
}
