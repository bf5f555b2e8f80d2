"""Diploid genotypes as pairs of alleles, for markers with any number of them."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.genetic_map import GeneticMap


@dataclass(frozen=True)
class Alleles:
    map: GeneticMap
    calls: np.ndarray  # uint8, markers x people x 2: both 0 if untyped, else each a column of `labels`
    labels: np.ndarray  # text, markers x (1 + most alleles); column 0 and the unused ones are ''

    def take_markers(self, rows: np.ndarray) -> Alleles:
        return Alleles(self.map.take(rows), self.calls[rows], self.labels[rows])

    def take_people(self, columns: np.ndarray) -> Alleles:
        return replace(self, calls=self.calls.take(columns, axis=1))

    def counts(self) -> np.ndarray:
        """Copies of each allele, shaped like `labels`."""
        counts = np.zeros(self.labels.shape, np.int64)
        for allele in range(1, self.labels.shape[1]):
            counts[:, allele] = np.count_nonzero(self.calls == allele, axis=(1, 2))
        return counts

    def heterozygous(self) -> np.ndarray:
        """Markers x people."""
        return self.calls[..., 0] != self.calls[..., 1]

    def typed(self) -> np.ndarray:
        """Markers x people."""
        return self.calls[..., 0] > 0

    def typed_anywhere(self) -> np.ndarray:
        return self.calls.max(axis=0, initial=0)[:, 0] > 0
