"""Batches of small linear fits. `x` is rows x columns, and the rows of labels repeat until every trial has one."""

import logging
from ctypes import POINTER, c_double, cast
from itertools import cycle
from typing import NamedTuple

import numpy as np

from qtlcli.kernels.hinge import solve_hinge
from qtlcli.kernels.logistic import fit_sigmoids, solve_logistic

log = logging.getLogger(__name__)


class Trials(NamedTuple):
    """Settings to fit with, one entry a problem. A problem uses the first `size` columns, and the bias."""

    cost: np.ndarray
    epsilon: np.ndarray
    size: np.ndarray

    def repeat(self, times: int) -> "Trials":
        return Trials(*(values.repeat(times) for values in self))


def _floats(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, dtype=float)


def hinge(x: np.ndarray, signs: np.ndarray, margins: np.ndarray, trials: Trials, offsets: int = 1) -> np.ndarray:
    """Weights that minimise an L2 penalty plus hinge losses. The last `offsets` columns are free."""
    weights = np.zeros((len(trials.cost), x.shape[1]))
    if solve_hinge(
        _floats(x), offsets, _floats(signs), _floats(margins), _floats(trials.cost[:, None]), trials.size, weights
    ):
        log.warning("An SVM stopped short of its tolerance. Very large values in grid.C can cause this.")
    return weights


def svc(x: np.ndarray, signs: np.ndarray, trials: Trials) -> np.ndarray:
    """C-SVC with a free bias in the last column. With one class only it gives that class, as LIBSVM does."""
    weights = hinge(x, signs, np.ones((1, len(x))), trials)
    highest, lowest = signs.max(axis=1), signs.min(axis=1)
    for problem in np.flatnonzero(highest * lowest >= 0):
        weights[problem :: len(signs)] = [0] * (x.shape[1] - 1) + [np.sign(highest + lowest)[problem]]
    return weights


def logistic(x: np.ndarray, labels: np.ndarray, trials: Trials) -> np.ndarray:
    """LIBLINEAR's -s 0, compiled for the inner search, where calling the library would be most of the run."""
    weights = np.zeros((len(trials.cost), x.shape[1]))
    if solve_logistic(_floats(x), _floats(labels), _floats(trials.cost[:, None]), trials.size, weights):
        log.warning("A logistic fit stopped short of its tolerance. Very large values in grid.C can cause this.")
    return weights


def liblinear_logistic(x: np.ndarray, labels: np.ndarray, trials: Trials) -> np.ndarray:
    """The same by LIBLINEAR itself, on all of `x`. Its last column is all ones, which is what -B 1 adds."""
    from liblinear import liblinear

    # The package's own conversion goes cell by cell in Python, so the rows are laid out for it here.
    n, d = x.shape
    nodes = np.zeros((n, d + 1), np.dtype(liblinear.feature_node))
    nodes["index"], nodes["value"][:, :d] = [*range(1, d + 1), -1], x
    rows = nodes.ctypes.data + nodes.strides[0] * np.arange(n, dtype=np.uintp)
    problem = liblinear.problem.__new__(liblinear.problem)
    problem.l, problem.n, problem.bias = n, d, 1.0
    problem.x = cast(rows.ctypes.data, POINTER(POINTER(liblinear.feature_node)))
    liblinear.liblinear.set_print_string_function(liblinear.ctypes_print_null)
    weights = np.empty((len(trials.cost), d))
    for index, (label, cost) in enumerate(zip(cycle(labels), trials.cost)):
        signs = np.where(label, 1.0, -1.0)
        problem.y = signs.ctypes.data_as(POINTER(c_double))
        parameters = liblinear.parameter(f"-s 0 -e 1e-6 -q -c {cost}")
        model = liblinear.toPyModel(liblinear.liblinear.train(problem, parameters))
        weights[index] = np.array(model.w[:d]) * model.label[0]  # the weights favour whichever label it met first
    return weights


def platt(decisions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Slope and intercept of Platt's sigmoid, with his softened targets."""
    positives = labels.sum(axis=1, keepdims=True)
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (labels.shape[1] - positives + 2))
    sigmoids = np.empty((len(decisions), 2))
    fit_sigmoids(_floats(decisions), targets, sigmoids)
    return sigmoids
