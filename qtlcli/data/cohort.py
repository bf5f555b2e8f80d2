"""Genotypes and line values that are joined by id, and the part of them that a model may learn from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from qtlcli.data.line_values import LineValues
from qtlcli.data.population import Population


@dataclass(frozen=True)
class TrainingSet:
    """A copy of the training lines alone: the calls, values and covariates of all others are absent."""

    population: Population
    values: LineValues  # with none missing
    seed: tuple[int, ...]  # of all that is drawn at random in learning from it


@dataclass(frozen=True)
class Cohort:
    """The same lines in both, in the same order."""

    population: Population
    values: LineValues

    def training_set(self, rows: np.ndarray, traits: Iterable[str], seed: tuple[int, ...]) -> TrainingSet:
        """The lines at `rows`, all of which have a value of each of the `traits`."""
        return TrainingSet(self.population.take(rows), self.values.take(rows, traits), seed)
