"""One value a line for each trait."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class LineValues:
    """Every array has one row a line, in natural order of id. NaN marks a line that a trait leaves out."""

    ids: list[str]
    traits: dict[str, np.ndarray]
    covariates: np.ndarray  # lines x columns, yet to be regressed out; a categorical one has a column a level
    covariate_names: list[str] = field(default_factory=list)

    def measured(self, trait: str) -> np.ndarray:
        """Whether each line has a value."""
        return ~np.isnan(self.traits[trait])

    def weights(self, trait: str) -> np.ndarray | None:
        """Each line's relative residual precision, with mean 1; None where all are equal."""
        return None

    def take(self, rows: np.ndarray, traits: Iterable[str] | None = None) -> "LineValues":
        """A copy that holds these lines, and these traits or else all."""
        values = {name: self.traits[name][rows] for name in (self.traits if traits is None else traits)}
        return LineValues([self.ids[row] for row in rows], values, self.covariates[rows], self.covariate_names)

    def batches(self, traits: list[str], size: int = 8) -> list[list[str]]:
        """Traits that have the same lines, a few at a time. They share all work on the genotypes."""
        alike: dict[bytes, list[str]] = {}
        for trait in traits:
            alike.setdefault(self.measured(trait).tobytes(), []).append(trait)
        return [names[start : start + size] for names in alike.values() for start in range(0, len(names), size)]
