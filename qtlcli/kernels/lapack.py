"""The symmetric eigenproblem in single precision, without the GIL.

NumPy's is in double precision, three times slower; SciPy's wrapper holds the GIL, so folds could not overlap.
"""

import ctypes

import numpy as np

from qtlcli.errors import TraitError


def symmetric_eigen(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ascending eigenvalues, and the eigenvectors as rows. Overwrites `matrix`, a contiguous float32 array."""
    from numba.extending import get_cython_function_address

    n = len(matrix)
    address = get_cython_function_address("scipy.linalg.cython_lapack", "ssyevd")
    values, work = np.empty(n, np.float32), np.empty(1 + 64 * n + 2 * n * n, np.float32)
    indices, status = np.empty(3 + 5 * n, np.intc), np.zeros(1, np.intc)
    size, work_size, index_size = (np.array([count], np.intc) for count in (n, len(work), len(indices)))
    job, triangle = np.array([b"V"]), np.array([b"L"])
    arguments = job, triangle, size, matrix, size, values, work, work_size, indices, index_size, status
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arguments))(address)(*(array.ctypes.data for array in arguments))
    if status[0]:
        raise TraitError("the eigenvalues of the kinship matrix did not converge")
    return values.astype(float), matrix
