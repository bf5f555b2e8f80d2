"""Two ways from a line's features to its covariance with independent combinations of the training records."""

from dataclasses import dataclass

import numpy as np

from qtlcli.kernels.lapack import cholesky, solve_triangular
from qtlcli.threads import product


@dataclass(frozen=True, eq=False)
class Loadings:
    """Along eigenvectors, which all traits of the same lines share."""

    matrix: np.ndarray  # directions x features, float32

    def project(self, features: np.ndarray) -> np.ndarray:
        """From lines x features to lines x directions."""
        return product(features, self.matrix.T.astype(features.dtype, copy=False))


@dataclass(frozen=True, eq=False)
class Whitening:
    """By the Cholesky factor of one trait's covariance, at a twentieth of the cost of eigenvectors."""

    factor: np.ndarray

    @classmethod
    def of(cls, kinship: np.ndarray, ratio: float) -> Whitening:
        """Of `kinship` (lines x lines, float32), with `ratio` added to its diagonal."""
        matrix = kinship.copy()
        matrix.flat[:: len(matrix) + 1] += ratio
        return cls(cholesky(matrix))

    def project(self, features: np.ndarray) -> np.ndarray:
        """From lines x features to lines x directions."""
        return solve_triangular(self.factor, features)

    def solve(self, rows: np.ndarray) -> np.ndarray:
        """`rows` (any x lines) times the inverse of that covariance."""
        return solve_triangular(self.factor, self.project(rows), transposed=True)


Directions = Loadings | Whitening
