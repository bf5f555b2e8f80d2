"""LAPACK in single precision, without the GIL.

NumPy's is in double precision, three times slower; SciPy's wrappers hold the GIL, so folds could not overlap.
"""

import ctypes
from functools import partial

import numpy as np

from qtlcli.errors import TraitError
from qtlcli.runs import slices
from qtlcli.threads import spread

LARGEST_EIGENPROBLEM = 32_752  # rows. Not far beyond, the size of the workspace overflows LAPACK's integers
_STRIP = 768  # rows
_REFLECTIONS = 96  # that are applied as one


def symmetric_eigen(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ascending eigenvalues, and the eigenvectors as rows. Overwrites `matrix`, a contiguous float32 array.

    These are the steps of ssyevd, taken one by one so that threads can share the last, which is half the work.
    """
    if (n := len(matrix)) > LARGEST_EIGENPROBLEM:
        raise TraitError(f"a kinship matrix of over {LARGEST_EIGENPROBLEM:,} lines cannot be decomposed")
    (values, beside, scales), vectors = np.empty((3, n), np.float32), np.empty((n, n), np.float32)
    work, indices = np.empty(1 + 64 * n + n * n, np.float32), np.empty(3 + 5 * n, np.intc)
    status = np.zeros(1, np.intc)
    _call("lapack", "ssytrd", "L", n, matrix, n, values, beside, scales, work, len(work), status)
    _call("lapack", "sstedc", "I", n, values, beside, vectors, n, work, len(work), indices, len(indices), status)
    if status[0]:
        raise TraitError("the eigenvalues of the kinship matrix did not converge")
    _reflect(matrix, scales, vectors)
    matrix[:] = vectors
    return values.astype(float), matrix


def _reflect(reduced: np.ndarray, scales: np.ndarray, rows: np.ndarray) -> None:
    """Undoes on `rows` the reflections that ssytrd left in `reduced`. sormtr would too, but may write to that."""
    n = len(reduced)

    def joined(own: slice) -> tuple[np.ndarray, np.ndarray]:
        block, triangle = reduced[own, own.start + 1 :], np.zeros((_REFLECTIONS, _REFLECTIONS), np.float32)
        _call("lapack", "slarft", "F", "C", *block.shape[::-1], block, n, scales[own], triangle, _REFLECTIONS)
        return block, triangle

    def apply(own: slice) -> None:
        room = np.empty((_REFLECTIONS, _STRIP), np.float32)
        for block, triangle in blocks:
            part = rows[own, -block.shape[1] :]
            sizes, operands = (*part.shape[::-1], len(block)), (block, n, triangle, _REFLECTIONS, part, n)
            _call("lapack", "slarfb", "L", "N", "F", "C", *sizes, *operands, room, _STRIP)

    blocks = spread(joined, slices(n - 1, _REFLECTIONS)[::-1])
    spread(apply, slices(n, _STRIP))


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """Overwrites half of `matrix`, a contiguous float32 array, with its factor, for `solve_triangular`.

    It goes by strips of rows, which are LAPACK's columns, so that threads can share the work.
    """
    n, status, (one, minus) = len(matrix), np.zeros(1, np.intc), np.array([[1], [-1]], np.float32)
    strips = slices(n, _STRIP)

    def divide(pivot: slice, own: slice) -> None:
        part = matrix[pivot, own]
        _call("blas", "strsm", "R", "L", "T", "N", *part.shape[::-1], one, matrix[pivot, pivot], n, part, n)

    def subtract(pivot: slice, own: slice) -> None:
        part, later = matrix[pivot, own], matrix[pivot, own.stop :]
        _call("blas", "ssyrk", "L", "N", *part.shape[::-1], minus, part, n, one, matrix[own, own], n)
        sizes, rest = (later.shape[1], *part.shape[::-1]), matrix[own, own.stop :]
        _call("blas", "sgemm", "N", "T", *sizes, minus, later, n, part, n, one, rest, n)

    for done, pivot in enumerate(strips, 1):
        _call("lapack", "spotrf", "L", pivot.stop - pivot.start, matrix[pivot, pivot], n, status)
        if status[0]:
            raise TraitError("the kinship matrix is not positive definite")
        spread(partial(divide, pivot), strips[done:])
        spread(partial(subtract, pivot), strips[done:])
    return matrix


def solve_triangular(factor: np.ndarray, rows: np.ndarray, *, transposed: bool = False) -> np.ndarray:
    """The inverse of that lower `factor`, or of its transpose, times each of the `rows`, in their precision."""
    result, n = np.array(rows, order="C"), len(factor)
    name, side = "strsm" if rows.dtype == np.float32 else "dtrsm", "T" if transposed else "N"
    one, factor = np.ones(1, rows.dtype), factor.astype(rows.dtype, copy=False)
    _call("blas", name, "L", "L", side, "N", n, len(rows), one, factor, n, result, n)
    return result


def _call(library: str, name: str, *arguments: np.ndarray | int | str) -> None:
    from numba.extending import get_cython_function_address

    arrays = [
        np.asarray(own, "S1" if isinstance(own, str) else "i" if isinstance(own, int) else None) for own in arguments
    ]
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arrays))(address)(*(array.ctypes.data for array in arrays))
