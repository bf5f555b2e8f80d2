"""The genomic relationship of many more lines than markers, with no matrix of lines x lines."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from qtlcli.markers.dosages import Dosages
from qtlcli.markers.line_kernel import Kind
from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.runs import as_slice


@dataclass(frozen=True, eq=False)
class MarkerKernel:
    """Centred on the training lines, with mean diagonal 1. A line's features are its dosages, to that scale."""

    kind: ClassVar[Kind] = "additive"
    mean_norm: float  # of the training lines' inner products with themselves
    centre: np.ndarray  # markers, float32: the weighted means of their centred dosages, which are near 0
    weights: np.ndarray | None = None  # training lines
    marker_scale: np.ndarray | None = None  # markers: by which the dosages are multiplied

    @classmethod
    def of(cls, training: Dosages, weights: np.ndarray | None = None) -> MarkerKernel:
        means, squares = [], 0.0
        for x in map(training.centred, training.blocks()):
            means.append(np.average(x, axis=1, weights=weights).astype(np.float32))
            squares += ((x - means[-1][:, None]) ** 2).sum(dtype=float)
        return cls(float(squares) / training.lines, np.concatenate(means), weights, training.scale)

    @property
    def additive_slope(self) -> float:
        """The kinship is this times the inner products."""
        return 1 / self.mean_norm

    def features(self, dosages: Dosages, precision: type) -> np.ndarray:
        """Markers x lines."""
        result: np.ndarray = np.empty((len(self.centre), dosages.lines), precision)
        for block in dosages.blocks():
            result[as_slice(block)] = dosages.scaled(self.marker_scale).centred(block) - self.centre[block, None]
        result *= self.additive_slope**0.5
        return result

    def by_marker(self, training: Dosages, markers: range) -> np.ndarray:
        """Markers x features: what each unit of a line's dosage adds to them."""
        rows = np.eye(len(markers), len(self.centre), markers.start, np.float32) * self.additive_slope**0.5
        return rows if self.marker_scale is None else rows * self.marker_scale[markers, None]

    def decompose(self, training: Dosages) -> tuple[Eigenbasis, np.ndarray]:
        """The training lines' basis, and the loadings of the features on its vectors (rank x features)."""
        features = self.features(training, np.float32)
        if self.weights is not None:
            features *= np.sqrt(self.weights, dtype=np.float32)
        return Eigenbasis.of_features(features, self.weights)
