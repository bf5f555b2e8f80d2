"""The kinship matrices of one set of training lines, and new lines beside them."""

from collections.abc import Callable, Hashable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from qtlcli.kernels.lapack import LARGEST_EIGENPROBLEM
from qtlcli.lazy import lazy
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.gram import cross_products, gram_matrix
from qtlcli.markers.kinship import LINES_A_DIRECTION, Kernel, Kinship, decomposition
from qtlcli.markers.line_kernel import COPY, Kind, LineKernel
from qtlcli.markers.marker_kernel import MarkerKernel
from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.runs import as_slice

Shortcut = Callable[[], np.ndarray | None]  # gives inner products that are known already, if they are
_MOST_UNEVEN = 1.5


class Relationships:
    """Each is computed on first use, and shared by all traits and models."""

    def __init__(
        self,
        dosages: Dosages,
        shortcut: Shortcut | None = None,
        weights: np.ndarray | None = None,
        *,
        radial_lines: float = np.inf,
        exact: bool = False,
        joint: bool = False,
    ) -> None:
        self._dosages, self._shortcut, self._weights = dosages, shortcut, weights
        self._radial_lines, self._exact, self._by_lines = radial_lines, exact, radial_lines if joint else 0

    def exactly(self) -> Relationships:
        """With no approximate basis, on the same inner products."""
        if all(self._way(kind) != "leading" for kind in LINES_A_DIRECTION):
            return self
        return self._alike(self._weights, exact=True)

    def weighted(self, weights: np.ndarray | None) -> Relationships:
        """For lines with these relative residual precisions, on the same inner products."""
        return self if weights is None else self._alike(weights, exact=False)

    def _alike(self, weights: np.ndarray | None, *, exact: bool) -> Relationships:
        return Relationships(self._dosages, lambda: self.gram, weights, radial_lines=self._radial_lines, exact=exact)

    @lazy
    def gram(self) -> np.ndarray:
        """Lines x lines: inner products of the centred dosages."""
        known = self._shortcut() if self._shortcut else None
        return gram_matrix(self._dosages) if known is None else known

    @lazy
    def additive(self) -> Kinship:
        return self._kinship("additive")

    @lazy
    def radial(self) -> Kinship:
        return self._kinship("radial")

    def _way(self, kind: Kind) -> str:
        return decomposition(kind, self._dosages.lines, len(self._dosages.imputer), self._by_lines, self._exact)

    def _kinship(self, kind: Kind) -> Kinship:
        dosages, weights = self._dosages, self._weights
        if (way := self._way(kind)) == "markers":
            by_marker = MarkerKernel.of(dosages, weights)
            is_for_radial = kind == "radial" and dosages.lines <= self._radial_lines
            return Kinship(by_marker, *by_marker.decompose(dosages), is_for_radial)
        kernel = LineKernel.of(self.gram, kind, weights, dosages.scale)
        matrix = kernel.matrix(self.gram)
        if way == "leading":
            basis = Eigenbasis.leading(matrix, LINES_A_DIRECTION[kind], weights)
            # The radial kernel is the sampler's, which weighs a marker's evidence alike along all the other directions.
            if kind == "additive" or basis.unevenness < _MOST_UNEVEN or len(matrix) > LARGEST_EIGENPROBLEM:
                return Kinship(kernel, basis)
        return Kinship(kernel, Eigenbasis.of(matrix, weights=weights))

    def loadings(self, count: int) -> np.ndarray:
        """Markers x `count`: the leading principal components, on which `project` places any line."""
        top = self.additive.basis.vectors[-count:]
        return np.concatenate([self._dosages.centred(block) @ top.T for block in self._dosages.blocks()])


def project(dosages: Dosages, loadings: np.ndarray) -> np.ndarray:
    """Lines x components."""
    parts = (dosages.centred(block).T.astype(float) @ loadings[as_slice(block)] for block in dosages.blocks())
    return sum(parts, np.zeros((dosages.lines, loadings.shape[1])))


class NewLines:
    """Lines to predict. All models of one training set share the comparison with it.

    In double precision, a line's prediction does not depend on which others come with it. Where some are training
    lines themselves, `tested` gives each one's place among those, or -1.
    """

    def __init__(
        self,
        dosages: Dosages,
        training: Dosages | None,
        shortcut: Shortcut | None = None,
        precision: type = np.float64,
        tested: np.ndarray | None = None,
        may_be_training: bool = False,
    ) -> None:
        self.dosages, self._training, self._shortcut, self._precision = dosages, training, shortcut, precision
        self.tested, self.may_be_training = tested, may_be_training
        self._known: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()

    def once[Value](self, owner: object, key: Hashable, compute: Callable[[], Value]) -> Value:
        """What `compute` gives for these lines, kept for as long as its `owner` lives."""
        known = self._known.setdefault(owner, {})
        if key not in known:
            known[key] = compute()
        return known[key]

    def features(self, kernel: Kernel, *, additive: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Lines x features, and their kinships with themselves; or only the `additive` part of both."""
        if isinstance(kernel, MarkerKernel):
            x = self.once(kernel, "features", lambda: kernel.features(self.dosages, self._precision).T)
            return x, self.once(kernel, "own", lambda: np.einsum("ij,ij->i", x, x, dtype=float))
        additive &= kernel.kind != "additive"
        return self.once(kernel, additive, lambda: kernel.features(*self._inner(kernel), additive=additive))

    def copies(self, kernel: LineKernel) -> np.ndarray:
        """How many training lines have each one's genotypes, give or take a few calls."""
        products, own = self._inner(kernel)
        reach = COPY * kernel.mean_norm - own[:, None]
        return self.once(kernel, "copies", lambda: np.count_nonzero(kernel.norms - 2 * products < reach, axis=1))

    def _inner(self, kernel: LineKernel) -> tuple[np.ndarray, np.ndarray]:
        """Their inner products with the training lines and with themselves, on markers scaled as in that kernel."""

        def compute() -> tuple[np.ndarray, np.ndarray]:
            ours, products = self.dosages.scaled(scale), self._shortcut() if self._shortcut and scale is None else None
            if products is None:
                assert self._training is not None
                products = cross_products(ours, self._training.scaled(scale), self._precision)
            norms = np.sum([np.einsum("ij,ij->j", x, x, dtype=float) for x in map(ours.centred, ours.blocks())], axis=0)
            return products, norms

        scale = kernel.marker_scale
        return self.once(NewLines if scale is None else kernel, "inner products", compute)
