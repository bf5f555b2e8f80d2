"""The lines' genotypes, and what is known of how they were bred."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.genotypes import Genotypes


@dataclass(frozen=True)
class Population:
    """Every array has one row a line of `genotypes`, which also holds the map."""

    genotypes: Genotypes
    cross: str | None = None  # 'dh', 'bc', 'ril' or 'f2', where that is stated and need not be inferred
    groups: np.ndarray | None = None  # labels of the families or other groups that folds keep whole
    sex: np.ndarray | None = None  # labels, where sex is known and is not a covariate already

    def take(self, rows: np.ndarray) -> "Population":
        """These lines alone, in this order."""
        if np.array_equal(rows, np.arange(len(self.genotypes.ids))):
            return self
        groups, sex = (None if labels is None else labels[rows] for labels in (self.groups, self.sex))
        return replace(self, genotypes=self.genotypes.take_lines(rows), groups=groups, sex=sex)
