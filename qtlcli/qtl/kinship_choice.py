"""The random term that suits a population."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from qtlcli.markers.grid import Grid
from qtlcli.markers.structure import Structure

_MOST_CHROMOSOMES, _MOST_LINES = 50, 1500  # beyond these, an eigendecomposition for each chromosome costs too much
_FAMILY_LINKAGE = 0.07  # r squared between markers a tenth of a chromosome apart, beyond that of unlinked ones


@dataclass(frozen=True)
class KinshipChoice:
    kind: str  # none, loco or all
    related: bool  # the lines are not one family
    families: bool = False  # connected ones, whose traits are scanned with loco too if they have loci

    @classmethod
    def of(cls, grid: Grid, structure: Structure, asked: str) -> KinshipChoice:
        """Related lines get all markers: without its own chromosome, a place is credited with that one's polygenes.

        One family has no structure to guard against, and the other chromosomes only quieten the trait. They cannot
        where typing was selective, because the lines with extreme values would be the only ones with relatives.
        """
        related = structure.needs_kinship
        if asked != "auto":
            return cls(asked, related)
        several = 1 < len(grid.chromosomes) <= _MOST_CHROMOSOMES
        if related:
            return cls("all", related, several and _long_range_linkage(grid) > _FAMILY_LINKAGE)
        return cls("loco" if several and len(grid.strata) <= _MOST_LINES and not grid.strata.any() else "none", related)


def _long_range_linkage(grid: Grid) -> float:
    samples = []
    for span in grid.chromosomes:
        if grid.places.chromosome[span.start] and len(markers := np.intersect1d(span, grid.markers)) > 3:
            x = grid.dosages(markers[np.unique(np.linspace(0, len(markers) - 1, 31).astype(int))])
            samples.append(x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-9))
    if len(samples) < 2:
        return 0.0
    linked = [(np.diagonal(x @ x.T, max(1, len(x) // 10)) ** 2).mean() for x in samples]
    return float(np.mean(linked) - np.mean([((one @ other.T) ** 2).mean() for one, other in pairwise(samples)]))
