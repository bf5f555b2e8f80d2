"""trait = fixed effects + a random term with a kinship matrix + residual, solved in that matrix's eigenbasis."""

from dataclasses import dataclass

import numpy as np

from qtlcli.mixed.eigenbasis import Eigenbasis


@dataclass(frozen=True)
class KinshipModel:
    """A fitted model. Along each direction of the basis, the trait is independent, with a variance of its own."""

    basis: Eigenbasis
    rotated: np.ndarray  # directions: the trait, less all effects but the random term
    variances: np.ndarray  # directions: of `rotated`
    genetic: float
    residual: float

    def leave_one_out(self) -> np.ndarray:
        """Each line's error when it is predicted from all the others, over its standard deviation."""
        vectors = self.basis.vectors
        precision = np.einsum("i,ij,ij->j", (1 / self.variances).astype(np.float32), vectors, vectors)
        return (self.rotated / self.variances).astype(np.float32) @ vectors / np.sqrt(precision, dtype=float)

    def excess_variance(self, folds: np.ndarray) -> float:
        """By how much squared errors pass what the model expects, when each of the lines' `folds` is left out."""
        whitened = self.basis.vectors / np.sqrt(self.variances, dtype=np.float32)[:, None]
        weighted, excess = (self.rotated / np.sqrt(self.variances)) @ whitened, 0.0
        weights = np.ones(len(folds)) if self.basis.weights is None else self.basis.weights
        for fold in np.unique(folds):
            out = folds == fold
            of_mean = np.outer(weights[out], weights[out]) / (len(folds) * self.residual)
            covariance = np.linalg.inv(whitened[:, out].T @ whitened[:, out] - of_mean)
            excess += ((covariance @ weighted[out]) ** 2).sum() - covariance.trace()
        return max(excess, 0.0) / len(folds)


def reml(values: np.ndarray, basis: Eigenbasis, fixed: np.ndarray) -> KinshipModel:
    """Estimate both variances. `values` (lines) are centred, with the orthonormal `fixed` (lines x rank) removed."""
    y, fixed_df = basis.rotate(values), basis.fixed_df(fixed)
    low, high, freedom = -9.0, 6.0, len(y) - 1 - fixed_df.sum()
    for _ in range(4):  # a grid of log ratios, narrowed each time; the likelihood can have two peaks
        grid = np.linspace(low, high, 31)
        relative = 1 + np.exp(grid)[:, None] * basis.values
        residuals = (y**2 / relative).sum(axis=1) / freedom
        best = int(np.argmin(freedom * np.log(residuals) + np.log(relative) @ (1 - fixed_df)))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, 30)]
    genetic, residual = float(np.exp(grid[best]) * residuals[best]), float(residuals[best])
    return KinshipModel(basis, y, genetic * basis.values + residual, genetic, residual)
