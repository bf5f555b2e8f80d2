"""`sml`, after Bedo et al. (2008): what each marker adds to out-of-bag prediction by ridge regression."""

import numpy as np

from qtlcli.kernels.elimination import eliminate
from qtlcli.mixed.fixed import residuals
from qtlcli.qtl.background import Background
from qtlcli.qtl.finding import Finding, Locus
from qtlcli.threads import spread

_ONE_BY_ONE = 500  # above this many markers, they go in blocks
_MOST_TESTED = 100
_IN_BAG = 0.63  # the share of the lines that a bootstrap sample holds
_RIDGE = 0.5  # times a typical marker's sum of squares


def sml(
    values: np.ndarray, background: Background, *, bootstraps: int, alpha: float, random: np.random.Generator
) -> Finding:
    """The markers whose loss costs the prediction of `values` (lines) in all but `alpha` of the bootstrap samples."""
    grid, x, n = background.grid, background.dosages, len(values)
    values, markers = residuals(values, background.null_basis(grid.segments[0])), grid.markers
    ridge = _RIDGE * float(np.einsum("ij,ij->i", x, x).mean())
    gram = x.T @ x if len(x) > max(_ONE_BY_ONE, _IN_BAG * n) else None
    samples = (np.bincount(random.integers(n, size=n), minlength=n) for _ in range(bootstraps))
    draws = np.array(spread(lambda copies: _contributions(x, gram, values, copies, ridge), samples))
    mean, loci = draws.mean(axis=0), []
    free = np.ones(len(mean), bool)
    for marker in np.argsort(-mean, kind="stable")[:_MOST_TESTED].tolist():
        if free[marker] and mean[marker] > 0:
            # Linked markers take turns at standing for a locus, so the bootstrap test is of their sum.
            near = grid.near(markers[marker])
            window = markers.searchsorted(near[grid.is_marker[near]])
            if (draws[:, window[free[window]]].sum(axis=1) <= 0).mean() <= alpha:
                loci.append(Locus(int(markers[marker]), mean[marker]))
                free[window] = False
    return Finding(loci, markers, mean)


def _contributions(
    dosages: np.ndarray, whole_gram: np.ndarray | None, values: np.ndarray, copies: np.ndarray, ridge: float
) -> np.ndarray:
    """In one bootstrap sample: the share of out-of-bag variance that is lost as each marker goes."""
    bag, out = np.flatnonzero(copies), np.flatnonzero(copies == 0)
    share, root = copies[bag] / copies.sum(), np.sqrt(copies[bag])
    y = values - share @ values[bag]
    left = np.arange(len(dosages))
    while len(left) > _ONE_BY_ONE:
        if len(left) <= _IN_BAG * len(values):
            x = dosages[np.ix_(left, bag)]
            x -= (x @ share.astype(np.float32))[:, None]
            x *= root.astype(np.float32)
            weights = np.linalg.solve(x @ x.T + ridge * np.eye(len(left)), x @ (y[bag] * root).astype(np.float32))
        else:
            whole = len(left) == len(dosages) and whole_gram is not None
            x = dosages if whole else dosages[np.ix_(left, bag)]
            gram = (whole_gram[np.ix_(bag, bag)] if whole and whole_gram is not None else x.T @ x).astype(float)
            gram -= share @ gram
            gram -= (gram @ share)[:, None]
            gram[np.diag_indices_from(gram)] += ridge / copies[bag]
            dual = np.zeros(x.shape[1], np.float32)
            dual[bag if whole else slice(None)] = np.linalg.solve(gram, y[bag])
            weights = x @ dual
        left = np.sort(left[np.argsort(-np.abs(weights), kind="stable")[: max(len(left) // 4, _ONE_BY_ONE)]])
    x = dosages[left].astype(float)
    x -= (x[:, bag] @ share)[:, None]
    inside, outside = x.take(bag, axis=1) * root, x.take(out, axis=1)
    inverse = np.linalg.inv(inside @ inside.T + ridge * np.eye(len(left)))
    weights = inverse @ (inside @ (y[bag] * root))
    rises, result = np.empty(len(left)), np.zeros(len(dosages))
    eliminate(inverse, weights, outside, y[out] - weights @ outside, rises)
    result[left] = rises / max(y[out] @ y[out], 1e-300)
    return result
