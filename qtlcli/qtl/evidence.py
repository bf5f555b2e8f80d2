"""One standard of evidence for every locus, whichever method listed it."""

from dataclasses import dataclass

import numpy as np

from qtlcli.qtl.finding import Locus
from qtlcli.qtl.intervals import locus_interval
from qtlcli.qtl.model import TraitModel
from qtlcli.qtl.significance import Significance
from qtlcli.qtl.stability import Stability
from qtlcli.qtl.stepwise import without
from qtlcli.runs import as_slice

_EQUIVALENT_R2 = 0.95
_MOST_EQUIVALENTS = 50
_LEAST_CLASS = 5  # lines of each genotype, for dominance to be estimated outside an F2


@dataclass(frozen=True)
class LocusEvidence:
    """The columns of qtl.csv."""

    marker: str
    chromosome: str
    position: float
    position_low: float
    position_high: float
    statistic: float
    effect: float
    increasing_allele: str
    variance_explained: float
    p_genomewide: float
    stability: float
    equivalent_markers: str
    lod: float
    se: float
    dominance: float
    p: float


class Evidence:
    """Tests are on the scale that `significance` has. Effects are from the trait as it was `measured`."""

    def __init__(self, significance: Significance, measured: TraitModel, stability: Stability) -> None:
        self.significance, self.measured, self.stability = significance, measured, stability
        self.model, self.background, self.grid = significance.model, measured.background, measured.grid

    def in_turn(self, loci: list[Locus]) -> list[LocusEvidence]:
        """Each locus is tested given the significant ones before it."""
        significant: list[int] = []
        given = []
        for locus in loci:
            # Only significant loci are held fixed: chance picks would shrink the residual, and flatter the rest.
            given.append(list(significant))
            if self._p_genomewide(locus.place, significant) < self.significance.alpha:
                significant.append(locus.place)
        return [self._row(locus, held, without(significant, locus.place)) for locus, held in zip(loci, given)]

    def jointly(self, loci: list[Locus], significant: list[int]) -> list[LocusEvidence]:
        """Each locus is tested given all the other `significant` ones."""
        return [self._row(locus, *[without(significant, locus.place)] * 2) for locus in loci]

    def _p_genomewide(self, place: int, given: list[int]) -> float:
        return self.significance.p(place, given) if self.background.testable[place] else 1.0

    def _row(self, locus: Locus, given: list[int], others: list[int]) -> LocusEvidence:
        grid, place, p = self.grid, locus.place, self._p_genomewide(locus.place, given)
        model, interval = self.significance.deciding(place, given), locus.interval or (np.nan, np.nan)
        if locus.interval is None and p < self.significance.alpha and grid.places.chromosome[place]:
            interval = locus_interval(model, place, others)
        effect, se, dominance, explained = self._effects(
            model if self.measured is self.model else self.measured, place, others
        )
        return LocusEvidence(
            grid.genotypes.markers[grid.source[place]],
            str(grid.places.chromosome[place]),
            grid.places.position[place],
            *interval,
            locus.statistic,
            abs(effect),
            grid.alleles(place)[int(effect > 0)] if effect else "",
            explained,
            p,
            self.stability.of(place),
            ";".join(grid.places.markers[twin] for twin in self._equivalents(place)),
            model.lod(place, given),
            se,
            dominance,
            model.p(place, given),
        )

    def _effects(self, model: TraitModel, place: int, others: list[int]) -> tuple[float, float, float, float]:
        """The additive effect, its standard error, dominance, and the share of variance that the locus explains."""
        background, segment = model.background, self.grid.segment_of(place)
        profile, rotation = model.profile(place, others), background.block_of(place).rotation
        inflation, terms = profile.inflation[place - profile.span.start], segment.shares(range(place, place + 1))[:, 0]
        effects, errors = profile.fit.added(rotation.rotate(terms))
        slope, error, dominance = effects[0], errors[0], effects[1] if segment.dominance else np.nan
        if len(terms) > 1 and not segment.dominance:  # X, where one slope stands for all the groups
            (slope,), (error,) = profile.fit.added(rotation.rotate(terms[:1]))
        elif (heterozygous := self._heterozygous(place)) is not None:
            dominance = profile.fit.added(rotation.rotate(np.vstack([terms, heterozygous])))[0][1]
        unit = model.sd / inflation
        return (
            unit * slope / 2,
            unit * error * np.sqrt(inflation) / 2,
            unit * dominance,
            model.variance_explained(place, others),
        )

    def _heterozygous(self, place: int) -> np.ndarray | None:
        """Outside a cross, which lines are, if the marker has all three genotypes of a diploid."""
        if self.grid.cross or self.grid.genotypes.ploidy != 2:
            return None
        classes = self.grid.likeliest(place)
        return classes == 1 if np.bincount(classes, minlength=3).min() >= _LEAST_CLASS else None

    def _equivalents(self, place: int) -> list[int]:
        grid, span = self.grid, self.grid.chromosome_of(place)
        own = int(grid.place_of[grid.source[place]])
        alike = span.start + np.flatnonzero((grid.r_squared(own) >= _EQUIVALENT_R2) & grid.is_marker[as_slice(span)])
        return sorted(sorted(without(alike.tolist(), own), key=lambda twin: abs(twin - own))[:_MOST_EQUIVALENTS])
