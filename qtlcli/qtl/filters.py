"""The study's own loci: FCBF's list, or a prefix of it."""

import numpy as np

from qtlcli.markers.genome import Genome
from qtlcli.prediction.study.filtering import FilteredLines
from qtlcli.qtl.finding import Finding, Locus


def fcbf(filtered: FilteredLines, genome: Genome, size: int | None = None) -> Finding:
    """The first `size` markers that FCBF kept, or all, with their symmetrical uncertainty."""
    uncertainty = filtered.uncertainty[genome.order]
    markers = np.argsort(genome.order)[filtered.markers[:size]]
    return Finding([Locus(int(marker), uncertainty[marker]) for marker in markers], uncertainty)
