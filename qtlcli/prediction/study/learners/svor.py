"""Support vector ordinal regression with implicit constraints (Chu and Keerthi 2005)."""

import numpy as np

from qtlcli.prediction.study import solvers
from qtlcli.prediction.study.learners import TIE, Learner, Reading, Targets
from qtlcli.prediction.study.solvers import Hyperparameters


def _fit(x: np.ndarray, targets: Targets, grid: Hyperparameters, final: bool) -> np.ndarray:
    # Every line enters every threshold's hinge. A threshold with all lines on one side is simply out of reach.
    thresholds, markers = np.arange(targets.k - 1)[:, None], x.shape[1] - 1
    lowest, highest = (extreme.reduceat(targets.rank, targets.bounds[:-1]) for extreme in (np.minimum, np.maximum))
    beyond = (thresholds < lowest) * 1.0 - (thresholds >= highest)  # thresholds x training sets
    signs = (1 - 2 * targets.at_most) * (beyond == 0).repeat(np.diff(targets.bounds), axis=1)
    solved = solvers.hinge(x, targets.bounds, signs[None], np.ones((1, *signs.shape)), grid, offsets=len(thresholds))
    beyond = beyond.T.repeat(len(grid.cost), axis=0)
    weights = np.empty((*beyond.shape, markers + 1))
    weights[..., :-1] = np.where(beyond[..., None], 0, solved[:, None, :markers])
    weights[..., -1] = np.where(beyond, beyond, solved[:, markers:])
    return weights


def _read(scores: np.ndarray, k: int) -> Reading:
    return Reading.of_rank((scores > TIE).sum(axis=-1), k)


SVOR = Learner(_fit, _read)
