"""The basis in which a random term with a known covariance becomes independent from line to line."""

from dataclasses import dataclass

import numpy as np

from qtlcli.kernels.lapack import symmetric_eigen
from qtlcli.lazy import lazy
from qtlcli.mixed.fixed import orthonormal_basis
from qtlcli.mixed.quadrature import spectra
from qtlcli.mixed.reflection import Reflection
from qtlcli.runs import slices
from qtlcli.threads import product, spread

_NEGLIGIBLE = 1e-3  # of the mean eigenvalue
_COLUMNS = 2048
_LEAST_NOISE = 0.02  # over the random term's variance, that a trait is likely to have
STEPS = 10  # of quadrature: enough while the noise is at least a twelfth of those directions' largest variance
_PROBES = 16  # rows of random signs, which spread evenly over all directions


@dataclass(frozen=True)
class Eigenbasis:
    """The eigendecomposition of a centred covariance matrix, with as many directions as lines.

    Where there are fewer vectors than that, they are the last directions, and all others have one eigenvalue. With
    weights, each row and column of the matrix is times its line's root weight, so that residuals have one variance.

    A trait's likelihood has one square and one degree of freedom at each eigenvalue. A correction to it is 3 x any:
    more eigenvalues, and the squares and degrees of freedom to add at them.
    """

    values: np.ndarray  # directions, ascending
    vectors: np.ndarray  # float32, rank x lines, orthonormal
    weights: np.ndarray | None = None  # lines: relative residual precisions, with mean 1
    matrix: np.ndarray | None = None  # lines x lines, kept where the basis only approximates it

    @classmethod
    def of(cls, matrix: np.ndarray, scale: float = 1.0, weights: np.ndarray | None = None) -> Eigenbasis:
        """Of `matrix` / `scale`, exactly. Overwrites `matrix`, which is float32, lines x lines."""
        values, vectors = symmetric_eigen(matrix)
        return cls(np.maximum(values / scale, 0), vectors, weights)

    @classmethod
    def leading(cls, matrix: np.ndarray, every: int, weights: np.ndarray | None = None) -> Eigenbasis:
        """Near the leading directions, one for `every` so many lines, by subspace iteration. Others get their mean.

        However near they are, each value is its direction's true variance, so variances are estimated without bias.
        """
        count, signs = len(matrix) // every, np.random.default_rng(0).choice(np.array([-1, 1], "f4"), (len(matrix), 1))
        start = np.zeros((count, len(matrix)), np.float32)
        for part in slices(len(matrix), count):
            start[: part.stop - part.start] += signs[part] * matrix[part]
        rows = _orthonormal(product(start, matrix))
        values, turn = symmetric_eigen(product(product(rows, matrix), rows.T))
        rest = max(matrix.trace(dtype=float) - values.sum(), 0) / max(len(matrix) - len(values), 1)
        kept = values > rest
        values = np.concatenate([np.full(len(matrix) - kept.sum(), rest), values[kept]])
        return cls(values, product(turn[kept], rows), weights, matrix)

    @classmethod
    def of_features(cls, features: np.ndarray, weights: np.ndarray | None = None) -> tuple[Eigenbasis, np.ndarray]:
        """Of the lines' inner products, from `features` (few x lines, float32), which it overwrites.

        Also returns the features' loadings: rank x features, their products with the vectors.
        """
        columns, products = slices(features.shape[1], _COLUMNS), np.zeros((len(features),) * 2)
        for pair in slices(len(columns), 2):
            products += sum(spread(lambda own: features[:, own] @ features[:, own].T, columns[pair]))
        values, turn = symmetric_eigen(products.astype(np.float32))
        kept = values > max(_NEGLIGIBLE * values.mean(), 1e-6 * values[-1])
        values, turn = values[kept], turn[kept]
        sizes, vectors = np.sqrt(values, dtype=np.float32)[:, None], features[: len(values)]

        def overwrite(own: slice) -> None:
            vectors[:, own] = turn @ features[:, own] / sizes

        spread(overwrite, columns)
        return cls(np.pad(values, (vectors.shape[1] - len(values), 0)), vectors, weights), turn * sizes

    @property
    def least_ratio(self) -> float:
        """With less added to its diagonal, rounding could leave the matrix without a Cholesky factor."""
        return 5e-7 * float(self.values[-1])

    @property
    def roots(self) -> np.ndarray:
        """Lines, float32: the root weights."""
        return np.ones(len(self.values), np.float32) if self.weights is None else np.sqrt(self.weights, dtype="f4")

    @lazy
    def _reflection(self) -> Reflection | None:
        return Reflection(self.vectors) if len(self.vectors) < len(self.values) else None

    def to_directions(self, rows: np.ndarray) -> np.ndarray:
        """From ... x lines, weighted already, to ... x directions, in float32."""
        rows = rows.astype(np.float32, copy=False)
        return self._reflection.to_directions(rows) if self._reflection else rows @ self.vectors.T

    def to_lines(self, rows: np.ndarray) -> np.ndarray:
        """The inverse of that."""
        rows = rows.astype(np.float32, copy=False)
        return self._reflection.to_lines(rows) if self._reflection else rows @ self.vectors

    def times(self, rows: np.ndarray) -> np.ndarray:
        """`rows` (... x lines) times the matrix that the basis stands for."""
        return self.to_lines(self.values * self.to_directions(rows))

    def weighted(self, rows: np.ndarray) -> np.ndarray:
        """`rows` (... x lines), which have mean 0, less their weighted mean and times the root weights."""
        if self.weights is None:
            return rows
        weights = self.weights.astype(rows.dtype)
        return (rows - (rows @ weights / len(weights))[..., None]) * np.sqrt(weights)

    def rotate(self, values: np.ndarray) -> np.ndarray:
        """From one value a line (... x lines), with mean 0, to one a direction."""
        return self.to_directions(self.weighted(values)).astype(float)

    def spent(self, fixed: np.ndarray) -> np.ndarray:
        """A correction for the degrees of freedom that the orthonormal columns of `fixed` (lines x rank) take.

        A trait with those regressed out is 0 along them by force, which says nothing about its variances.
        """
        if not fixed.size:
            return np.zeros((3, 0))
        rotated, rest = self.rotate(fixed.T), len(self.values) - len(self.vectors)
        rotated = rotated if self.weights is None else orthonormal_basis(rotated.T).T
        squares = (rotated**2).sum(axis=0)
        lumped = self.values[:1], squares[:rest].sum(keepdims=True)
        at, spent = lumped if self.matrix is None else self._spread(self.to_lines(rotated))
        at, spent = np.append(at, self.values[rest:]), np.append(spent, squares[rest:])
        return np.array([at, 0 * at, -spent])

    def unlumped(self, trait: np.ndarray, steps: int = STEPS) -> np.ndarray:
        """A correction for a `trait` (directions), where those that share one eigenvalue really spread over many."""
        if self.matrix is None:
            return np.zeros((3, 0))
        (at, squares), (freedom_at, freedom) = (
            self._spread(self.to_lines(trait[None]), steps),
            self._freedom if steps == STEPS else self._even_spread(steps),
        )
        lumped = [[self.values[0]], [-squares.sum()], [-freedom.sum()]]
        return np.hstack([[at, squares, 0 * at], [freedom_at, 0 * freedom, freedom], lumped])

    @property
    def unevenness(self) -> float:
        """Of the directions that share one eigenvalue: their variance where the variance lies, over its plain mean."""
        at, freedom = self._freedom
        return float(((freedom @ at**2) / max(freedom @ at, 1e-30) + _LEAST_NOISE) / (self.values[0] + _LEAST_NOISE))

    @lazy
    def _freedom(self) -> tuple[np.ndarray, np.ndarray]:
        return self._even_spread(STEPS)

    def _even_spread(self, steps: int) -> tuple[np.ndarray, np.ndarray]:
        signs = np.random.default_rng(1).choice(np.array([-1, 1], "f4"), (_PROBES, len(self.values)))
        at, masses = self._spread(signs, steps)
        return at, masses * (len(self.values) - len(self.vectors)) / masses.sum()

    def _spread(self, rows: np.ndarray, steps: int = STEPS) -> tuple[np.ndarray, np.ndarray]:
        """Of what the vectors leave of these rows, over the eigenvalues of what they leave of the matrix."""

        def left(rows: np.ndarray) -> np.ndarray:
            return rows - rows @ self.vectors.T @ self.vectors

        return spectra(lambda own: left((self.matrix @ own.T).T), left(rows), steps)


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    """Rows that span the same, less any that only rounding tells from the others."""
    exact = rows.astype(float)
    sizes, turn = np.linalg.eigh(exact @ exact.T)
    kept = sizes > 1e-12 * sizes[-1]
    return product((turn[:, kept] / np.sqrt(sizes[kept])).T, exact).astype(np.float32)
