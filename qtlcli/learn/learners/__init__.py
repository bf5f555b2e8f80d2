"""The study's linear learners. Each fits a whole grid of settings in one batch.

`fit(x, sample, trials, final)` returns weights of shape trials x outputs x columns, and
`read(scores, k)` turns scores of shape (..., outputs) into a `Reading`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qtlcli.learn.ranks import middle_percentile
from qtlcli.learn.solvers import Trials
from qtlcli.learn.training import Sample

TIE = 1e-5  # on 0/1 calls a decision value is often exactly 0, and the solver's last digits must not decide it


class Reading(NamedTuple):
    percentile: np.ndarray
    rank: np.ndarray  # from 0
    probabilities: np.ndarray | None = None

    @classmethod
    def of_rank(cls, rank: np.ndarray, k: int, probabilities: np.ndarray | None = None) -> "Reading":
        return cls(middle_percentile(rank, k), rank, probabilities)


@dataclass(frozen=True)
class Learner:
    fit: Callable[[np.ndarray, Sample, Trials, bool], np.ndarray]
    read: Callable[[np.ndarray, int], Reading]
    regression: bool = False  # tunes epsilon too, and by absolute deviation rather than accuracy
    nondeterministic: bool = False  # its probabilities go through Algorithm 1


def sigmoid(scores: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(scores, -500, 500)))


def for_each_trial(solve: Callable[..., np.ndarray], x: np.ndarray, problems: np.ndarray, trials: Trials) -> np.ndarray:
    """Solve every row of `problems` under every trial: trials x problems x columns."""
    return solve(x, problems, trials.repeat(len(problems))).reshape(-1, len(problems), x.shape[1])
