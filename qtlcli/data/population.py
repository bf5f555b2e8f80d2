"""The lines' genotypes, and what is known of how they were bred."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genotypes import Genotypes, heterozygosity, noun_for


@dataclass(frozen=True)
class Population:
    """Every array has one row a line of `genotypes`, which also holds the map."""

    genotypes: Genotypes
    cross: str | None = None  # 'dh', 'bc', 'ril' or 'f2', where that is stated and need not be inferred
    groups: np.ndarray | None = None  # labels of the families or other groups that folds keep whole
    sex: np.ndarray | None = None  # labels in lower case, as the file has them; '' where unknown
    direction: np.ndarray | None = None  # the same, for the direction of the cross: R/qtl's pgm
    family: np.ndarray | None = None  # the same, where a column names the lines' families

    @property
    def noun(self) -> str:
        """For one of them: line, or individual."""
        return noun_for(heterozygosity(self.genotypes.calls))

    def take(self, rows: np.ndarray) -> Population:
        """These lines alone, in this order."""
        labels = (None if own is None else own[rows] for own in (self.groups, self.sex, self.direction, self.family))
        return Population(self.genotypes.take_lines(rows), self.cross, *labels)
