"""trait = fixed effects + a random term with a kinship matrix + residual, solved in that matrix's eigenbasis."""

from dataclasses import dataclass

import numpy as np

from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.mixed.fixed import orthonormal_basis
from qtlcli.mixed.quadrature import spectra

_PROBES = 15


@dataclass(frozen=True)
class KinshipModel:
    """A fitted model. Along each direction of the basis, the trait is independent, with a variance of its own."""

    basis: Eigenbasis
    rotated: np.ndarray  # directions: the trait, less all effects but the random term
    variances: np.ndarray  # directions: of `rotated`
    genetic: float
    residual: float

    def _precision(self) -> tuple[float, np.ndarray]:
        """The inverse of the lines' covariance is the first, less the second along each of the basis's vectors."""
        return 1 / self.variances[0], (1 / self.variances[0] - 1 / self.variances[-len(self.basis.vectors) :]).clip(0)

    def leave_one_out(self, duals: np.ndarray | None = None) -> np.ndarray:
        """Each line's error when it is predicted from all the others, over its standard deviation.

        `duals` (lines) are the trait times the inverse of its covariance, if known better than the basis gives them.
        """
        duals = self.basis.to_lines(self.rotated / self.variances) if duals is None else duals
        (most, less), vectors = self._precision(), self.basis.vectors
        precision = most - np.einsum("i,ij,ij->j", less.astype(np.float32), vectors, vectors)
        return duals / np.sqrt(precision.clip(1e-5 * most), dtype=float)

    def excess_variance(self, folds: np.ndarray) -> float:
        """By how much squared errors pass what the model expects, when each of the lines' `folds` is left out."""
        (most, less), duals, excess = self._precision(), self.basis.to_lines(self.rotated / self.variances), 0.0
        weights = np.ones(len(folds)) if self.basis.weights is None else self.basis.weights
        # The mean is estimated too, which takes all the precision along the root weights.
        of_mean = np.sqrt(weights / len(folds) / self.variances[0])
        for out in (folds == fold for fold in np.unique(folds)):
            rows = np.vstack([np.sqrt(less)[:, None] * self.basis.vectors[:, out], of_mean[out]]) / np.sqrt(most)
            if len(rows) > out.sum():
                inverse = np.linalg.inv(np.eye(out.sum()) - rows.T @ rows)
                errors, expected = inverse @ duals[out], inverse.diagonal()
            else:  # by Woodbury's identity
                solved = np.linalg.solve(np.eye(len(rows)) - rows @ rows.T, rows)
                errors, expected = duals[out] + rows @ duals[out] @ solved, 1 + (rows * solved).sum(axis=0)
            excess += ((errors / most) ** 2 - expected / most) @ (1 / weights[out])
        return max(float(excess), 0.0) / len(folds)


def reml(values: np.ndarray, basis: Eigenbasis, fixed: np.ndarray) -> KinshipModel:
    """Estimate both variances. `values` (lines) are centred, with the orthonormal `fixed` (lines x rank) removed."""
    y = basis.rotate(values)
    ratio, residual = _likeliest(basis.values, y**2, basis.values, 1 - basis.fixed_df(fixed), -9, 6)
    if basis.matrix is not None:  # the basis was only near the eigenvectors, and so that is only near the answer
        signs = np.random.default_rng(0).choice([-1, 1], (_PROBES, len(y))) / _PROBES**0.5  # they spread evenly
        rows = np.vstack([basis.weighted(values), signs, orthonormal_basis(basis.weighted(fixed.T).T).T])
        at, masses = spectra(basis.matrix, max(1 / ratio, basis.least_ratio), rows)
        masses[1 + _PROBES :] *= -1
        near = np.log(ratio) - 1.5, min(np.log(ratio) + 1.5, 6)
        ratio, residual = _likeliest(at[0], masses[0], at[1:].ravel(), masses[1:].ravel(), *near)
    return KinshipModel(basis, y, residual * (ratio * basis.values + 1), ratio * residual, residual)


def _likeliest(
    at: np.ndarray, squares: np.ndarray, freedom_at: np.ndarray, freedom: np.ndarray, low: float, high: float
) -> tuple[float, float]:
    """The genetic variance over the residual one, with its logarithm from `low` to `high`; and the residual variance.

    The trait's `squares` and its degrees of `freedom` are each spread over some eigenvalues. The mean takes one.
    """
    total = freedom.sum() - 1
    for _ in range(4):  # a grid, narrowed each time; the likelihood can have two peaks
        ratios = np.exp(grid := np.linspace(low, high, 31))[:, None]
        residuals = (squares / (1 + ratios * at)).sum(axis=1) / total
        best = int(np.argmin(total * np.log(residuals) + np.log(1 + ratios * freedom_at) @ freedom))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, 30)]
    return float(ratios[best, 0]), float(residuals[best])
