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
    errors: dict[str, np.ndarray] = field(default_factory=dict)  # standard errors, of the traits that are replicated
    precision: dict[str, np.ndarray] = field(default_factory=dict)  # of the traits in which it differs between lines
    heritability: dict[str, float] = field(default_factory=dict)  # of the values, where the trial shows it

    def weights(self, trait: str) -> np.ndarray | None:
        """Each line's relative residual precision, with mean 1; None if they are all about equal."""
        return self.precision[trait] / np.nanmean(self.precision[trait]) if trait in self.precision else None

    def measured(self, trait: str) -> np.ndarray:
        """Whether each line has a value."""
        return ~np.isnan(self.traits[trait])

    def take(self, rows: np.ndarray, traits: Iterable[str] | None = None) -> LineValues:
        """A copy that holds these lines, and these traits or else all."""
        names = list(self.traits if traits is None else traits)
        values, errors, precision = (
            {name: own[name][rows] for name in names if name in own}
            for own in (self.traits, self.errors, self.precision)
        )
        ids, covariates = [self.ids[row] for row in rows], self.covariates[rows]
        return LineValues(ids, values, covariates, self.covariate_names, errors, precision, self.heritability)

    def batches(self, traits: list[str], size: int = 8) -> list[list[str]]:
        """Traits that have the same lines and weights, a few at a time. They share all work on the genotypes."""
        alike: dict[bytes, list[str]] = {}
        for trait in traits:
            alike.setdefault(self.precision.get(trait, self.measured(trait)).tobytes(), []).append(trait)
        return [names[start : start + size] for names in alike.values() for start in range(0, len(names), size)]
