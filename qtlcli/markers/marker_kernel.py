"""The same kinships for many more lines than markers, as inner products of a few features."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.kernels.lapack import symmetric_eigen
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.line_kernel import Kind, LineKernel
from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.runs import slices
from qtlcli.threads import spread

LANDMARKS = 1000
_LINES_AT_ONCE = 2048


def feature_count(kind: Kind, markers: int) -> int:
    return markers + LANDMARKS * (kind == "radial")


@dataclass(frozen=True, eq=False)
class MarkerKernel:
    """A line's features are its dosages, which give the additive part exactly.

    Of a radial kernel, they are followed by the rest of its kinships with some landmark lines, as in Nystroem's method.
    """

    mean_norm: float  # of the training lines' inner products with themselves
    centre: np.ndarray  # features, float32: their means among the training lines
    weights: np.ndarray | None = None  # training lines
    marker_scale: np.ndarray | None = None
    landmarks: np.ndarray | None = None  # markers x landmarks, float32: their centred dosages
    radial: LineKernel | None = None  # among those

    @classmethod
    def of(cls, training: Dosages, kind: Kind, weights: np.ndarray | None = None) -> "MarkerKernel":
        """With no centre yet: `decompose` finds it."""
        blocks, markers = training.blocks(), len(training.imputer)
        squares = sum(np.einsum("ij,ij", x, x, dtype=float) for x in map(training.centred, blocks))
        centre = np.zeros(feature_count(kind, markers), np.float32)
        kernel = cls(float(squares) / training.lines, centre, weights, training.scale)
        if kind == "additive":
            return kernel
        landmarks = _centred(training, np.linspace(0, training.lines - 1, LANDMARKS).astype(int))
        return replace(kernel, landmarks=landmarks, radial=LineKernel.of(landmarks.T @ landmarks, kind))

    @property
    def kind(self) -> Kind:
        return "radial" if self.radial else "additive"

    @property
    def additive_slope(self) -> float:
        """The kinship's additive part is this times the inner products."""
        return self.radial.additive_slope if self.radial else 1 / self.mean_norm

    def features(self, x: np.ndarray, *, additive: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """From centred dosages (lines x markers): lines x features, and the lines' kinships with themselves."""
        result, markers = np.zeros((len(x), len(self.centre)), x.dtype), x.shape[1]
        result[:, :markers] = x * self.additive_slope**0.5 - self.centre[:markers]
        own = np.einsum("ij,ij->i", result, result, dtype=float)
        if self.radial and not additive:
            inner = x @ self.landmarks, np.einsum("ij,ij->i", x, x, dtype=float)
            (whole, itself), (part, its_part) = (self.radial.features(*inner, additive=only) for only in (False, True))
            result[:, markers:] = whole - part - self.centre[markers:]
            own += (itself - its_part).clip(0)
        return result, own

    def by_marker(self, training: Dosages, markers: range) -> np.ndarray:
        """Markers x features: the additive part of the features, for each unit of a line's dosage."""
        rows = np.eye(len(markers), len(self.centre), markers.start, np.float32) * self.additive_slope**0.5
        return rows if self.marker_scale is None else rows * self.marker_scale[markers, None]

    def decompose(self, training: Dosages) -> tuple["MarkerKernel", Eigenbasis, np.ndarray]:
        """The kernel, centred on these lines; their basis; and from features to its vectors (rank x features)."""
        markers, whitening, lines = len(training.imputer), self._whitening(), training.lines
        table, weights = np.empty((markers + len(whitening), lines), np.float32), self.weights
        weights = np.ones(lines, np.float32) if weights is None else weights.astype(np.float32)

        def fill(own: slice) -> tuple[np.ndarray, float]:
            features, itself = self.features(_centred(training.scaled(self.marker_scale), own).T)
            table[:markers, own], table[markers:, own] = features[:, :markers].T, whitening @ features[:, markers:].T
            return weights[own] @ features, weights[own] @ (itself - (table[:, own] ** 2).sum(axis=0)).clip(0)

        centre, missed = (np.sum(parts, axis=0) / lines for parts in zip(*spread(fill, slices(lines, _LINES_AT_ONCE))))
        table -= np.concatenate([centre[:markers], whitening @ centre[markers:]])[:, None]
        table *= np.sqrt(weights)
        # What the landmarks miss of the radial part is taken to be each line's own.
        basis, loadings = Eigenbasis.of_features(table, float(missed) if self.radial else 0, self.weights)
        loadings = np.hstack([loadings[:, :markers], loadings[:, markers:] @ whitening])
        return replace(self, centre=self.centre + centre), basis, loadings

    def _whitening(self) -> np.ndarray:
        """From the features after the markers, to ones whose inner products are the rest of the kinship."""
        if self.landmarks is None:
            return np.zeros((0, 0), np.float32)
        rest = self.features(self.landmarks.T)[0][:, len(self.landmarks) :]
        values, vectors = symmetric_eigen(rest - rest.mean(axis=0))
        kept = values > 0.05 * np.abs(values).mean()  # some are negative, and those near them are not to be trusted
        return vectors[kept] / np.sqrt(values[kept], dtype=np.float32)[:, None]


def _centred(dosages: Dosages, lines: np.ndarray | slice) -> np.ndarray:
    """All markers x these lines."""
    return replace(dosages, calls=np.ascontiguousarray(dosages.calls[:, lines])).centred(range(len(dosages.imputer)))
