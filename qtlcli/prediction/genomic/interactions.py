"""What the radial kernel adds to a model of very many lines, which is sampled with the additive kernel alone."""

from dataclasses import dataclass

import numpy as np

from qtlcli.kernels.lapack import cholesky
from qtlcli.markers.components import Components, closeness
from qtlcli.markers.kinship import Kinship
from qtlcli.markers.line_kernel import COPY, LINEAR_WEIGHT, exponentials
from qtlcli.mixed.directions import Whitening
from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.mixed.kinship_model import reml
from qtlcli.runs import slices

_RATIOS = 12 / 3.0 ** np.array([range(5), range(4, 9)])  # of the residual variance to the radial kernel's
_FOLDS, _ENOUGH = 8, 2000  # and the lines to hold out
_CLEAR = 3.0  # chi-squared
_CELLS = 1 << 18


@dataclass(frozen=True)
class Interactions:
    """A change to each line's predicted value, on the model's scale."""

    components: Components
    coefficients: np.ndarray  # training lines, float32: of the kernel's exponentials
    slopes: np.ndarray  # components, float32
    gain: float  # in mean squared error, on lines that were held out

    def of_lines(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a marker kernel's `features`: each line's change, and how many training lines have its genotypes."""
        scores = features @ self.components.axes.T
        change, copies = scores @ self.slopes, np.zeros(len(scores), int)
        for lines in slices(len(self.coefficients), max(_CELLS // max(len(scores), 1), 1)):
            own = closeness(scores, self.components.scores(lines))
            copies += np.count_nonzero(own > -COPY / 2, axis=1)
            change += exponentials(own) @ self.coefficients[lines]
        return change, copies


def fit_interactions(
    trait: np.ndarray,
    kinship: Kinship,
    fixed: np.ndarray,
    group_folds: np.ndarray | None,
    seen: np.ndarray | bool = True,
) -> Interactions | None:
    """The difference between BLUP with the radial kernel and with the additive one; None if it is no clear gain.

    `trait` (lines) has mean 0, with the orthonormal `fixed` regressed out. Where it was not `seen`, it holds draws.
    Lines that are held out of both choose the radial kernel's variance, and how much of the difference to keep.
    """
    if not (components := kinship.components):
        return None
    covariance, roots, unseen = kinship.radial_covariance, kinship.basis.roots, ~np.broadcast_to(seen, len(trait))
    additive = _Additive(trait, kinship.basis, fixed, len(components.axes))
    held = [(out, *additive.without(out | unseen)) for out in _held_out(unseen, group_folds)]
    error = np.concatenate([(left - plain)[out] for out, plain, left in held])
    for ratios in _RATIOS:  # the small ones take many steps, and are seldom needed
        change = np.concatenate(
            [
                (covariance.times(covariance.solve(left, ratios, out | unseen)) - plain).T[out]
                for out, plain, left in held
            ]
        )
        shares = (error @ change / ((change**2).sum(axis=0) + 1e-30)).clip(0, 1)
        gains = (error[:, None] ** 2 - (error[:, None] - shares * change) ** 2).mean(axis=0)
        if gains[best := int(gains.argmax())] <= _CLEAR * np.mean(error**2) / len(error):
            return None
        if best < len(ratios) - 1:
            break
    plain, left = additive.without(unseen)
    duals, scores = covariance.solve(left, ratios[[best]], unseen)[0] * roots, components.scores()
    weighted = scores * roots[:, None]
    slopes = LINEAR_WEIGHT * duals @ scores - plain @ weighted / np.einsum("ij,ij->j", weighted, weighted)
    coefficients, slopes = ((shares[best] * own).astype(np.float32) for own in (duals, slopes))
    return Interactions(components, coefficients, slopes, float(gains[best]))


def _held_out(unseen: np.ndarray, group_folds: np.ndarray | None) -> list[np.ndarray]:
    """As many folds as hold enough lines."""
    folds = np.random.default_rng(0).permutation(len(unseen)) % _FOLDS if group_folds is None else group_folds
    names, sizes = np.unique(folds[~unseen], return_counts=True)
    return [(folds == name) & ~unseen for name in names[: sizes.cumsum().searchsorted(_ENOUGH) + 1]]


class _Additive:
    """BLUP with the additive kernel, in two parts: along the `leading` so many directions, and along the others."""

    def __init__(self, trait: np.ndarray, basis: Eigenbasis, fixed: np.ndarray, leading: int) -> None:
        model, self._y, self._vectors = reml(trait, basis, fixed), basis.weighted(trait).astype("f4"), basis.vectors
        self._penalty = 1e-5 + model.residual / model.genetic / basis.values[-len(basis.vectors) :].astype("f4")
        self._split = len(basis.vectors) - leading

    def without(self, out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For all lines, from those that are not `out`: the first part, and the trait less the second."""
        vectors, split = self._vectors, self._split
        along = vectors @ (self._y * ~out)
        if out.any():
            equations = -((theirs := vectors[:, out]) @ theirs.T)
            equations.flat[:: len(vectors) + 1] += 1 + self._penalty
            along = Whitening(cholesky(equations)).solve(along[None])[0]
        else:
            along /= 1 + self._penalty
        return along[split:] @ vectors[split:], self._y - along[:split] @ vectors[:split]
