"""Genotypes and line values that are joined by id, and the part of them that a model may learn from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from qtlcli.data.line_values import LineValues
from qtlcli.data.population import Population


@dataclass(frozen=True)
class TrainingSet:
    """A copy of the training lines alone: the calls, values and covariates of all others are absent."""

    population: Population
    values: LineValues  # NaN only where traits are fitted together
    seed: tuple[int, ...]  # of all that is drawn at random in learning from it


@dataclass(frozen=True)
class Cohort:
    """The same lines in both, in the same order."""

    population: Population
    values: LineValues

    def training_set(
        self,
        rows: np.ndarray,
        traits: Iterable[str],
        seed: tuple[int, ...],
        hidden: Mapping[str, np.ndarray] | None = None,
    ) -> TrainingSet:
        """The lines at `rows`. For any trait, `hidden` marks the lines of the cohort whose value must be absent."""
        values, hidden = self.values.take(rows, traits), hidden or {}
        for table in (values.traits, values.errors, values.precision):
            for trait in table.keys() & hidden.keys():
                table[trait][hidden[trait][rows]] = np.nan
        return TrainingSet(self.population.take(rows), values, seed)
