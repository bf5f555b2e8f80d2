"""Batches of small linear fits. `x` is lines x (markers + 1), ending with a column of ones.

The lines between each two `bounds` are a training set of their own, and the result has the problems of the first set,
then those of the next. The rows of labels repeat until every problem has one.
"""

import logging
from itertools import cycle
from typing import NamedTuple

import numpy as np

from qtlcli.kernels.hinge import solve_hinge
from qtlcli.kernels.logistic import fit_sigmoids, solve_logistic

log = logging.getLogger(__name__)
_CACHED_CELLS = 500_000  # a larger design is read faster in single precision. Sums stay in double


class Hyperparameters(NamedTuple):
    """Settings to fit with, one entry a problem. A problem uses the first `size` columns, and the bias."""

    cost: np.ndarray
    epsilon: np.ndarray
    size: np.ndarray

    def repeat(self, times: int) -> Hyperparameters:
        return Hyperparameters(self.cost.repeat(times), self.epsilon.repeat(times), self.size.repeat(times))


def _floats(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, dtype=float)


def hinge(
    x: np.ndarray, bounds: np.ndarray, signs: np.ndarray, margins: np.ndarray, grid: Hyperparameters, offsets: int = 1
) -> np.ndarray:
    """Weights that minimise an L2 penalty plus hinge losses. `signs` and `margins` are problems x copies x lines.

    The bias is free. There is one for all copies of the lines, or with more `offsets`, one for each.
    """
    weights = np.zeros((len(bounds) - 1, len(grid.cost), x.shape[1] - 1 + offsets))
    if solve_hinge(
        _floats(x), bounds, _floats(signs), _floats(margins), _floats(grid.cost[:, None, None]), grid.size, weights
    ):
        log.warning("An SVM stopped short of its tolerance. Very large values in grid.C can cause this.")
    return weights.reshape(-1, weights.shape[2])


def svc(x: np.ndarray, bounds: np.ndarray, signs: np.ndarray, grid: Hyperparameters) -> np.ndarray:
    """C-SVC with a free bias in the last column. With one class only it gives that class, as LIBSVM does."""
    return hinge(x, bounds, signs[:, None], np.ones((1, 1, len(x))), grid)


def logistic(x: np.ndarray, bounds: np.ndarray, labels: np.ndarray, grid: Hyperparameters) -> np.ndarray:
    """LIBLINEAR's -s 0, compiled for the inner search, where calling the library would be most of the run."""
    weights = np.zeros((len(bounds) - 1, len(grid.cost), x.shape[1]))
    x = _floats(x) if x.size < _CACHED_CELLS else x.astype(np.float32, order="C")
    if solve_logistic(x, bounds, _floats(labels[:, None]), _floats(grid.cost[:, None, None]), grid.size, weights):
        log.warning("A logistic fit stopped short of its tolerance. Very large values in grid.C can cause this.")
    return weights.reshape(-1, x.shape[1])


def liblinear_logistic(x: np.ndarray, bounds: np.ndarray, labels: np.ndarray, grid: Hyperparameters) -> np.ndarray:
    """The same by LIBLINEAR itself, for one training set and all of `x`, whose last column is what -B 1 would add.

    On a large design it starts from the compiled solution, which leaves it a step or two.
    """
    from liblinear import liblinearutil

    # The library's own constructor visits every call in Python. This fills the `struct problem` of its C interface.
    (_, lines), columns = bounds.tolist(), x.shape[1]
    nodes = np.empty((lines, columns + 1), liblinearutil.feature_node)
    nodes["index"], nodes["value"][:, :-1] = [*range(1, columns + 1), -1], x
    stored = np.column_stack([x != 0, np.ones(lines, bool)])
    nodes, lengths = nodes[stored], stored.sum(axis=1)
    starts = (nodes.ctypes.data + nodes.itemsize * (lengths.cumsum() - lengths)).astype(np.uintp)
    problem, signs = liblinearutil.problem([], []), np.empty(lines)
    problem.l, problem.n = lines, columns
    problem.x, problem.y = starts.ctypes.data_as(type(problem.x)), signs.ctypes.data_as(type(problem.y))
    weights = np.zeros((len(grid.cost), columns)) if x.size < _CACHED_CELLS else logistic(x, bounds, labels, grid)
    for row, label, cost in zip(weights, cycle(labels), grid.cost):
        signs[:], options = np.where(label, 1, -1), liblinearutil.parameter(f"-s 0 -e 1e-6 -q -c {cost}")
        options.init_sol = row.ctypes.data_as(type(options.init_sol))
        model = liblinearutil.train(problem, options)
        row[:] = model.w[:columns]
        row *= model.label[0]  # the weights favour whichever label it met first
    return weights


def platt(x: np.ndarray, bounds: np.ndarray, labels: np.ndarray, folds: np.ndarray, machines: np.ndarray) -> np.ndarray:
    """Weights for the log odds, by Platt's sigmoid with his softened targets.

    `machines` is problems x (folds + 1) x columns: the SVM without each fold's lines, and then the one on all.
    """
    by_set = machines.reshape(len(bounds) - 1, -1, *machines.shape[1:])
    weights = np.empty((*by_set.shape[:2], x.shape[1]))
    fit_sigmoids(_floats(x), bounds, _floats(labels[:, None]), folds, by_set, weights)
    return weights.reshape(-1, x.shape[1])
