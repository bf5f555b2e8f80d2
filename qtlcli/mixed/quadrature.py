"""How vectors spread over a kinship's eigenvalues, without its eigenvectors: Gauss quadrature by Lanczos's method."""

import numpy as np

from qtlcli.mixed.directions import Whitening

_STEPS = 6


def spectra(kinship: np.ndarray, ratio: float, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of the `rows` (any x lines), a few values and masses (both rows x steps).

    row' f(kinship) row is the sum of the masses times f(values), where f(v) is 1 / (v + r) or log(v + r), and r is
    near `ratio`. The steps are with the inverse of the kinship plus that ratio, so a few are enough.
    """
    covariance, sizes = Whitening.of(kinship, ratio), np.linalg.norm(rows, axis=1)
    krylov, tridiagonal = np.zeros((len(rows), _STEPS + 1, len(kinship))), np.zeros((len(rows), _STEPS + 1, _STEPS + 1))
    krylov[:, 0] = rows / sizes[:, None]
    for step in range(_STEPS):
        earlier, left = krylov[:, : step + 1], ratio * covariance.solve(krylov[:, step].astype(np.float32))[:, None]
        along = left @ earlier.mT
        left = (left - along @ earlier)[:, 0]
        tridiagonal[:, step, step], tridiagonal[:, step + 1, step] = along[:, 0, -1], np.linalg.norm(left, axis=1)
        krylov[:, step + 1] = left / tridiagonal[:, step + 1, step, None].clip(1e-6)
    values, vectors = np.linalg.eigh(tridiagonal[:, :-1, :-1])
    return ratio / values.clip(1e-9, 1) - ratio, (sizes[:, None] * vectors[:, 0]) ** 2
