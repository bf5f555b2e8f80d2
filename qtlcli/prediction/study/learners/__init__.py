"""The study's linear learners. Each fits a whole grid of settings in one batch.

`fit(x, targets, grid, final)` returns weights of shape entries x outputs x columns, and
`read(scores, k)` turns scores of shape (..., outputs) into a `Reading`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from qtlcli.lazy import lazy
from qtlcli.prediction.folds import assign_folds
from qtlcli.prediction.ranks import middle_percentile
from qtlcli.prediction.study.solvers import Hyperparameters

PLATT_FOLDS = 5
TIE = 1e-5  # on 0/1 calls a decision value is often exactly 0, and the solver's last digits must not decide it


@dataclass(frozen=True)
class Targets:
    """What a learner is to predict. Every array has one entry a line."""

    percentile: np.ndarray
    rank: np.ndarray  # from 0 to k - 1
    k: int
    platt_fold: np.ndarray

    @classmethod
    def of(cls, percentile: np.ndarray, rank: np.ndarray, k: int, seed: tuple[int, ...]) -> "Targets":
        return cls(percentile, rank, k, _platt_folds(len(rank), seed))

    @lazy
    def at_most(self) -> np.ndarray:
        """Thresholds x lines: 1 where the rank is at most the threshold, else 0."""
        return (self.rank <= np.arange(self.k - 1)[:, None]).astype(float)


@lru_cache(32)  # the inner folds of all traits have only a few sizes
def _platt_folds(lines: int, seed: tuple[int, ...]) -> np.ndarray:
    return assign_folds(lines, PLATT_FOLDS, (*seed, 2))


class Reading(NamedTuple):
    percentile: np.ndarray
    rank: np.ndarray  # from 0
    probabilities: np.ndarray | None = None

    @classmethod
    def of_rank(cls, rank: np.ndarray, k: int, probabilities: np.ndarray | None = None) -> "Reading":
        return cls(middle_percentile(rank, k), rank, probabilities)


@dataclass(frozen=True)
class Learner:
    fit: Callable[[np.ndarray, Targets, Hyperparameters, bool], np.ndarray]
    read: Callable[[np.ndarray, int], Reading]
    regression: bool = False  # tunes epsilon too, and by absolute deviation rather than accuracy
    nondeterministic: bool = False  # its probabilities go through Algorithm 1


def sigmoid(scores: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(scores, -500)))


def over_grid(
    solve: Callable[..., np.ndarray], x: np.ndarray, problems: np.ndarray, grid: Hyperparameters
) -> np.ndarray:
    """Solve each row of `problems` at every entry of the grid: entries x problems x columns."""
    return solve(x, problems, grid.repeat(len(problems))).reshape(-1, len(problems), x.shape[1])
