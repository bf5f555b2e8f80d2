"""BLUP of several traits with any cells missing, where their covariances are known."""

import numpy as np

from qtlcli.mixed.eigenbasis import Eigenbasis


def cell_duals(
    values: np.ndarray, basis: Eigenbasis, genetic: np.ndarray, residual: np.ndarray, extra: np.ndarray
) -> np.ndarray:
    """The inverse of the cells' covariance times their centred `values`: lines x traits, with 0 where those are NaN.

    That covariance is kinship x `genetic` + identity x `residual` (both traits x traits), and `extra` (lines x traits)
    on its diagonal. It is never formed: conjugate gradients need only its products.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    seen = ~np.isnan(values)

    def table(cells: np.ndarray) -> np.ndarray:
        result = np.zeros(seen.shape)
        result[seen] = cells
        return result

    def product(cells: np.ndarray) -> np.ndarray:
        own = table(cells)
        return (basis.times(own.T).T @ genetic + own @ residual + own * extra)[seen]

    covariance = LinearOperator((seen.sum(),) * 2, product, dtype=float)
    return table(cg(covariance, values[seen], rtol=1e-4, maxiter=500)[0])
