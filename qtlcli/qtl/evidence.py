"""One standard of evidence for every locus, whichever method listed it."""

from dataclasses import dataclass

import numpy as np

from qtlcli.lazy import lazy
from qtlcli.mixed.fixed import orthonormal_basis, residuals
from qtlcli.qtl.finding import Locus
from qtlcli.qtl.lod import unit_length
from qtlcli.qtl.peaks import support_interval, threshold
from qtlcli.qtl.regression import Regression
from qtlcli.qtl.stability import resampled_picks

_EQUIVALENT_R2 = 0.95
_MOST_EQUIVALENTS = 50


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


class Evidence:
    def __init__(self, regression: Regression, *, alpha: float, random: np.random.Generator) -> None:
        self.regression, self.genome, self.alpha, self.random = regression, regression.genome, alpha, random

    @lazy
    def picks(self) -> np.ndarray:
        """Resamples x steps: the markers that forward selection adds."""
        terms, least = self.regression.terms, threshold(self.regression.null([]), self.alpha)
        rows = np.vstack(terms) if terms[1:] else terms[0]
        picks = resampled_picks(rows, unit_length(self.regression.y), least, self.random)
        return np.where(picks < 0, picks, picks % len(terms[0]))

    def describe(self, loci: list[Locus]) -> list[LocusEvidence]:
        """Each locus is tested given the significant ones before it."""
        significant: list[int] = []
        p_values = []
        for locus in loci:
            # Only significant loci are held fixed: chance picks would shrink the residual, and flatter the rest.
            statistic = self.regression.given(significant, np.array([locus.marker]))[0][0]
            null = self.regression.null(significant)
            p_values.append((1 + np.count_nonzero(null >= statistic)) / (1 + len(null)))
            if p_values[-1] < self.alpha:
                significant.append(locus.marker)
        return [self._row(locus, p, [m for m in significant if m != locus.marker]) for locus, p in zip(loci, p_values)]

    def _row(self, locus: Locus, p: float, others: list[int]) -> LocusEvidence:
        genome, marker = self.genome, locus.marker
        region = np.union1d(genome.near(marker, reach=3), [marker])
        flanks = np.clip([region[0] - 1, region[-1] + 1], 0, len(genome.order) - 1)
        region = np.union1d(region, flanks[genome.chromosome[flanks] == genome.chromosome[marker]])
        curve, slopes = self.regression.given(others, region)
        own = int(np.searchsorted(region, marker))
        interval = locus.interval or (np.nan, np.nan)
        if locus.interval is None and p < self.alpha and genome.map.chromosome[marker]:
            interval = support_interval(genome.map.position[region], curve, own)
        counts_minor = not genome.imputer.flip[genome.order[marker]]
        alleles = genome.genotypes.allele_names(genome.source[marker])
        alike = np.flatnonzero(genome.r_squared(marker) >= _EQUIVALENT_R2)
        twins = sorted(set(alike.tolist()) - {marker}, key=lambda twin: (abs(twin - marker), twin))[:_MOST_EQUIVALENTS]
        return LocusEvidence(
            genome.map.markers[marker],
            genome.map.chromosome[marker],
            genome.map.position[marker] if locus.position is None else locus.position,
            *interval,
            locus.statistic,
            abs(slopes[own]) / 2,
            alleles[int((slopes[own] > 0) == counts_minor)] if slopes[own] else "",
            self._variance_explained(slopes[own], marker, others),
            p,
            np.isin(self.picks, genome.near(marker)).any(axis=1).mean(),
            ";".join(genome.map.markers[twin] for twin in sorted(twins)),
        )

    def _variance_explained(self, slope: float, marker: int, others: list[int]) -> float:
        """By the part of the marker that the covariates and the other loci do not carry."""
        basis = orthonormal_basis(np.column_stack([self.regression.fixed, self.genome.x[others].T]))
        return min(1.0, float(slope**2 * residuals(self.genome.x[marker], basis).var() / self.regression.values.var()))
