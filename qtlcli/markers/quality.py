"""Which markers can be used."""

from typing import NamedTuple

import numpy as np

from qtlcli.data.genotypes import FULL, Genotypes
from qtlcli.kernels.calls import marker_sums


class MarkerSums(NamedTuple):
    """One whole number a marker in each, over the lines with a call."""

    called: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    classes: np.ndarray  # bit i: some line has i copies
    lines: int

    @classmethod
    def of(cls, genotypes: Genotypes) -> MarkerSums:
        sums = np.empty((4, len(genotypes.markers)), np.int64)
        marker_sums(genotypes.calls, FULL // genotypes.ploidy, sums)
        called, total, squares, classes = sums
        return cls(called, total, squares, classes, len(genotypes.ids))

    @property
    def well_called(self) -> np.ndarray:
        """In at least half the lines."""
        return 2 * self.called >= self.lines

    @property
    def varies(self) -> np.ndarray:
        return self.called * self.squares > self.total * self.total

    @property
    def usable(self) -> np.ndarray:
        """Well called, and polymorphic."""
        return self.well_called & self.varies
