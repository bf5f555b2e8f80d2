"""LOD scores from regressions."""

import numpy as np


def lod(share: np.ndarray, lines: np.ndarray | float) -> np.ndarray:
    """n/2 log10(RSS0 / RSS1), from the share of RSS0 that is explained."""
    return -0.5 * lines * np.log10(1 - np.clip(share, 0, 1 - 1e-7, dtype=float))


def unit_length(values: np.ndarray) -> np.ndarray:
    """Each row (... x lines) of length 1, in single precision."""
    return (values / np.linalg.norm(values, axis=-1, keepdims=True).clip(1e-300)).astype(np.float32)


def orthonormal(terms: list[np.ndarray], null: np.ndarray, typed: np.ndarray | None = None) -> list[np.ndarray]:
    """Place by place, the terms (places x lines) made orthonormal to each other and to the null model, or else 0.

    `null` is lines x rank, and orthonormal. With `typed` (places x lines), each place has only its own lines, and its
    own version of the null model's columns comes first in the result.
    """
    result: list[np.ndarray] = []
    columns = null.astype(np.float32)
    for term in terms if typed is None else [*columns.T, *terms]:
        values = term.astype(np.float32) if typed is None else term.astype(np.float32) * typed
        size = np.linalg.norm(values, axis=1, keepdims=True)
        if typed is None:
            values -= values @ columns @ columns.T
        for earlier in result:
            values -= earlier * np.einsum("ij,ij->i", values, earlier)[:, None]
        length = np.linalg.norm(values, axis=1, keepdims=True)
        result.append(values / np.where(length > 1e-3 * size, length, np.inf))
    return result
