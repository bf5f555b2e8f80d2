"""The study's linear learners. Each fits a whole grid of settings in one batch.

`fit(x, targets, grid, final)` returns weights of shape entries x outputs x columns, and
`read(scores, k)` turns scores of shape (..., outputs) into a `Reading`. Where the lines are several training sets,
the entries repeat for each.
"""

from collections.abc import Callable, Sequence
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
    """What a learner is to predict, in one training set or in several that follow each other."""

    percentile: np.ndarray
    rank: np.ndarray  # from 0 to k - 1
    k: int
    platt_fold: np.ndarray
    bounds: np.ndarray  # where each training set starts, and the last ends

    @classmethod
    def of(cls, percentile: np.ndarray, rank: np.ndarray, k: int, seed: tuple[int, ...]) -> Targets:
        return cls(percentile, rank, k, _platt_folds(len(rank), seed), np.array([0, len(rank)]))

    @classmethod
    def joined(cls, sets: Sequence[Targets]) -> Targets:
        percentile, rank, platt_fold = map(np.concatenate, zip(*((s.percentile, s.rank, s.platt_fold) for s in sets)))
        return cls(percentile, rank, sets[0].k, platt_fold, np.cumsum([0, *(len(own.rank) for own in sets)]))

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
    def of_rank(cls, rank: np.ndarray, k: int, probabilities: np.ndarray | None = None) -> Reading:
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
    solve: Callable[..., np.ndarray], x: np.ndarray, targets: Targets, problems: np.ndarray, grid: Hyperparameters
) -> np.ndarray:
    """Solve each row of `problems` at every entry of the grid: entries x problems x columns."""
    return solve(x, targets.bounds, problems, grid.repeat(len(problems))).reshape(-1, len(problems), x.shape[1])
