"""The study's own loci: FCBF's list, and its best prefix for `nd-lr`."""

import numpy as np

from qtlcli.learn.learners.cumulative import ND_LR
from qtlcli.learn.search import tune_prefix
from qtlcli.learn.training import Training
from qtlcli.qtl.genome import Finding, Genome, Locus


def fcbf(training: Training, genome: Genome, size: int | None = None) -> Finding:
    uncertainty = training.whole.uncertainty[genome.order]
    markers = np.argsort(genome.order)[training.whole.markers[:size]]
    return Finding([Locus(int(marker), uncertainty[marker]) for marker in markers], uncertainty)


def nd(training: Training, genome: Genome) -> Finding:
    return fcbf(training, genome, tune_prefix(ND_LR, training).size)
