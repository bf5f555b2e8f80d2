"""The radial kernel of very many lines, from their places on the leading principal components."""

from dataclasses import dataclass

import numpy as np

from qtlcli.markers.line_kernel import LINEAR_WEIGHT, exponentials
from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.mixed.packed import PackedCovariance

_LEAST_COMPONENTS, MOST_COMPONENTS = 100, 500
_SHARE = 0.95  # of the markers' variance, that is enough


@dataclass(frozen=True, eq=False)
class Components:
    """On them, the training lines have mean 0 and a mean squared length of 1."""

    axes: np.ndarray  # components x features, float32: take a marker kernel's features to a line's scores
    codes: np.ndarray  # training lines x components, int8: their scores, in steps
    steps: np.ndarray  # components, float32

    @classmethod
    def of(cls, basis: Eigenbasis, loadings: np.ndarray) -> Components:
        """From a marker kernel's basis, and its `loadings` (rank x features)."""
        shares = basis.values[::-1].cumsum() / basis.values.sum()
        count = min(max(int(shares.searchsorted(_SHARE)) + 1, _LEAST_COMPONENTS), MOST_COMPONENTS, len(basis.vectors))
        sizes, unit = np.sqrt(basis.values[-count:, None], dtype=np.float32), np.float32(shares[count - 1] ** -0.5)
        scores = basis.vectors[-count:] * (sizes * unit) / basis.roots
        steps = np.abs(scores).max(axis=1) / np.float32(127)
        return cls(loadings[-count:] * (unit / sizes), np.rint(scores.T / steps).astype(np.int8, order="C"), steps)

    def scores(self, lines: slice = slice(None)) -> np.ndarray:
        """Of these training lines: lines x components."""
        return self.codes[lines] * self.steps

    def covariance(self, roots: np.ndarray) -> PackedCovariance:
        """Among the training lines, with each row and column times its root weight."""
        scores = self.scores()
        return PackedCovariance(
            lambda rows, columns: exponentials(closeness(scores[rows], scores[columns])),
            np.float32(LINEAR_WEIGHT**0.5) * scores,
            roots,
        )


def closeness(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Our lines x theirs, from their scores: minus the squared distance, over its mean."""
    result = ours @ theirs.T.astype(ours.dtype, copy=False)
    result -= np.einsum("ij,ij->i", ours, ours)[:, None] / 2
    result -= np.einsum("ij,ij->i", theirs, theirs) / 2
    return result
