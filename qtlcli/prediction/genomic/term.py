"""The part of a breeding value that is predicted from relatives."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.markers.dosages import Dosages
from qtlcli.markers.gram import gram_matrix
from qtlcli.markers.kinship import Kernel, Kinship
from qtlcli.markers.marker_kernel import MarkerKernel
from qtlcli.markers.relationships import NewLines, Relationships
from qtlcli.mixed.directions import Directions, Whitening


@dataclass(frozen=True)
class KinshipTerm:
    """Row 0 of the draws is their posterior mean.

    The directions are as large as lines x lines, so a model file leaves them out where `ratio` gives them again.
    """

    kernel: Kernel
    variance: float
    coefficients: np.ndarray  # draws x features, float32
    ratio: float | None  # of the residual variance to that one; None where other traits' records count too
    directions: Directions | None = None
    learned: np.ndarray | None = None  # directions: how much of its variance the training lines remove
    confirmed: float = 0.0  # the share of its non-additive part that replicates show to be no noise

    @classmethod
    def of(cls, kinship: Kinship, variance: float, duals: np.ndarray, ratio: float) -> KinshipTerm:
        """From its `duals` (draws x directions) in the kinship's basis. An approximate one is then refined."""
        basis = kinship.basis
        least = 0 if isinstance(kinship.kernel, MarkerKernel) else basis.least_ratio
        term = cls(kinship.kernel, variance, duals, max(ratio, least))
        if basis.matrix is None:
            coefficients = duals[:, -len(basis.vectors) :].astype(np.float32) @ kinship.loadings.matrix
            return replace(term._along(kinship), coefficients=coefficients)
        term = term._whitened(basis.matrix)
        assert isinstance(term.directions, Whitening)
        return replace(term, coefficients=term.directions.solve(basis.to_lines(duals * (basis.values + term.ratio))))

    @classmethod
    def among_traits(cls, kinship: Kinship, variance: float, duals: np.ndarray, learned: np.ndarray) -> KinshipTerm:
        """Of a trait that has `learned` (directions) from the records of others too. The basis is exact."""
        return replace(cls.of(kinship, variance, duals, 1), ratio=None, learned=learned[-len(kinship.basis.vectors) :])

    def _along(self, kinship: Kinship) -> KinshipTerm:
        values = kinship.basis.values[-len(kinship.basis.vectors) :]
        return replace(self, directions=kinship.loadings, learned=self.variance / (values + self.ratio))

    def _whitened(self, matrix: np.ndarray) -> KinshipTerm:
        assert self.ratio is not None
        return replace(self, directions=Whitening.of(matrix, self.ratio), learned=np.full(len(matrix), self.variance))

    def without_directions(self) -> KinshipTerm:
        """If they can be had again."""
        return self if self.ratio is None else replace(self, directions=None, learned=None)

    def with_directions(self, training: Dosages, relationships: Relationships) -> KinshipTerm:
        """Ready to predict. `relationships` are of the `training` lines."""
        if self.directions:
            return self
        if isinstance(kernel := self.kernel, MarkerKernel):
            return self._along(Kinship(kernel, *kernel.decompose(training)))
        gram = relationships.gram if kernel.marker_scale is None else gram_matrix(training.scaled(kernel.marker_scale))
        return self._whitened(kernel.matrix(gram))

    @property
    def rest(self) -> float:
        """The variance of its non-additive part."""
        return max(self.variance * (1 - self.kernel.additive_slope * self.kernel.mean_norm), 0)

    def confirmed_by(self, shortfall: float) -> KinshipTerm:
        """Where the records' error variance is known, and passes the model's residual variance by `shortfall`."""
        return replace(self, confirmed=float(np.clip(1 - shortfall / max(self.rest, 1e-9), 0, 1)))

    def moments(self, new: NewLines, *, additive: bool) -> tuple[np.ndarray, np.ndarray]:
        """Lines x draws: its mean for each, or its `additive` part's. And its variance about those."""
        assert self.directions
        (features, own), directions = new.features(self.kernel, additive=additive), self.directions
        additive &= self.kernel.kind != "additive"
        squares = new.once(directions, additive, lambda: directions.project(features) ** 2)
        return features @ self.coefficients.T, np.maximum(self.variance * own - squares @ self.learned, 0)

    def effects(self, training: Dosages, draws: int | None) -> np.ndarray:
        """Draws x markers: the marker effects that its additive part amounts to."""
        coefficients, blocks = self.coefficients[:draws], training.blocks(self.coefficients.shape[1])
        return np.hstack([coefficients @ self.kernel.by_marker(training, block).T for block in blocks])
