"""Normal regressions on a few factors, many at a time."""

import numpy as np

from qtlcli.kernels.jit import helper, kernel


@helper
def _subtract(total: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] -= first[i] * second[i]


@helper
def _scale(values: np.ndarray, by: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] *= by[i]


@helper
def _forward(solved: np.ndarray, factor: np.ndarray, a: int) -> None:
    for b in range(a):
        _subtract(solved[a], factor[a, b], solved[b])
    _scale(solved[a], factor[a, a])


@kernel
def regress_on_factors(
    design: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    prior: np.ndarray,
    normal: np.ndarray,
    mean: np.ndarray,
    draw: np.ndarray,
    spread: np.ndarray,
) -> None:
    """Each column of `y` is design x coefficients + errors of precision `weight`, with priors N(0, `prior`).

    `design` is rows x factors; `y` and `weight` are rows x problems; the next four are factors x problems. Writes the
    coefficients' posterior `mean`, and a `draw` made from standard `normal` numbers. Unless it is empty, `spread`
    (rows x problems) is added each fitted value's posterior variance. Problems are the inner loop, which vectorises.
    """
    (rows, k), n = design.shape, y.shape[1]
    factor, solved = np.zeros((k, k, n)), np.zeros((k, n))
    for a in range(k):  # Cholesky's factor, with reciprocals on its diagonal
        for b in range(a + 1):
            entry = factor[a, b]
            for row in range(rows):
                product = design[row, a] * design[row, b]
                for i in range(n):
                    entry[i] += product * weight[row, i]
            for c in range(b):
                _subtract(entry, factor[a, c], factor[b, c])
            if b < a:
                _scale(entry, factor[b, b])
            else:
                for i in range(n):
                    entry[i] = 1 / np.sqrt(entry[i] + 1 / prior[a, i])
        for row in range(rows):
            for i in range(n):
                solved[a, i] += design[row, a] * weight[row, i] * y[row, i]
        _forward(solved, factor, a)
    for a in range(k - 1, -1, -1):
        for i in range(n):
            mean[a, i], draw[a, i] = solved[a, i], solved[a, i] + normal[a, i]
        for b in range(a + 1, k):
            _subtract(mean[a], factor[b, a], mean[b])
            _subtract(draw[a], factor[b, a], draw[b])
        _scale(mean[a], factor[a, a])
        _scale(draw[a], factor[a, a])
    for row in range(len(spread)):
        for a in range(k):
            for i in range(n):
                solved[a, i] = design[row, a]
            _forward(solved, factor, a)
            for i in range(n):
                spread[row, i] += solved[a, i] * solved[a, i]
