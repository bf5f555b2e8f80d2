"""Support vector ordinal regression with implicit constraints (Chu and Keerthi 2005)."""

import numpy as np

from qtlcli.prediction.study import solvers
from qtlcli.prediction.study.learners import TIE, Learner, Reading, Targets
from qtlcli.prediction.study.solvers import Hyperparameters


def _fit(x: np.ndarray, targets: Targets, grid: Hyperparameters, final: bool) -> np.ndarray:
    # Every line enters every threshold's hinge. A threshold with all lines on one side is simply out of reach.
    k, markers = targets.k, x.shape[1] - 1
    inside = np.arange(targets.rank.min(), targets.rank.max())
    weights = np.zeros((len(grid.cost), k - 1, markers + 1))
    weights[:, :, -1] = np.where(np.arange(k - 1) < targets.rank.min(), 1, -1)
    if len(inside):
        signs = np.where(targets.rank > inside[:, None], 1.0, -1.0).ravel()
        solved = solvers.hinge(x, signs[None], np.ones((1, len(signs))), grid, offsets=len(inside))
        weights[:, inside, :-1], weights[:, inside, -1] = solved[:, None, :markers], solved[:, markers:]
    return weights


def _read(scores: np.ndarray, k: int) -> Reading:
    return Reading.of_rank((scores > TIE).sum(axis=-1), k)


SVOR = Learner(_fit, _read)
