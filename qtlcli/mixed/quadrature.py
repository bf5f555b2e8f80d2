"""How vectors spread over a matrix's eigenvalues, without its eigenvectors: quadrature by Lanczos's method."""

from collections.abc import Callable

import numpy as np


def spectra(times: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """A few values and masses for the `rows` (any x lines) together. `times` multiplies rows by a covariance matrix.

    For a smooth f, the sum of row' f(matrix) row is that of the masses times f(values). One value is held at 0, as in
    Gauss-Radau rules, so that the error is never in favour of a small residual variance.
    """
    sizes, tridiagonal = np.linalg.norm(rows, axis=1).clip(1e-30), np.zeros((len(rows), steps + 1, steps + 1))
    krylov = np.zeros((len(rows), steps + 1, rows.shape[1]))
    krylov[:, 0] = rows / sizes[:, None]
    for step in range(steps):
        earlier, left = krylov[:, : step + 1], times(krylov[:, step].astype(np.float32))[:, None]
        along = left @ earlier.mT
        left = (left - along @ earlier)[:, 0]
        length = np.linalg.norm(left, axis=1)
        tridiagonal[:, step, step], tridiagonal[:, step + 1, step] = along[:, 0, -1], length
        krylov[:, step + 1] = left / np.where(length > 1e-4, length, np.inf)[:, None]
    inverse = np.linalg.pinv(tridiagonal[:, :-1, :-1], hermitian=True)
    tridiagonal[:, -1, -1] = tridiagonal[:, -1, -2] ** 2 * inverse[:, -1, -1]
    values, vectors = np.linalg.eigh(tridiagonal)
    return values.clip(0).ravel(), ((sizes[:, None] * vectors[:, 0]) ** 2).ravel()
