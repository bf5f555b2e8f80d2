"""The kinship matrices of one set of training lines, and new lines beside them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qtlcli.lazy import lazy
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.gram import cross_products, gram_matrix
from qtlcli.markers.kinship import Kinship
from qtlcli.runs import as_slice

Shortcut = Callable[[], np.ndarray | None]  # gives inner products that are known already, if they are


class Relationships:
    """Each is computed on first use, and shared by all traits and models."""

    def __init__(self, dosages: Dosages, shortcut: Shortcut | None = None, weights: np.ndarray | None = None) -> None:
        self._dosages, self._shortcut, self._weights = dosages, shortcut, weights

    def weighted(self, weights: np.ndarray | None) -> "Relationships":
        """For lines with these relative residual precisions, on the same inner products."""
        return self if weights is None else Relationships(self._dosages, lambda: self.gram, weights)

    @lazy
    def gram(self) -> np.ndarray:
        """Lines x lines: inner products of the centred dosages."""
        known = self._shortcut() if self._shortcut else None
        return gram_matrix(self._dosages) if known is None else known

    @lazy
    def additive(self) -> Kinship:
        return Kinship.of(self.gram, "additive", self._weights)

    @lazy
    def radial(self) -> Kinship:
        return replace(Kinship.of(self.gram, "radial", self._weights), marker_scale=self._dosages.scale)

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
        self.may_be_training, self._scaled = may_be_training, dict[int, NewLines]()
        self.tested, self._extended = tested, dict[tuple[int, bool], tuple[np.ndarray, np.ndarray]]()
        self.dosages, self._training, self._shortcut, self._precision = dosages, training, shortcut, precision

    def kinship(self, kinship: Kinship, *, additive: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Their kinship with the training lines (new x directions) and with themselves, or its `additive` part."""
        additive &= kinship.kernel != "additive"
        if (key := (id(kinship.basis.vectors), additive)) not in self._extended:
            own = self._as_in(kinship)
            self._extended[key] = (kinship.extend_additive if additive else kinship.extend)(own.products, own.norms)
        return self._extended[key]

    def is_training(self, kinship: Kinship) -> np.ndarray:
        """Whether each has a training line's genotypes, give or take a few calls."""
        own = self._as_in(kinship)
        return (own.norms[:, None] + kinship.norms - 2 * own.products).min(axis=1) < 0.1 * kinship.norms.mean()

    def _as_in(self, kinship: Kinship) -> "NewLines":
        """With the markers scaled as that kinship has them."""
        if (scale := kinship.marker_scale) is None or not self._training:
            return self
        scaled = NewLines(self.dosages.scaled(scale), self._training.scaled(scale), precision=self._precision)
        return self._scaled.setdefault(id(scale), scaled)

    @lazy
    def products(self) -> np.ndarray:
        """New x training: inner products of the centred dosages."""
        if self._shortcut and (known := self._shortcut()) is not None:
            return known.astype(float)
        assert self._training is not None
        return cross_products(self.dosages, self._training, self._precision)

    @lazy
    def norms(self) -> np.ndarray:
        """Each new line's inner product with itself."""
        blocks = map(self.dosages.centred, self.dosages.blocks())
        return np.sum([np.einsum("ij,ij->j", x, x, dtype=float) for x in blocks], axis=0)
