"""trait = fixed effects + a random term with a kinship matrix + residual, solved in that matrix's eigenbasis."""

from dataclasses import dataclass

import numpy as np

from qtlcli.mixed.eigenbasis import STEPS, Eigenbasis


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
    rest = len(y) - len(basis.vectors)  # directions with one eigenvalue
    alike, others = [[basis.values[0]], [y[:rest] @ y[:rest]], [rest]], [basis.values, y**2, np.ones(len(y))]
    plain = np.hstack([alike, np.array(others)[:, rest:], basis.spent(fixed)])
    genetic, residual = _likeliest(*np.hstack([plain, basis.unlumped(y)]))
    if (
        basis.matrix is not None
        and (steps := int(3 * np.sqrt(basis.values[min(rest, len(y) - 1)] * genetic / residual))) > STEPS
    ):
        genetic, residual = _likeliest(*np.hstack([plain, basis.unlumped(y, min(2 * steps, 80))]))
    return KinshipModel(basis, y, genetic * basis.values + residual, genetic, residual)


def _likeliest(at: np.ndarray, squares: np.ndarray, freedom: np.ndarray) -> tuple[float, float]:
    """The genetic and residual variances, from a trait's `squares` and degrees of `freedom` `at` some eigenvalues."""
    low, high, total = -9.0, 6.0, freedom.sum() - 1
    for _ in range(4):  # a grid of log ratios, narrowed each time; the likelihood can have two peaks
        grid = np.linspace(low, high, 31)
        relative = 1 + np.exp(grid)[:, None] * at
        residuals = (squares / relative).sum(axis=1) / total
        best = int(np.argmin(total * np.log(residuals) + np.log(relative) @ freedom))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, 30)]
    return float(np.exp(grid[best]) * residuals[best]), float(residuals[best])
