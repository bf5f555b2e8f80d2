"""Which markers forward selection picks, in many random subsets of the lines at once."""

import numpy as np

from qtlcli.markers.grid import as_slice
from qtlcli.mixed.fixed import orthonormal_basis, residuals
from qtlcli.qtl.lod import lod, unit_length
from qtlcli.qtl.model import TraitModel

_RESAMPLES = 100
_SHARE = 0.8
_MOST_PICKS = 25
_MOST_PLACES = 2000  # the best of the single-locus scan; the rest would seldom be picked


def stable_picks(model: TraitModel, loci: list[int], least: float, random: np.random.Generator) -> np.ndarray:
    """Resamples x steps: the place that was added with a LOD above `least`, or -1 once none was.

    The variances are those of the model with the significant `loci`.
    """
    background, rows, places = model.background, [], []
    shares = np.concatenate([model.candidates(tests) for tests in model.scan.values()])
    shares[~model.grid.is_marker] = 0
    shares[loci] = 1
    wanted = np.zeros(len(shares), bool)
    wanted[np.argsort(-shares, kind="stable")[: min(_MOST_PLACES, max(1, np.count_nonzero(shares)))]] = True
    whiten = model.whitening(loci)
    nulls = [orthonormal_basis(whiten(background.null_design(own)).T).astype(np.float32) for own in model.grid.segments]
    for segment, null in zip(model.grid.segments, nulls):
        own = segment.span.start + np.flatnonzero(wanted[as_slice(segment.span)])
        rows.append(residuals(whiten(segment.shares(own).reshape(-1, background.lines)), null))
        places.append(np.tile(own, len(segment.terms)))
    picks = resampled_picks(np.concatenate(rows), unit_length(residuals(whiten(model.y), nulls[0])), least, random)
    return np.concatenate([*places, [-1]])[picks]


def resampled_picks(x: np.ndarray, y: np.ndarray, least: float, random: np.random.Generator) -> np.ndarray:
    """Resamples x steps: the marker that was added with a LOD above `least`, or -1 once none was.

    `x` is markers x lines, and `y` has one value a line.
    """
    size = int(_SHARE * len(y))
    inside = random.permuted(np.tile(np.arange(len(y)) < size, (_RESAMPLES, 1)), axis=1).astype(np.float32)
    basis = [inside / np.float32(np.sqrt(size))]
    residual = inside * y
    residual -= basis[0] * _dots(basis[0], residual)
    whole = np.hstack([inside @ (x[start : start + 4096] ** 2).T for start in range(0, len(x), 4096)])
    squares, products = whole - (basis[0] @ x.T) ** 2, residual @ x.T
    going, picks = np.arange(_RESAMPLES), np.full((_RESAMPLES, _MOST_PICKS), -1)
    for step in range(min(_MOST_PICKS, size // 4)):
        gains = products**2 / np.where(squares > 1e-3 * whole + 1e-6, squares, np.inf)
        best = gains.argmax(axis=1)
        passes = lod(gains.max(axis=1) / np.maximum(_dots(residual, residual)[:, 0], 1e-9), size - step) > least
        if not passes.any():
            break
        going, best, basis = going[passes], best[passes], [vector[passes] for vector in basis]
        residual, whole, squares, products = residual[passes], whole[passes], squares[passes], products[passes]
        picks[going, step] = best
        new = x[best] * inside[going]
        for vector in basis:
            new -= vector * _dots(vector, new)
        new /= np.sqrt(_dots(new, new))
        overlap, along = new @ x.T, _dots(new, residual)
        residual, squares, products = residual - along * new, squares - overlap**2, products - along * overlap
        basis.append(new)
    return picks


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)[:, None]
