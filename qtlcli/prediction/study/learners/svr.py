"""Epsilon-insensitive regression on percentiles."""

import numpy as np

from qtlcli.prediction.study import solvers
from qtlcli.prediction.study.learners import Learner, Reading, Targets
from qtlcli.prediction.study.solvers import Hyperparameters


def _fit(x: np.ndarray, targets: Targets, grid: Hyperparameters, final: bool) -> np.ndarray:
    # Each line gives two hinges: one for a prediction that is too low, and one for too high.
    signs = np.array([[1.0, -1.0]]).repeat(len(x), axis=1)
    margins = np.concatenate([targets.percentile - 50, 50 - targets.percentile]) - grid.epsilon[:, None]
    weights = solvers.hinge(x, signs, margins, grid)
    weights[:, -1] += 50
    return weights[:, None]


def _read(scores: np.ndarray, k: int) -> Reading:
    return Reading(scores[..., 0], np.clip(scores[..., 0] * k // 100, 0, k - 1).astype(int))


SVR = Learner(_fit, _read, regression=True)
