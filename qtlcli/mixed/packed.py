"""A covariance matrix that is too large to factor, in lines² bytes, and equations in it by conjugate gradients."""

from collections.abc import Callable

import numpy as np

from qtlcli.kernels.lapack import symmetric_eigen
from qtlcli.kernels.products import add_symmetric_product
from qtlcli.runs import slices
from qtlcli.threads import spread

LANDMARKS = 1000  # lines, whose columns give the preconditioner
_ROWS, _COLUMNS = 256, 512  # of a tile, which stays in the cache
_PARTS = 8  # of a product, for threads
_LEVELS = 60_000  # from 0 to 1, which leaves room for rounding above it
_TOLERANCE, _MOST_STEPS = 0.01, 50


class PackedCovariance:
    """The sum of a part with entries from 0 to 1, of which half is kept, and the products of a few linear features.

    Each row and column is times its line's root weight.
    """

    def __init__(self, entries: Callable[[slice, slice], np.ndarray], linear: np.ndarray, roots: np.ndarray) -> None:
        """`entries` gives that part's, as float32, with 1 on the diagonal. `linear` is lines x features."""
        self._linear, self._roots, lines = linear, roots, len(roots)

        def strip(rows: slice) -> np.ndarray:
            spare = -rows.stop % 4
            result = np.zeros((rows.stop - rows.start + spare, rows.stop + spare), np.uint16)
            real = result[: rows.stop - rows.start]
            for own in slices(rows.stop, _COLUMNS):
                real[:, own] = entries(rows, own) * _LEVELS + 0.5
            real[:, rows] = np.tril(real[:, rows], -1)
            return result

        self._strips = spread(strip, slices(lines, _ROWS)[::-1])
        some = slice(None, None, max(-(-lines // LANDMARKS), 2))

        def columns(rows: slice) -> np.ndarray:
            return entries(rows, some) + linear[rows] @ linear[some].T

        values, vectors = symmetric_eigen(columns(some))
        kept = values > 1e-5 * values[-1]
        turn = (vectors[kept].T / np.sqrt(values[kept])).astype(np.float32)
        self._near = np.empty((lines, kept.sum()), np.float32)  # features whose products are near the whole matrix

        def fill(rows: slice) -> None:
            self._near[rows] = columns(rows) @ turn * roots[rows, None]

        spread(fill, slices(lines, _ROWS))
        self._inner = self._near.T @ self._near
        self._rest = max(float(np.mean(roots**2 * (1 + (linear**2).sum(axis=1))) - self._inner.trace() / lines), 0)

    def times(self, rows: np.ndarray) -> np.ndarray:
        """`rows` (few x lines) times the matrix."""
        x = (rows * self._roots).astype(np.float32)
        padded = np.pad(x, ((0, 0), (0, -x.shape[1] % 4)))

        def of_strips(first: int) -> np.ndarray:
            total = np.zeros(padded.shape, np.float32)
            for strip in self._strips[first::_PARTS]:
                add_symmetric_product(strip, padded, total)
            return total[:, : x.shape[1]]

        packed = np.sum(spread(of_strips, range(_PARTS)), axis=0) / _LEVELS
        return (packed + x + x @ self._linear @ self._linear.T) * self._roots

    def solve(self, y: np.ndarray, ratios: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Ratios x lines: `y` times the inverse of the matrix with each ratio added to its diagonal.

        The lines that are `out` take no part, and get 0.
        """
        near, used = self._near, ~out
        values, vectors = symmetric_eigen(self._inner - (theirs := near[out]).T @ theirs)

        def preconditioned(rows: np.ndarray, noise: np.ndarray) -> np.ndarray:
            along = rows.astype(np.float32) @ near @ vectors.T / (values.clip(0) + noise)
            return (rows - (along.astype(np.float32) @ vectors) @ near.T) * used / noise

        left, before = np.tile(y * used, (len(ratios), 1)).astype(float), np.full((len(ratios), 1), np.inf)
        (result, direction), enough = np.zeros((2, *left.shape)), _TOLERANCE * np.linalg.norm(left[0])
        for _ in range(_MOST_STEPS):
            if not (own := np.linalg.norm(left, axis=1) > enough).any():
                break
            step = preconditioned(left[own], ratios[own, None] + self._rest)
            size = (left[own] * step).sum(axis=1, keepdims=True)
            direction[own], before[own] = step + size / before[own] * direction[own], size
            change = self.times(direction[own]) * used + ratios[own, None] * direction[own]
            length = size / (direction[own] * change).sum(axis=1, keepdims=True)
            result[own] += length * direction[own]
            left[own] -= length * change
        return result
