"""Batches of small linear fits. `x` is rows x columns, and each row of the other arguments is one problem."""

import logging
from ctypes import POINTER, c_double, cast

import numpy as np

from qtlcli.kernels.hinge import solve_hinge
from qtlcli.kernels.logistic import fit_sigmoids, solve_logistic

log = logging.getLogger(__name__)


def _floats(values: np.ndarray | float, shape: tuple[int, ...]) -> np.ndarray:
    result = np.empty(shape)
    result[...] = values
    return result


def hinge(
    x: np.ndarray, signs: np.ndarray, margins: np.ndarray | float, costs: np.ndarray, offsets: int = 1
) -> np.ndarray:
    """Weights that minimise an L2 penalty plus hinge losses. The last `offsets` columns are free."""
    weights = np.empty((len(signs), x.shape[1]))
    shape = signs.shape
    if solve_hinge(
        _floats(x, x.shape), offsets, _floats(signs, shape), _floats(margins, shape), costs[:, None].copy(), weights
    ):
        log.warning("An SVM stopped short of its tolerance. Very large values in grid.C can cause this.")
    return weights


def svc(x: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """C-SVC with a free bias in the last column. With one class only it gives that class, as LIBSVM does."""
    weights = hinge(x, signs, 1.0, costs)
    only = signs.max(axis=1) + signs.min(axis=1)
    if (lone := signs.max(axis=1) * signs.min(axis=1) >= 0).any():
        weights[lone] = 0
        weights[lone, -1] = np.sign(only[lone])
    return weights


def logistic(x: np.ndarray, labels: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """LIBLINEAR's -s 0, compiled for the inner search, where calling the library would be most of the run."""
    weights = np.empty((len(labels), x.shape[1]))
    if solve_logistic(_floats(x, x.shape), _floats(labels, labels.shape), costs[:, None].copy(), weights):
        log.warning("A logistic fit stopped short of its tolerance. Very large values in grid.C can cause this.")
    return weights


def liblinear_logistic(x: np.ndarray, labels: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The same fit by LIBLINEAR itself. The last column of `x` is all ones, which is what -B 1 adds."""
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
    weights = np.empty((len(labels), d))
    for index, (label, cost) in enumerate(zip(labels, costs)):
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
    sigmoids = np.empty((len(labels), 2))
    fit_sigmoids(_floats(decisions, labels.shape), _floats(targets, labels.shape), sigmoids)
    return sigmoids
