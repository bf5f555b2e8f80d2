"""The usable markers in genome order, as every way of finding loci sees them."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import FULL
from qtlcli.lazy import lazy
from qtlcli.learn.panel import span
from qtlcli.learn.training import Lines

NEAR_CM = 10.0
NEAR_R2 = 0.5  # what 'near' means without a cM map


class Genome:
    def __init__(self, lines: Lines) -> None:
        self.lines, self.settings, self.order = lines, lines.settings, lines.genome_order
        genotypes = lines.cohort.genotypes
        self.source = lines.panel.source[self.order]
        names = [genotypes.markers[row] for row in self.source]
        nowhere = GeneticMap(names, np.full(len(names), ""), np.full(len(names), np.nan), "")
        self.map = genotypes.map.take(self.source) if genotypes.map else nowhere
        self.chromosome = np.unique(self.map.chromosome, return_inverse=True)[1]

    @lazy
    def x(self) -> np.ndarray:
        """Centred dosages, markers x lines."""
        out = np.empty((len(self.order), len(self.lines.rows)), np.float32)
        for block in self.lines.panel.blocks(self.lines.calls.shape[1]):
            out[span(block)] = self.lines.panel.centred(self.lines.calls, self.order[block], self.lines.rows)
        return out

    @lazy
    def lengths(self) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->i", self.x, self.x))

    @lazy
    def permutations(self) -> np.ndarray:
        """Permutations x lines, drawn up front."""
        order = np.tile(np.arange(len(self.lines.rows), dtype=np.int32), (self.settings.loci.permutations, 1))
        return self.random(4).permuted(order, axis=1)

    @lazy
    def is_structured(self) -> bool:
        """Whether markers on different chromosomes are correlated, as they are among families or subpopulations."""
        sample = np.unique(np.linspace(0, len(self.order) - 1, 400).astype(int))
        unit = self.unit_rows(sample)
        apart = self.chromosome[sample, None] != self.chromosome[sample]
        if (self.map.unit == "cM" and not apart.any()) or len(sample) < 20:
            return False
        squares = (unit @ unit.T)[apart if apart.any() else ~np.eye(len(sample), dtype=bool)] ** 2
        return bool(np.median(squares) * len(self.lines.rows) > 1.75 * 0.455)  # the median of chi-squared is 0.455

    @lazy
    def needs_kinship(self) -> bool:
        """Only in one biparental family are all lines equally related. Structure too mild to see still makes loci."""
        panel = self.lines.panel
        return self.is_structured or not (panel.is_cross or (panel.mean > 0.35 * FULL).mean() > 0.85)

    def unit_rows(self, markers: np.ndarray) -> np.ndarray:
        """A few markers' centred dosages, of length 1, without the cost of `x`."""
        rows = self.lines.panel.centred(self.lines.calls, self.order[markers], self.lines.rows)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng((*self.lines.seed, purpose))

    def r_squared(self, marker: int, others: np.ndarray | slice = slice(None)) -> np.ndarray:
        return (self.x[others] @ self.x[marker] / (self.lengths[others] * self.lengths[marker])) ** 2

    def near(self, marker: int, reach: float = 1.0) -> np.ndarray:
        """The markers that stand for the same locus: within 10 cM or, without such a map, strongly correlated."""
        same = np.flatnonzero(self.chromosome == self.chromosome[marker])
        if self.map.unit == "cM" and self.map.chromosome[marker]:
            return same[np.abs(self.map.position[same] - self.map.position[marker]) <= NEAR_CM * reach]
        return same[self.r_squared(marker, slice(same[0], same[-1] + 1)) >= NEAR_R2 / reach]


@dataclass(frozen=True)
class Locus:
    marker: int  # in genome order
    statistic: float
    position: float | None = None  # where that is not the marker's own
    interval: tuple[float, float] | None = None  # where the method has its own


@dataclass(frozen=True)
class Finding:
    """What one method found for one trait."""

    loci: list[Locus]
    statistic: np.ndarray  # at each marker, or at each place of `grid`
    threshold: float = np.nan
    grid: GeneticMap | None = None
    caution: str = ""


def lod(share: np.ndarray, lines: np.ndarray | float) -> np.ndarray:
    """n/2 log10(RSS0 / RSS1), from the share of RSS0 that is explained."""
    return -0.5 * lines * np.log10(1 - np.clip(share, 0, 1 - 1e-7, dtype=float))


def unit_length(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean()
    return (centred / np.linalg.norm(centred)).astype(np.float32)
