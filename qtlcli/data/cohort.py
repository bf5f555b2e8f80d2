"""Lines with their genotypes, trait values and covariates, joined by id."""

from dataclasses import dataclass, field

import numpy as np

from qtlcli.data.genotypes import Genotypes


@dataclass(frozen=True)
class Trial:
    """One row a line, in natural order of id. NaN marks a line that a trait leaves out."""

    ids: list[str]
    traits: dict[str, np.ndarray]
    covariates: np.ndarray  # lines x columns; a categorical covariate has one column a level
    covariate_names: list[str] = field(default_factory=list)
    groups: np.ndarray | None = None
    sex: np.ndarray | None = None  # one column a level, where it is known and is not a covariate already


@dataclass(frozen=True)
class Cohort:
    trial: Trial
    genotypes: Genotypes  # the same lines, in the same order

    def batches(self, traits: list[str], size: int = 8) -> list[list[str]]:
        """Traits that have the same lines, a few at a time. They share all work on the genotypes."""
        alike: dict[bytes, list[str]] = {}
        for trait in traits:
            alike.setdefault(self.has_value(trait).tobytes(), []).append(trait)
        return [names[start : start + size] for names in alike.values() for start in range(0, len(names), size)]

    def has_value(self, trait: str) -> np.ndarray:
        return ~np.isnan(self.trial.traits[trait])
