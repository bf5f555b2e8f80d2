"""How alike lines are: the genomic relationship matrix (GRM), and a radial kernel, centred on the training lines."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from qtlcli.mixed.eigenbasis import Eigenbasis

Kernel = Literal["additive", "radial"]
_RADIAL_SLOPE = float(np.exp(-1) + 3 * np.exp(-3) + 0.5) / 2  # of `_radial`, at the mean distance


@dataclass(frozen=True)
class Kinship:
    """A centred kinship matrix with mean diagonal 1, as its eigendecomposition, and what extends it to new lines."""

    kernel: Kernel
    norms: np.ndarray  # training lines: each one's inner product with itself
    means: np.ndarray  # training lines: the row means before centring
    scale: float
    basis: Eigenbasis
    marker_scale: np.ndarray | None = None  # markers: by which the dosages were multiplied

    @classmethod
    def of(cls, gram: np.ndarray, kernel: Kernel, weights: np.ndarray | None = None) -> "Kinship":
        """From the training lines' inner products (lines x lines, float32), centred by any `weights` (lines)."""
        norms = gram.diagonal().astype(float)
        matrix = _radial(gram, norms, norms) if kernel == "radial" else gram.copy()
        means = _mean(matrix, weights)
        matrix -= means.astype(np.float32)
        matrix -= (means - _mean(means, weights)).astype(np.float32)[:, None]
        scale = float(matrix.diagonal().mean(dtype=float))
        return cls(kernel, norms, means, scale, Eigenbasis.of(matrix, scale, weights))

    def extend(self, products: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """New lines' kinship with the training lines (new x directions), and with themselves (new).

        `products` (new x training) and `own` (new) are their inner products with those lines and with themselves.
        """
        matrix, itself = (_radial(products, own, self.norms), 1.0) if self.kernel == "radial" else (products, own)
        means, overall = _mean(matrix, self.basis.weights), _mean(self.means, self.basis.weights)
        centred = matrix - means[:, None] - (self.means - overall)
        return centred @ self.basis.vectors.T / self.scale, (itself - 2 * means + overall) / self.scale

    @property
    def additive_slope(self) -> float:
        """The kinship's additive part is this times the inner products."""
        return (_RADIAL_SLOPE / float(self.norms.mean()) if self.kernel == "radial" else 1) / self.scale

    def extend_additive(self, products: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `extend`, for that part alone."""
        centred = products - _mean(products, self.basis.weights)[:, None]
        return centred @ self.basis.vectors.T * self.additive_slope, own * self.additive_slope


def _mean(rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return rows.mean(axis=-1, dtype=float)
    return np.einsum("...i,i->...", rows, weights) / len(weights)


def _radial(products: np.ndarray, own: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """(exp(-d) + exp(-3d) - d / 2) / 2, where d is squared distance over its mean among the training lines.

    Once centred, -d is the additive kernel. The exponentials alone see too little of the differences between distant
    subpopulations.
    """
    closeness = 2 * products
    closeness -= own[:, None]
    closeness -= norms
    closeness /= 2 * norms.mean()
    kernel = np.exp(closeness)
    kernel *= 0.5 + 0.5 * kernel * kernel
    closeness *= 0.25
    kernel += closeness
    return kernel
