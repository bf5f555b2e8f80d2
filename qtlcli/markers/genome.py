"""The usable markers of some lines, in genome order."""

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import Genotypes
from qtlcli.lazy import lazy
from qtlcli.markers.dosages import Dosages, span
from qtlcli.markers.imputation import Imputer

NEAR_CM = 10.0
NEAR_R2 = 0.5  # what 'near' means without a cM map


def genome_order(rows: np.ndarray, genetic_map: GeneticMap | None) -> np.ndarray:
    """What sorts these rows of the map along the genome, with unplaced markers last."""
    if genetic_map is None:
        return np.arange(len(rows))
    places = genetic_map.take(rows)
    return np.concatenate([*places.chromosomes().values(), np.flatnonzero(~places.placed)])


class Genome:
    """Here a marker's number is its place in `order`."""

    def __init__(self, genotypes: Genotypes, imputer: Imputer) -> None:
        self.genotypes, self.imputer, self.dosages = genotypes, imputer, Dosages(imputer, genotypes.calls)
        self.order = genome_order(imputer.source, genotypes.map)
        self.source = imputer.source[self.order]
        names = [genotypes.markers[row] for row in self.source]
        self.map = genotypes.map.take(self.source) if genotypes.map else GeneticMap.unplaced(names)
        self.chromosome = np.unique(self.map.chromosome, return_inverse=True)[1]

    @lazy
    def x(self) -> np.ndarray:
        """Markers x lines, float32: centred dosages."""
        out = np.empty((len(self.order), self.dosages.lines), np.float32)
        for block in self.dosages.blocks():
            out[span(block)] = self.dosages.centred(self.order[block])
        return out

    @lazy
    def lengths(self) -> np.ndarray:
        """Of the rows of `x`."""
        return np.sqrt(np.einsum("ij,ij->i", self.x, self.x))

    def unit_rows(self, markers: np.ndarray) -> np.ndarray:
        """Markers x lines: a few markers' centred dosages, of length 1, without the cost of `x`."""
        rows = self.dosages.centred(self.order[markers])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def r_squared(self, marker: int, others: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Linkage disequilibrium between one marker and each of the `others`."""
        return (self.x[others] @ self.x[marker] / (self.lengths[others] * self.lengths[marker])) ** 2

    def near(self, marker: int, reach: float = 1.0) -> np.ndarray:
        """The markers that stand for the same locus: within 10 cM or, without such a map, strongly correlated."""
        same = np.flatnonzero(self.chromosome == self.chromosome[marker])
        if self.map.unit == "cM" and self.map.chromosome[marker]:
            return same[np.abs(self.map.position[same] - self.map.position[marker]) <= NEAR_CM * reach]
        return same[self.r_squared(marker, slice(same[0], same[-1] + 1)) >= NEAR_R2 / reach]
