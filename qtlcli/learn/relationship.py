"""How alike lines are: the additive and the radial kernel, each centred on the training lines."""

from dataclasses import dataclass

import numpy as np

from qtlcli.kernels.gibbs import quantise
from qtlcli.kernels.lapack import symmetric_eigen
from qtlcli.learn.panel import Panel, span


@dataclass(frozen=True)
class Reference:
    """The training lines' calls."""

    panel: Panel
    calls: np.ndarray
    rows: np.ndarray

    def gram(self) -> np.ndarray:
        """Inner products of the centred dosages."""
        result = np.zeros((len(self.rows), len(self.rows)), np.float32)
        for block in self.panel.blocks(self.calls.shape[1]):
            centred = self.panel.centred(self.calls, block, self.rows)
            result += centred.T @ centred
        return result

    def compare(self, calls: np.ndarray, precision: type) -> np.ndarray:
        """New lines' inner products with the training lines: new x training."""
        new = np.arange(calls.shape[1])
        products = np.zeros((len(new), len(self.rows)))
        for block in self.panel.blocks(max(len(new), self.calls.shape[1])):
            theirs: np.ndarray = self.panel.centred(calls, block, new).astype(precision, copy=False)
            products += theirs.T @ self.panel.centred(self.calls, block, self.rows).astype(precision, copy=False)
        return products


@dataclass(frozen=True)
class Spectrum:
    """A centred kernel with mean diagonal 1, as its eigenvalues and eigenvectors (rows)."""

    radial: bool
    norms: np.ndarray  # each training line's inner product with itself
    means: np.ndarray  # the kernel's row means before centring
    scale: float
    values: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(cls, gram: np.ndarray, radial: bool) -> "Spectrum":
        norms = gram.diagonal().astype(float)
        kernel = _radial(gram, norms, norms) if radial else gram.copy()
        means = kernel.mean(axis=1, dtype=float)
        kernel -= means.astype(np.float32)
        kernel -= (means - means.mean()).astype(np.float32)[:, None]
        scale = float(kernel.diagonal().mean(dtype=float))
        values, vectors = symmetric_eigen(kernel)
        return cls(radial, norms, means, scale, np.maximum(values / scale, 0), vectors)

    def rotate(self, values: np.ndarray) -> np.ndarray:
        """The lines' values in the eigenbasis."""
        return (self.vectors @ values.astype(np.float32)).astype(float)

    def extend(self, products: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """New lines' kernel with the training lines, in the eigenbasis, and with themselves."""
        kernel, itself = (_radial(products, own, self.norms), 1.0) if self.radial else (products, own)
        means = kernel.mean(axis=1)
        centred = kernel - means[:, None] - (self.means - self.means.mean())
        return centred @ self.vectors.T / self.scale, (itself - 2 * means + self.means.mean()) / self.scale


@dataclass(frozen=True)
class Rotated:
    """Centred dosages in a kernel's eigenbasis: by_marker[j] x codes[j, i] x by_direction[i].

    The sampler's speed is that of reading this matrix, so it has one byte an entry. Rounding adds about a
    ten-thousandth to a marker's variance, far less than sampling does.
    """

    codes: np.ndarray  # markers x directions, padded with zeros to fill whole vector registers
    by_marker: np.ndarray
    by_direction: np.ndarray

    @classmethod
    def of(cls, reference: Reference, spectrum: Spectrum, order: np.ndarray) -> "Rotated":
        n, by_direction = len(reference.rows), np.sqrt(spectrum.values + 0.01)
        codes, by_marker = np.zeros((len(order), -(-n // 32) * 32), np.int8), np.empty(len(order))
        for block in reference.panel.blocks(reference.calls.shape[1]):
            values = reference.panel.centred(reference.calls, order[block], reference.rows) @ spectrum.vectors.T
            rows = span(block)
            quantise(values, by_direction.astype(np.float32), codes[rows], by_marker[rows])
        return cls(codes, by_marker, by_direction)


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
