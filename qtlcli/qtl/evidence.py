"""One standard of evidence for every locus, whichever method listed it."""

import numpy as np

from qtlcli.lazy import lazy
from qtlcli.learn.gblup import reml
from qtlcli.learn.training import Training
from qtlcli.qtl.genome import Genome, Locus, lod, unit_length
from qtlcli.qtl.peaks import support_interval, threshold
from qtlcli.qtl.stability import resampled_picks

_EQUIVALENT_R2 = 0.95
_MOST_EQUIVALENTS = 50
COLUMNS = (
    *("marker", "chromosome", "position", "position_low", "position_high", "statistic", "effect"),
    *("increasing_allele", "variance_explained", "p_genomewide", "stability", "equivalent_markers"),
)


class Evidence:
    """Regression of the trait on markers. Among relatives, both are first freed of kinship by a mixed model."""

    def __init__(self, training: Training, genome: Genome) -> None:
        self.genome, self.alpha = genome, genome.settings.loci.alpha
        self.values = training.values - training.values.mean()
        self.x, y = genome.x, self.values
        if genome.is_structured:
            spectrum = genome.lines.additive
            genetic, noise = reml(spectrum.rotate(y), spectrum.values)
            half = spectrum.vectors * ((1 + genetic / noise * spectrum.values[:, None]) ** -0.25).astype(np.float32)
            whitening = half.T @ half
            self.x, y = genome.x @ whitening, whitening @ y
        self.scale, self.y = float(np.linalg.norm(y)), unit_length(y)
        self.squares = np.einsum("ij,ij->i", self.x, self.x)

    @lazy
    def null(self) -> np.ndarray:
        """Each permutation's highest LOD."""
        permuted = self.y[self.genome.permutations].T
        best = np.zeros(permuted.shape[1])
        for block in self.genome.lines.panel.blocks(permuted.shape[1]):
            rows = slice(block[0], block[-1] + 1)
            best = np.maximum(best, ((self.x[rows] @ permuted) ** 2 / self.squares[rows, None]).max(axis=0))
        return lod(best, len(self.y))

    @lazy
    def picks(self) -> np.ndarray:
        return resampled_picks(self.x, self.y, threshold(self.null, self.alpha), self.genome.random(6))

    def _given(self, others: list[int], markers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each marker's LOD and slope, with the `others` in the model."""
        basis = np.linalg.qr(self.x[others].T.astype(float))[0]
        x, residual = self.x[markers].astype(float), self.y - basis @ (self.y @ basis)
        squares = self.squares[markers] - ((x @ basis) ** 2).sum(axis=1)
        squares[squares < 1e-4 * self.squares[markers]] = np.inf
        slope = x @ residual / squares
        return lod(
            slope * (x @ residual) / max(residual @ residual, 1e-12), len(self.y) - len(others)
        ), slope * self.scale

    def describe(self, loci: list[Locus]) -> list[tuple]:
        """One row of COLUMNS a locus."""
        supported: list[int] = []
        p_values = []
        for locus in loci:
            # Only supported loci are held fixed: chance picks would shrink the residual, and flatter the rest.
            statistic = self._given(supported, np.array([locus.marker]))[0][0]
            p_values.append((1 + np.count_nonzero(self.null >= statistic)) / (1 + len(self.null)))
            if p_values[-1] < self.alpha:
                supported.append(locus.marker)
        return [self._row(locus, p, [m for m in supported if m != locus.marker]) for locus, p in zip(loci, p_values)]

    def _row(self, locus: Locus, p: float, others: list[int]) -> tuple:
        genome, marker = self.genome, locus.marker
        region = np.union1d(genome.near(marker, reach=3), [marker])
        curve, slopes = self._given(others, region)
        own = int(np.searchsorted(region, marker))
        interval = locus.interval or (np.nan, np.nan)
        if locus.interval is None and p < self.alpha and genome.map.chromosome[marker]:
            interval = support_interval(genome.map.position[region], curve, own)
        counts_minor = not genome.lines.panel.flip[genome.order[marker]]
        alleles = genome.lines.cohort.genotypes.allele_names(genome.source[marker])
        alike = np.flatnonzero(genome.r_squared(marker) >= _EQUIVALENT_R2)
        twins = sorted(set(alike.tolist()) - {marker}, key=lambda twin: (abs(twin - marker), twin))[:_MOST_EQUIVALENTS]
        return (
            genome.map.markers[marker],
            genome.map.chromosome[marker],
            genome.map.position[marker] if locus.position is None else locus.position,
            *interval,
            locus.statistic,
            abs(slopes[own]) / 2,
            alleles[int((slopes[own] > 0) == counts_minor)] if slopes[own] else "",
            (slopes[own] * genome.lengths[marker]) ** 2 * self._unshared(others, marker) / (self.values @ self.values),
            p,
            np.isin(self.picks, genome.near(marker)).any(axis=1).mean(),
            ";".join(genome.map.markers[twin] for twin in sorted(twins)),
        )

    def _unshared(self, others: list[int], marker: int) -> float:
        """The share of the marker's variance that the other loci do not carry."""
        x = self.genome.x
        basis = np.linalg.qr(x[others].T.astype(float))[0]
        return max(0.0, float(1 - ((x[marker] @ basis) ** 2).sum() / self.genome.lengths[marker] ** 2))
