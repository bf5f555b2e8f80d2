"""Significance in connected families, where neither kind of kinship will do alone.

Families have few recombinations. Kinship from all markers takes up whole arms of chromosomes, and with them loci of
LOD 50. Kinship from the other chromosomes makes a locus of any arm whose polygenes lean one way. So the first decides
whether a trait has loci at all. If so, the second adds those that are large, and that the first does not explain away.
"""

import numpy as np
from scipy.special import gammainc

from qtlcli.qtl.model import TraitModel
from qtlcli.qtl.significance import NullDistribution, Significance
from qtlcli.qtl.stepwise import chromosome_peaks, significant_loci

_LARGE = 0.02  # share of the trait's variance
_NOMINAL = 0.01  # the pointwise p that a large locus must keep on its own, with kinship from all markers
_MAJOR, _MAJOR_LOD = 0.035, 50.0  # share and LOD of one that need not


def _has_loci(strict: Significance) -> bool:
    """Whether polygenes alone are refuted: by the highest peak, or by two or three that are too high together.

    By chance, the number of peaks above a height is Poisson, with a mean that the genome-wide p of that height gives.
    """
    p = np.array([strict.first.p(strength) for strength, _ in chromosome_peaks(strict.model, [])[:3]])
    together = gammainc(np.arange(1, len(p) + 1), -np.log1p(-p.clip(max=0.999)))
    return bool(p[0] < strict.alpha or together.min() < strict.alpha / 4)


class FamilySignificance(Significance):
    def __init__(self, model: TraitModel, strict: Significance) -> None:
        """The `model` leaves each chromosome out. The `strict` one has all markers, and lends its permutations."""
        self.model, self.strict, self.first, self.alpha, self.second = model, strict, strict.first, strict.alpha, None
        self.has_loci = _has_loci(strict)

    def loci(self, known: list[int]) -> list[int]:
        """The significant ones, from those that the strict model has."""
        return significant_loci(self, known) if self.has_loci else known

    def regions(self, loci: list[int]) -> list[int]:
        """Given the loci, the chromosomes' peaks that pass the threshold but are no more than polygenes could give."""
        high = [place for strength, place in chromosome_peaks(self.model, loci) if strength > self.first.threshold]
        apart = [place for place in high if not np.isin(loci, self.model.grid.near(place)).any()]
        return [place for place in apart if self.margin(place, loci) <= 0]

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
        if self.strict.model.strength(place, []) > -np.log10(_NOMINAL):
            return self.model.variance_explained(place, others) >= _LARGE
        return self.model.lod(place, others) >= _MAJOR_LOD and self.model.variance_explained(place, others) >= _MAJOR
