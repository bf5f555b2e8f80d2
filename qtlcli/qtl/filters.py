"""The study's own loci: FCBF's list, or a prefix of it."""

import numpy as np

from qtlcli.prediction.study.filtering import FilteredLines
from qtlcli.qtl.finding import Finding, Locus


def fcbf(filtered: FilteredLines, places: np.ndarray, size: int | None = None) -> Finding:
    """The first `size` markers that FCBF kept, or all, with their symmetrical uncertainty.

    `places` holds the place on the grid of each marker that it saw, or -1.
    """
    order = np.argsort(places)[np.count_nonzero(places < 0) :]
    loci = [Locus(int(places[m]), filtered.uncertainty[m]) for m in filtered.markers[:size] if places[m] >= 0]
    return Finding(loci, places[order], filtered.uncertainty[order])
