"""Normal regressions on a few factors, many at a time."""

import numpy as np

from qtlcli.kernels.jit import kernel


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
    """For each problem i, y[i] = design x coefficients + errors of precision weight[i], with priors N(0, prior[i]).

    `design` is rows x factors; `y` and `weight` are problems x rows; the next four are problems x factors. Writes the
    coefficients' posterior `mean`, and a `draw` made from standard `normal` numbers. Unless it is empty, `spread`
    (problems x rows) gets the posterior variance of each row's fitted value.
    """
    rows, k = design.shape
    factor, solved = np.zeros((k, k)), np.zeros(k)
    for i in range(len(y)):
        for a in range(k):
            solved[a] = 0
            for b in range(a):
                factor[a, b] = 0
            factor[a, a] = 1 / prior[i, a]
        for row in range(rows):
            if weight[i, row]:
                for a in range(k):
                    scaled = design[row, a] * weight[i, row]
                    solved[a] += scaled * y[i, row]
                    for b in range(a + 1):
                        factor[a, b] += scaled * design[row, b]
        for a in range(k):  # Cholesky's factor, with reciprocals on its diagonal
            for b in range(a + 1):
                rest = factor[a, b]
                for c in range(b):
                    rest -= factor[a, c] * factor[b, c]
                factor[a, b] = rest * factor[b, b] if b < a else 1 / np.sqrt(rest)
            for b in range(a):
                solved[a] -= factor[a, b] * solved[b]
            solved[a] *= factor[a, a]
        for a in range(k - 1, -1, -1):
            centre, drawn = solved[a], solved[a] + normal[i, a]
            for b in range(a + 1, k):
                centre -= factor[b, a] * mean[i, b]
                drawn -= factor[b, a] * draw[i, b]
            mean[i, a], draw[i, a] = centre * factor[a, a], drawn * factor[a, a]
        for row in range(spread.shape[1]):
            total = 0.0
            for a in range(k):
                rest = design[row, a]
                for b in range(a):
                    rest -= factor[a, b] * solved[b]
                solved[a] = rest * factor[a, a]
                total += solved[a] * solved[a]
            spread[i, row] = total
