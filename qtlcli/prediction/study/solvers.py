"""Batches of small linear fits. `x` is rows x columns, and the rows of labels repeat until every problem has one."""

import logging
from itertools import cycle
from typing import NamedTuple

import numpy as np

from qtlcli.kernels.hinge import solve_hinge
from qtlcli.kernels.logistic import fit_sigmoids, solve_logistic

log = logging.getLogger(__name__)


class Hyperparameters(NamedTuple):
    """Settings to fit with, one entry a problem. A problem uses the first `size` columns, and the bias."""

    cost: np.ndarray
    epsilon: np.ndarray
    size: np.ndarray

    def repeat(self, times: int) -> "Hyperparameters":
        return Hyperparameters(*(values.repeat(times) for values in self))


def _floats(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, dtype=float)


def hinge(x: np.ndarray, signs: np.ndarray, margins: np.ndarray, grid: Hyperparameters, offsets: int = 1) -> np.ndarray:
    """Weights that minimise an L2 penalty plus hinge losses. The last `offsets` columns are free."""
    weights = np.zeros((len(grid.cost), x.shape[1]))
    if solve_hinge(
        _floats(x), offsets, _floats(signs), _floats(margins), _floats(grid.cost[:, None]), grid.size, weights
    ):
        log.warning("An SVM stopped short of its tolerance. Very large values in grid.C can cause this.")
    return weights


def svc(x: np.ndarray, signs: np.ndarray, grid: Hyperparameters) -> np.ndarray:
    """C-SVC with a free bias in the last column. With one class only it gives that class, as LIBSVM does."""
    weights = hinge(x, signs, np.ones((1, len(x))), grid)
    highest, lowest = signs.max(axis=1), signs.min(axis=1)
    for problem in np.flatnonzero(highest * lowest >= 0):
        weights[problem :: len(signs)] = [0] * (x.shape[1] - 1) + [np.sign(highest + lowest)[problem]]
    return weights


def logistic(x: np.ndarray, labels: np.ndarray, grid: Hyperparameters) -> np.ndarray:
    """LIBLINEAR's -s 0, compiled for the inner search, where calling the library would be most of the run."""
    weights = np.zeros((len(grid.cost), x.shape[1]))
    if solve_logistic(_floats(x), _floats(labels), _floats(grid.cost[:, None]), grid.size, weights):
        log.warning("A logistic fit stopped short of its tolerance. Very large values in grid.C can cause this.")
    return weights


def liblinear_logistic(x: np.ndarray, labels: np.ndarray, grid: Hyperparameters) -> np.ndarray:
    """The same by LIBLINEAR itself, on all of `x`. Its last column is all ones, which is what -B 1 adds."""
    from liblinear import liblinearutil

    problem = liblinearutil.problem(np.ones(len(x)), x[:, :-1].tolist(), bias=1)  # slow, so it is made once
    weights = np.zeros((len(grid.cost), x.shape[1]))
    for row, label, cost in zip(weights, cycle(labels), grid.cost):
        np.ctypeslib.as_array(problem.y, (len(x),))[:] = np.where(label, 1, -1)
        model = liblinearutil.train(problem, f"-s 0 -B 1 -e 1e-6 -q -c {cost}")
        slopes, row[-1] = model.get_decfun()
        row[: len(slopes)] = slopes  # it leaves out last columns that are all 0
        row *= model.get_labels()[0]  # the weights favour whichever label it met first
    return weights


def platt(decisions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Slope and intercept of Platt's sigmoid, with his softened targets."""
    positives = labels.sum(axis=1, keepdims=True)
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (labels.shape[1] - positives + 2))
    sigmoids = np.empty((len(decisions), 2))
    fit_sigmoids(_floats(decisions), targets, sigmoids)
    return sigmoids
