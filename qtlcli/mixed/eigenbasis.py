"""The basis in which a random term with a known covariance becomes independent from line to line."""

from dataclasses import dataclass

import numpy as np

from qtlcli.kernels.lapack import symmetric_eigen
from qtlcli.mixed.fixed import orthonormal_basis


@dataclass(frozen=True)
class Eigenbasis:
    """The eigendecomposition of a centred covariance matrix. To predict, the directions with variance are enough.

    With weights, it is that of the matrix with each row and column times its line's root weight, and the vectors hold
    those roots too. So they take a trait to directions along which its residuals have one variance.
    """

    values: np.ndarray  # directions, ascending
    vectors: np.ndarray  # float32, directions x lines
    weights: np.ndarray | None = None  # lines: relative residual precisions, with mean 1

    @classmethod
    def of(cls, matrix: np.ndarray, scale: float, weights: np.ndarray | None = None) -> "Eigenbasis":
        """Of `matrix` / `scale`. Overwrites `matrix`, which is float32, lines x lines, and centred by the weights."""
        if weights is not None:
            roots = np.sqrt(weights, dtype=np.float32)
            matrix *= roots
            matrix *= roots[:, None]
        values, vectors = symmetric_eigen(matrix)
        if weights is not None:
            vectors *= roots
        return cls(np.maximum(values / scale, 0), vectors, weights)

    def centred(self, rows: np.ndarray) -> np.ndarray:
        """`rows` (... x lines), which have mean 0, with a weighted mean of 0 instead."""
        if self.weights is None:
            return rows
        return rows - (rows @ self.weights.astype(rows.dtype) / rows.shape[-1])[..., None]

    def rotate(self, values: np.ndarray) -> np.ndarray:
        """From one value a line, with mean 0, to one a direction."""
        return (self.vectors @ self.centred(values).astype(np.float32)).astype(float)

    def fixed_df(self, fixed: np.ndarray) -> np.ndarray:
        """By direction, the degrees of freedom that the orthonormal columns of `fixed` (lines x rank) take.

        A trait with those regressed out is 0 along them by force, which says nothing about its variances.
        """
        rotated = self.vectors @ self.centred(fixed.T).T.astype(np.float32)
        return ((rotated if self.weights is None else orthonormal_basis(rotated)) ** 2).sum(axis=1, dtype=float)
