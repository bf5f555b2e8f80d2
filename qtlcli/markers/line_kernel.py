"""How alike any line is to each training line: by genomic relationship (the GRM), or by a radial kernel."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from qtlcli.markers.dosages import Dosages
from qtlcli.runs import slices
from qtlcli.threads import spread

Kind = Literal["additive", "radial"]
LINEAR_WEIGHT = 0.25  # of the additive kernel within the radial one
COPY = 0.1  # of the mean squared length: within this squared distance, a line has another's genotypes
_RADIAL_SLOPE = float(np.exp(-1) + 3 * np.exp(-3)) / 2 + LINEAR_WEIGHT  # of `_radial`, at the mean distance
_STRIP_CELLS = 1 << 17


@dataclass(frozen=True, eq=False)
class LineKernel:
    """Centred on the training lines, with mean diagonal 1. A line's features are its kinships with each of them."""

    kind: Kind
    norms: np.ndarray  # training lines: each one's inner product with itself
    means: np.ndarray  # training lines: the row means before centring
    scale: float
    weights: np.ndarray | None = None  # training lines: means are weighted by them, and features times their roots
    marker_scale: np.ndarray | None = None  # markers: by which the dosages are multiplied

    @classmethod
    def of(
        cls, gram: np.ndarray, kind: Kind, weights: np.ndarray | None = None, marker_scale: np.ndarray | None = None
    ) -> LineKernel:
        """From the training lines' inner products (lines x lines, float32)."""
        norms = gram.diagonal().astype(float)
        parts = spread(lambda own: _mean(_raw(kind, gram[own], norms[own], norms), weights), _strips(gram))
        means = np.concatenate(parts)
        diagonal = (1.0 if kind == "radial" else norms) - 2 * means + _mean(means, weights)
        return cls(kind, norms, means, float(diagonal.mean()), weights, marker_scale)

    @property
    def mean_norm(self) -> float:
        return float(self.norms.mean())

    @property
    def additive_slope(self) -> float:
        """The kinship's additive part is this times the inner products."""
        return (_RADIAL_SLOPE / self.mean_norm if self.kind == "radial" else 1) / self.scale

    def matrix(self, gram: np.ndarray) -> np.ndarray:
        """Among the training lines, with each row and column times its root weight."""
        matrix = self.features(gram, self.norms)[0]
        if self.weights is not None:
            matrix *= np.sqrt(self.weights, dtype=np.float32)[:, None]
        return matrix

    def features(
        self, products: np.ndarray, norms: np.ndarray, *, additive: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Lines' features (lines x training lines) and kinships with themselves, or only the `additive` part of both.

        `products`, of the same shape, and `norms` are their inner products with those lines and with themselves.
        """
        kind: Kind = "additive" if additive else self.kind
        slope, overall = self.additive_slope if additive else 1 / self.scale, _mean(self.means, self.weights)
        result, means = np.empty(products.shape, products.dtype), np.empty(len(norms))
        shift = (0 * self.means if additive else self.means - overall).astype(result.dtype)
        factor = (slope * np.sqrt(np.ones(1) if self.weights is None else self.weights)).astype(result.dtype)

        def fill(own: slice) -> None:
            raw = _raw(kind, products[own], norms[own], self.norms)
            means[own] = _mean(raw, self.weights)
            np.subtract(raw, means[own, None].astype(raw.dtype), out=result[own])
            result[own] -= shift
            result[own] *= factor

        spread(fill, _strips(products))
        return result, slope * (norms if additive else (1.0 if kind == "radial" else norms) - 2 * means + overall)

    def by_marker(self, training: Dosages, markers: range) -> np.ndarray:
        """Markers x features: the additive part of the features, for each unit of a line's dosage."""
        rows = training.scaled(None if self.marker_scale is None else self.marker_scale**2).centred(markers)
        rows -= _mean(rows, self.weights).astype(np.float32)[:, None]
        rows *= np.float32(self.additive_slope)
        return rows if self.weights is None else rows * np.sqrt(self.weights, dtype=np.float32)


def _strips(table: np.ndarray) -> list[slice]:
    return slices(len(table), max(_STRIP_CELLS // table.shape[1], 1))


def _mean(rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return rows.mean(axis=-1, dtype=float)
    return np.einsum("...i,i->...", rows, weights) / len(weights)


def _raw(kind: Kind, products: np.ndarray, own: np.ndarray, norms: np.ndarray) -> np.ndarray:
    return _radial(products, own, norms) if kind == "radial" else products


def _radial(products: np.ndarray, own: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """(exp(-d) + exp(-3d) - d / 2) / 2, where d is squared distance over its mean among the training lines.

    Once centred, -d is the additive kernel. The exponentials alone see too little of the differences between distant
    subpopulations.
    """
    closeness = 2 * products
    closeness -= own[:, None].astype(products.dtype)
    closeness -= norms.astype(products.dtype)
    closeness /= 2 * float(norms.mean())
    kernel = exponentials(closeness)
    closeness *= LINEAR_WEIGHT
    kernel += closeness
    return kernel


def exponentials(closeness: np.ndarray) -> np.ndarray:
    """The part of the radial kernel that is not additive, from -d."""
    kernel = np.exp(closeness)
    kernel *= 0.5 + 0.5 * kernel * kernel
    return kernel
