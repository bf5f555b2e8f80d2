"""The basis in which a random term with a known covariance becomes independent from line to line."""

from dataclasses import dataclass

import numpy as np

from qtlcli.kernels.lapack import symmetric_eigen


@dataclass(frozen=True)
class Eigenbasis:
    """The eigendecomposition of a centred covariance matrix. To predict, the directions with variance are enough."""

    values: np.ndarray  # directions, ascending
    vectors: np.ndarray  # float32, directions x lines

    @classmethod
    def of(cls, matrix: np.ndarray, scale: float) -> "Eigenbasis":
        """Of `matrix` / `scale`. Overwrites `matrix`, which is float32, lines x lines."""
        values, vectors = symmetric_eigen(matrix)
        return cls(np.maximum(values / scale, 0), vectors)

    def rotate(self, values: np.ndarray) -> np.ndarray:
        """From one value a line to one a direction."""
        return (self.vectors @ values.astype(np.float32)).astype(float)

    def fixed_df(self, fixed: np.ndarray) -> np.ndarray:
        """By direction, the degrees of freedom that the orthonormal columns of `fixed` (lines x rank) take.

        A trait with those regressed out is 0 along them by force, which says nothing about its variances.
        """
        return ((self.vectors @ fixed.astype(np.float32)) ** 2).sum(axis=1, dtype=float)
