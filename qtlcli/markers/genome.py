"""The usable markers of some lines, in genome order."""

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import Genotypes
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import Imputer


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
