"""The places at which loci are sought, and each line's expected genotype there."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import FULL, MISSING, Genotypes
from qtlcli.lazy import lazy
from qtlcli.markers.gram import sum_of_products
from qtlcli.markers.parents import oriented
from qtlcli.runs import as_slice, chunks
from qtlcli.threads import spread

NEAR_CM = 10.0
NEAR_R2 = 0.5  # what 'near' means without a cM map
_SAMPLE = 1000  # markers from which the resolution is judged
_CELLS = 10_000_000


def rows_at_a_time(lines: int) -> int:
    """How many places or permutations to work on together: enough for fast products, in a bounded memory."""
    return min(max(_CELLS // lines, 100), 1000)


@dataclass(frozen=True)
class Segment:
    """A run of places that have the same model: the autosomes, X, or the unplaced markers."""

    span: range
    terms: np.ndarray  # terms x places x lines, from 0 to FULL, in bytes or float32. The first is the dosage
    null: np.ndarray  # lines x columns: what its null model holds besides the covariates
    dominance: bool = False  # the second term is heterozygosity

    def shares(self, places: range | np.ndarray, terms: slice = slice(None)) -> np.ndarray:
        """Terms x places x lines, float32, centred, on a scale where the homozygotes are 1 apart."""
        rows = as_slice(places, self.span.start) if isinstance(places, range) else places - self.span.start
        values = self.terms[terms, rows] * np.float32(1 / FULL)
        values -= values.mean(axis=2, keepdims=True)
        return values


@dataclass(frozen=True)
class Grid:
    """Places are in genome order, with X after the autosomes and the unplaced markers last."""

    genotypes: Genotypes
    places: GeneticMap  # a pseudomarker has the name ''
    source: np.ndarray  # places: the row in `genotypes` of the marker, or of the nearest one
    flip: np.ndarray  # places: the dosage counts that marker's first allele
    segments: list[Segment]
    cross: str | None  # set where the terms come from genotype probabilities
    strata: np.ndarray  # lines: numbers that part those that were typed at few markers from those typed at many

    def take(self, lines: np.ndarray) -> Grid:
        """For these lines alone."""
        if len(lines) == len(self.strata):
            return self
        segments = [replace(own, terms=own.terms.take(lines, axis=2), null=own.null[lines]) for own in self.segments]
        strata = np.unique(self.strata[lines], return_inverse=True)[1]
        return replace(self, genotypes=self.genotypes.take_lines(lines), segments=segments, strata=strata)

    @lazy
    def is_marker(self) -> np.ndarray:
        return np.fromiter(map(bool, self.places.markers), bool, len(self.source))

    @lazy
    def markers(self) -> np.ndarray:
        """The places that are markers."""
        return np.flatnonzero(self.is_marker)

    @lazy
    def place_of(self) -> np.ndarray:
        """For each row of `genotypes`, its place, or -1."""
        places = np.full(len(self.genotypes.markers), -1)
        places[self.source[self.markers]] = self.markers
        return places

    @lazy
    def _edges(self) -> np.ndarray:
        names = self.places.chromosome
        return np.concatenate([[0], np.flatnonzero(names[1:] != names[:-1]) + 1, [len(names)]])

    @lazy
    def chromosomes(self) -> list[range]:
        """The places of each. The unplaced markers count as one more."""
        return list(map(range, self._edges[:-1], self._edges[1:]))

    def chromosome_of(self, place: int) -> range:
        return self.chromosomes[int(self._edges.searchsorted(place, "right")) - 1]

    def segment_of(self, place: int) -> Segment:
        return next(own for own in self.segments if place < own.span.stop)

    @lazy
    def frequency(self) -> np.ndarray:
        """Of the counted allele, at each place."""
        return np.concatenate([own.terms[0].mean(axis=1, dtype=np.float32) for own in self.segments]) / FULL

    @lazy
    def distinct(self) -> np.ndarray:
        """Whether each place differs from all before it on its chromosome. In a panel, a quarter may not."""
        result = np.full(len(self.source), bool(self.cross))
        for span in () if self.cross else self.chromosomes:
            segment = self.segment_of(span.start)
            rows = segment.terms[0, as_slice(span, segment.span.start)]
            result[list({row.tobytes(): place for place, row in zip(span[::-1], rows[::-1])}.values())] = True
        return result

    def dosages(self, places: np.ndarray) -> np.ndarray:
        """Places x lines, float32 and centred. `places` ascend."""
        result, edges = np.empty((len(places), len(self.strata)), np.float32), [own.span.stop for own in self.segments]
        for own, ends in zip(self.segments, pairwise([0, *places.searchsorted(edges)])):
            for rows in map(as_slice, self.parts(range(*ends))):
                result[rows] = own.shares(places[rows], slice(1))[0]
        return result

    def parts(self, span: range) -> list[range]:
        """Runs of places that are short enough to be expanded together."""
        return chunks(span, rows_at_a_time(len(self.strata)))

    def calls(self, places: np.ndarray) -> np.ndarray:
        """Places x lines: the markers' calls as they were read, but of the counted allele."""
        return oriented(self.genotypes.calls[self.source[places]], self.flip[places])

    def likeliest(self, place: int) -> np.ndarray:
        """Each line's likeliest number of copies of the counted allele. A male's one X counts twice."""
        own = self.segment_of(place)
        dosage, *rest = own.terms[:, place - own.span.start] / FULL
        if own.dominance:
            return np.argmax([1 - dosage - rest[0] / 2, rest[0], dosage - rest[0] / 2], axis=0)
        copies = np.rint(dosage * self.genotypes.ploidy).astype(int)
        if self.cross:  # a line that can be only one homozygote or the other is not halfway between them
            for lines in own.null.T > 0 if own.null.size else [np.ones(len(dosage), bool)]:
                if lines.any() and np.ptp(dosage[lines]) > 0.51:
                    copies[lines] = 2 * (dosage[lines] > 0.5)
        elif (missing := self.genotypes.calls[self.source[place]] == MISSING).any():
            seen = np.unique(copies[~missing])  # an imputed dosage makes no heterozygote among inbred lines
            copies[missing] = seen[np.abs(dosage[missing, None] * self.genotypes.ploidy - seen).argmin(axis=1)]
        return copies

    def alleles(self, place: int) -> list[str]:
        """The names of the other allele, and of the counted one."""
        return self.genotypes.allele_names(self.source[place])[:: -1 if self.flip[place] else 1]

    def gram(self, span: range) -> np.ndarray:
        """Lines x lines, float32: inner products of the centred dosages, over the markers among these places."""
        markers = span.start + np.flatnonzero(self.is_marker[as_slice(span)])
        parts = (self.dosages(markers[as_slice(part)]) for part in chunks(range(len(markers)), 2000))
        return sum_of_products(parts, len(self.strata))

    @lazy
    def whole_gram(self) -> np.ndarray:
        return self.gram(range(len(self.source)))

    def r_squared(self, place: int) -> np.ndarray:
        """Linkage disequilibrium between one place and each on its chromosome."""
        return self._r_squared(np.array([place]))[:, 0]

    def _r_squared(self, places: np.ndarray) -> np.ndarray:
        """The places of one chromosome x some of them."""
        span, segment = self.chromosome_of(places[0]), self.segment_of(places[0])
        own, parts = segment.shares(places, slice(1))[0], []
        for part in self.parts(span):
            x = segment.shares(part, slice(1))[0]
            parts.append((x @ own.T) ** 2 / np.outer(np.einsum("ij,ij->i", x, x), (own**2).sum(axis=1)).clip(1e-20))
        return np.concatenate(parts)

    @lazy
    def resolution(self) -> float:
        """How far from an untyped variant its best proxy may lie, as the markers show when each stands for one.

        0 in a cross, whose genotypes are known between the markers, and where markers have no proxies.
        """
        position, every = self.places.position, -(-len(self.source) // _SAMPLE)

        def distances(span: range) -> np.ndarray:
            if not (self.places.chromosome[span.start] and len(sample := np.array(span[-span.start % every :: every]))):
                return np.zeros(0)
            r_squared = self._r_squared(sample)
            r_squared[sample - span.start, np.arange(len(sample))] = 0
            apart = np.abs(position[span.start + r_squared.argmax(axis=0)] - position[sample])
            return apart[r_squared.max(axis=0) >= NEAR_R2]

        found = np.zeros(0) if self.cross else np.concatenate(spread(distances, self.chromosomes))
        return float(np.quantile(found, 0.9)) if 5 * len(found) * every > len(self.source) else 0.0

    def near(self, place: int, reach: float = 1.0) -> np.ndarray:
        """The places that stand for the same locus: within 10 cM or, without such a map, strongly correlated."""
        span, position = self.chromosome_of(place), self.places.position
        if self.places.unit == "cM" and self.places.chromosome[place]:
            close = np.abs(position[as_slice(span)] - position[place]) <= NEAR_CM * reach
        else:
            close = self.r_squared(place) >= NEAR_R2 / reach
        close[place - span.start] = True
        return span.start + np.flatnonzero(close)
