"""LOD scores from regressions, and the permutations that say how high chance takes them."""

import numpy as np


def lod(share: np.ndarray, lines: np.ndarray | float) -> np.ndarray:
    """n/2 log10(RSS0 / RSS1), from the share of RSS0 that is explained."""
    return -0.5 * lines * np.log10(1 - np.clip(share, 0, 1 - 1e-7, dtype=float))


def unit_length(values: np.ndarray) -> np.ndarray:
    """Centred, of length 1, and in single precision."""
    centred = values - values.mean()
    return (centred / np.linalg.norm(centred)).astype(np.float32)


def draw_permutations(lines: int, count: int, random: np.random.Generator) -> np.ndarray:
    """Permutations x lines."""
    return random.permuted(np.tile(np.arange(lines, dtype=np.int32), (count, 1)), axis=1)


def orthonormal(terms: list[np.ndarray], typed: np.ndarray | None = None) -> list[np.ndarray]:
    """Row by row, over the typed lines: centre the terms (places x lines), and make them orthonormal (or 0)."""
    result: list[np.ndarray] = []
    weight = np.ones(terms[0].shape, np.float32) if typed is None else typed.astype(np.float32)
    for term in terms:
        values = term.astype(np.float32) * weight
        size = np.linalg.norm(values, axis=1, keepdims=True)
        values -= weight * (values.sum(axis=1) / weight.sum(axis=1))[:, None]
        for earlier in result:
            values -= earlier * np.einsum("ij,ij->i", values, earlier)[:, None]
        length = np.linalg.norm(values, axis=1, keepdims=True)
        result.append(values / np.where(length > 1e-4 * size, length, np.inf))
    return result
