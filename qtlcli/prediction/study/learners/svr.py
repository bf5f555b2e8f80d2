"""Epsilon-insensitive regression on percentiles."""

import numpy as np

from qtlcli.prediction.study import solvers
from qtlcli.prediction.study.learners import Learner, Reading, Targets
from qtlcli.prediction.study.solvers import Hyperparameters


def _fit(x: np.ndarray, targets: Targets, grid: Hyperparameters, final: bool) -> np.ndarray:
    # Each line gives two hinges: one for a prediction that is too low, and one for too high.
    signs = np.array([[[1.0], [-1.0]]]).repeat(len(x), axis=2)
    margins = signs * (targets.percentile - 50) - grid.epsilon[:, None, None]
    weights = solvers.hinge(x, targets.bounds, signs, margins, grid)
    weights[:, -1] += 50
    return weights[:, None]


def _read(scores: np.ndarray, k: int) -> Reading:
    return Reading(scores[..., 0], np.clip(scores[..., 0] * k // 100, 0, k - 1).astype(int))


SVR = Learner(_fit, _read, regression=True)
