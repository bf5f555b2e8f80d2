"""A whole orthonormal basis from a few of its vectors, without a matrix of lines x lines."""

import numpy as np


class Reflection:
    """The given orthonormal `vectors` (rank x lines, float32) are the last directions, and any others come before.

    Those are the first lines' own axes, after the block Householder reflection that takes the vectors to the last
    lines' axes. Turning a row costs four multiplications for each entry of `vectors`.
    """

    def __init__(self, vectors: np.ndarray) -> None:
        self._vectors, self._rest = vectors, vectors.shape[1] - len(vectors)
        corner = vectors[:, self._rest :]
        self._signs = np.copysign(np.float32(1), corner.diagonal())  # or a vector could cancel its axis
        self._inverse = np.linalg.inv(corner * self._signs + np.eye(len(corner), dtype=np.float32))

    def to_directions(self, rows: np.ndarray) -> np.ndarray:
        """From ... x lines to ... x directions, both float32."""
        leading = rows @ self._vectors.T
        moved = (leading + self._signs * rows[..., self._rest :]) @ self._inverse
        return np.concatenate([rows[..., : self._rest] - moved @ self._vectors[:, : self._rest], leading], axis=-1)

    def to_lines(self, rows: np.ndarray) -> np.ndarray:
        """The inverse of that."""
        rest, leading = rows[..., : self._rest], rows[..., self._rest :]
        moved = rest @ self._vectors[:, : self._rest].T @ self._inverse.T
        result = (leading - moved) @ self._vectors
        result[..., : self._rest] += rest
        result[..., self._rest :] -= self._signs * moved
        return result
