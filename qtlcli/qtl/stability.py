"""Which markers forward selection picks, in many random subsets of the lines at once."""

import numpy as np

from qtlcli.markers.grid import rows_at_a_time
from qtlcli.mixed.fixed import orthonormal_basis, residuals
from qtlcli.qtl.background import Block
from qtlcli.qtl.lod import lod, unit_length
from qtlcli.qtl.model import TraitModel
from qtlcli.runs import as_slice, slices
from qtlcli.threads import spread

_RESAMPLES = 100
_SHARE = 0.8
_MOST_PICKS = 25
MOST_PLACES = 2000  # the best of the single-locus scan; the rest would seldom be picked


class Stability:
    """Forward selection to a LOD of `least`, in the scan's model with its significant `loci`."""

    def __init__(self, model: TraitModel, loci: list[int], least: float, random: np.random.Generator) -> None:
        self.model, self.loci, self.least, self._seed = model, loci, least, int(random.integers(2**31))
        self._picks: dict[Block, np.ndarray] = {}

    def of(self, place: int) -> float:
        """The share of the subsets in which this place is picked, or one near it."""
        if (block := self.model.background.block_of(place)) not in self._picks:
            self._picks[block] = self._picked(block)
        return float(np.isin(self._picks[block], self.model.grid.near(place)).any(axis=1).mean())

    def _picked(self, block: Block) -> np.ndarray:
        """Resamples x steps: places of the block, or -1. The loci outside it are held fixed."""
        model, background, rotation, start = self.model, self.model.background, block.rotation, block.span.start
        held, scale = [own for own in self.loci if own not in block.span], model.fit(block, self.loci).scale
        shares = model.candidates(model.scan[block]) * model.grid.is_marker[as_slice(block.span)]
        shares[[own - start for own in self.loci if own in block.span]] = 1
        wanted = np.sort(np.argsort(-shares, kind="stable")[: min(MOST_PLACES, max(1, np.count_nonzero(shares)))])

        def whitened(rotated: np.ndarray) -> np.ndarray:
            """Independent from line to line, so that any subset of them can be analysed alone."""
            return rotation.to_lines(np.multiply(rotated, scale, dtype=np.float32))

        null = orthonormal_basis(whitened(background.design(block, held)).T).astype(np.float32)
        x = np.empty((len(block.terms), len(wanted), background.lines), np.float32)

        def fill(rows: slice) -> None:
            x[:, rows] = residuals(whitened(block.terms[:, wanted[rows]]), null)

        spread(fill, map(as_slice, model.grid.parts(range(len(wanted)))))
        y = unit_length(residuals(whitened(rotation.rotate(model.y)), null))
        picks = resampled_picks(x.reshape(-1, background.lines), y, self.least, np.random.default_rng(self._seed))
        return np.append(np.tile(start + wanted, len(block.terms)), -1)[picks]


def resampled_picks(x: np.ndarray, y: np.ndarray, least: float, random: np.random.Generator) -> np.ndarray:
    """Resamples x steps: the marker that was added with a LOD above `least`, or -1 once none was.

    `x` is markers x lines, and `y` has one value a line.
    """
    size = int(_SHARE * len(y))
    inside = random.permuted(np.tile(np.arange(len(y)) < size, (_RESAMPLES, 1)), axis=1).astype(np.float32)
    basis = [inside / np.float32(np.sqrt(size))]
    residual = inside * y
    residual -= basis[0] * _dots(basis[0], residual)
    whole = np.hstack([inside @ (x[rows] ** 2).T for rows in slices(len(x), rows_at_a_time(len(y)))])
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
