"""Fixed effects: their design, and regressing them out."""

from dataclasses import dataclass

import numpy as np


def indicators(labels: np.ndarray) -> np.ndarray:
    """Rows x levels, centred so that all zeros is the average level."""
    levels, level = np.unique(labels, return_inverse=True)
    return np.eye(len(levels))[level] - 1 / len(levels)


def orthonormal_basis(columns: np.ndarray) -> np.ndarray:
    """Rows x rank: as many orthonormal columns as these have independent ones."""
    vectors, sizes, _ = np.linalg.svd(columns.astype(float), full_matrices=False)
    return vectors[:, sizes > 1e-5 * sizes.max(initial=0)]


def covariate_basis(covariates: np.ndarray) -> np.ndarray:
    """Lines x rank: an orthonormal basis of the centred covariates (lines x columns), whatever their units."""
    centred = covariates - covariates.mean(axis=0)
    return orthonormal_basis(centred / _ranges(centred))


def residuals(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What the orthonormal columns of `basis` (lines x rank) leave of each of the `rows` (... x lines)."""
    return rows - (rows @ basis) @ basis.T if basis.size else rows


@dataclass(frozen=True)
class CovariateEffects:
    """Least-squares effects of covariates on one trait."""

    centre: np.ndarray
    unit: np.ndarray
    effects: np.ndarray
    decimals: int

    @classmethod
    def estimate(cls, values: np.ndarray, covariates: np.ndarray) -> CovariateEffects:
        """From the `values` (lines) and `covariates` (lines x columns) of the training lines."""
        centre, unit = covariates.mean(axis=0), _ranges(covariates)
        effects = centre
        if covariates.size:
            effects = np.linalg.lstsq((covariates - centre) / unit, values - values.mean(), rcond=1e-8)[0]
        return cls(centre, unit, effects, meaningful_decimals(values))

    def remove(self, values: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """Any lines' values, as they would be at the training lines' average covariates."""
        if not len(self.effects):
            return values
        return (values - (covariates - self.centre) / self.unit @ self.effects).round(self.decimals) + 0.0


def meaningful_decimals(values: np.ndarray) -> int:
    """Far below their spread. Rounded to that, values which are equal but for rounding error share a rank."""
    spread = max(float(np.ptp(values)), 1e-4 * float(np.abs(values).max())) or 1.0
    return 9 - int(np.floor(np.log10(spread)))


def _ranges(columns: np.ndarray) -> np.ndarray:
    ranges = np.ptp(columns, axis=0)
    return np.where(ranges > 0, ranges, np.inf)
