"""Significance in connected families, where neither kind of kinship will do alone.

Families have few recombinations. Kinship from all markers takes up whole arms of chromosomes, and with them loci of
LOD 50. Kinship from the other chromosomes makes a locus of any arm whose polygenes lean one way. So the first decides
whether a trait has loci at all. If so, the second adds large ones, for as long as the first finds that few of
them can be false.
"""

import numpy as np
from scipy.special import gammainc

from qtlcli.qtl.model import TraitModel
from qtlcli.qtl.significance import NullDistribution, Significance
from qtlcli.qtl.stepwise import chromosome_peaks, significant_loci, without

_LARGE = 0.02  # share of the trait's variance
_NOMINAL = 0.01  # the pointwise p that a large locus must keep on its own, with kinship from all markers
_MAJOR, _MAJOR_LOD = 0.035, 50.0  # share and LOD of one that need not


def _expected(p: np.ndarray) -> np.ndarray:
    """By chance, the number of peaks above a height is Poisson, with a mean that its genome-wide `p` gives."""
    return -np.log1p(-p.clip(max=0.999))


def _has_loci(strict: Significance) -> bool:
    """Whether polygenes alone are refuted: by the highest peak, or by two or three that are too high together."""
    p = np.array([strict.first.p(strength) for strength, _ in chromosome_peaks(strict.model, [])[:3]])
    together = gammainc(np.arange(1, len(p) + 1), _expected(p))
    return bool(p[0] < strict.alpha or together.min() < strict.alpha / 4)


class FamilySignificance(Significance):
    def __init__(self, model: TraitModel, strict: Significance) -> None:
        """The `model` leaves each chromosome out. The `strict` one has all markers, and lends its permutations."""
        self.model, self.strict, self.first, self.alpha, self.second = model, strict, strict.first, strict.alpha, None
        self.has_loci = _has_loci(strict)
        self._admitted: list[int] | None = None

    def loci(self, known: list[int]) -> list[int]:
        """The significant ones, from those that the strict model has."""
        if not self.has_loci:
            return known
        found = significant_loci(self, known)
        self._admitted = self._credible(found)
        return found if self._admitted == found else significant_loci(self, self._admitted)

    def _credible(self, found: list[int]) -> list[int]:
        """Those that pass Benjamini and Hochberg's rule in the strict model, the largest, and any major ones."""
        p = np.array([self.strict.p(place, without(found, place)) for place in found])
        passing = np.sort(p)[_expected(np.sort(p)) <= self.alpha * np.arange(1, len(p) + 1)]
        return [
            place
            for place, own in zip(found, p)
            if own <= passing.max(initial=0) or place == found[0] or self._major(place, without(found, place))
        ]

    def regions(self, loci: list[int]) -> list[int]:
        """Given the loci, the chromosomes' peaks that pass the threshold but are no more than polygenes could give."""
        high = [place for strength, place in chromosome_peaks(self.model, loci) if strength > self.first.threshold]
        apart = [place for place in high if not np.isin(loci, self.model.grid.near(place)).any()]
        return [own for own in apart if self.model.background.stands_apart(own, loci) and self.margin(own, loci) <= 0]

    def null(self, place: int, others: list[int]) -> NullDistribution:
        return self.strict.null(place, others)

    def deciding(self, place: int, others: list[int]) -> TraitModel:
        large = self._large(place, others) and super().margin(place, others) > 0
        return self.model if large else self.strict.model

    def margin(self, place: int, others: list[int]) -> float:
        strict = self.strict.margin(place, others)
        return max(strict, super().margin(place, others)) if self._large(place, others) else strict

    def p(self, place: int, others: list[int]) -> float:
        strict = self.strict.p(place, others)
        return min(strict, super().p(place, others)) if self._large(place, others) else strict

    def _large(self, place: int, others: list[int]) -> bool:
        if not self.has_loci:
            return False
        if self._admitted is not None and not np.isin(self._admitted, self.model.grid.near(place)).any():
            return False
        if self.strict.model.strength(place, []) > -np.log10(_NOMINAL):
            return self.model.variance_explained(place, others) >= _LARGE
        return self._major(place, others)

    def _major(self, place: int, others: list[int]) -> bool:
        return self.model.lod(place, others) >= _MAJOR_LOD and self.model.variance_explained(place, others) >= _MAJOR
