"""Regress covariates out of a trait."""

import numpy as np

from qtlcli.data.line_values import without_noise


def adjust(measured: np.ndarray, covariates: np.ndarray, rows: np.ndarray, fitted_on: np.ndarray) -> np.ndarray:
    """The values of `rows` at the average covariates of `fitted_on`, with the effects estimated from those alone."""
    if not covariates.shape[1]:
        return measured[rows]
    own, values = covariates[fitted_on], measured[fitted_on]
    design = (covariates - own.mean(axis=0)) / np.where(np.ptp(own, axis=0) > 0, np.ptp(own, axis=0), np.inf)
    effects = np.linalg.lstsq(design[fitted_on], values - values.mean(), rcond=1e-8)[0]
    return without_noise(measured[rows] - design[rows] @ effects, like=values)


def orthonormal_basis(columns: np.ndarray) -> np.ndarray:
    """As many orthonormal columns as these have independent ones."""
    vectors, sizes, _ = np.linalg.svd(columns.astype(float), full_matrices=False)
    return vectors[:, sizes > 1e-5 * sizes.max(initial=0)]
