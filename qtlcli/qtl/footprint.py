"""How much memory the search for loci takes, beyond the genotypes and the grid that all its tasks share."""

from dataclasses import dataclass

from qtlcli.markers.grid import Grid, rows_at_a_time
from qtlcli.qtl.background import LEADING, has_low_rank, shares_gram
from qtlcli.qtl.bayes import kept_draws
from qtlcli.qtl.cim import scanned_places
from qtlcli.qtl.kinship_choice import KinshipChoice
from qtlcli.qtl.model import MOST_REFITTED, REMEMBERED_BYTES
from qtlcli.qtl.stability import MOST_PLACES

_FILTERED = 4000  # bytes a line: FCBF's markers in each inner fold


@dataclass(frozen=True)
class Footprint:
    """Of one batch of traits, in bytes. Each step holds some for good, and needs more while it runs."""

    grid: Grid
    lines: int  # that have these traits
    traits: int
    kinship: KinshipChoice
    permutations: int
    sweeps: int
    step: float  # of `cim`, in cM

    def peak(self, methods: list[str], *, logistic: bool, components: bool) -> float:
        """With these `methods` after the scan, and perhaps a `logistic` test and principal `components`."""
        steps = [self._copy(), self._components() if components else (0, 0), self._background(), self._scan()]
        steps += [self._logistic()] * logistic + [self._stability()]
        for index, method in enumerate(methods):
            steps.append(self._method(method, methods[:index]))
        held = peak = 0.0
        for kept, passing in steps:
            held += kept
            peak = max(peak, held + passing)
        return peak

    @property
    def _markers(self) -> int:
        return len(self.grid.markers)

    @property
    def _dosages(self) -> float:
        return 4.0 * self._markers * self.lines

    @property
    def _terms(self) -> int:
        return len(self.grid.segments[0].terms)

    def _part(self, rows: int) -> float:
        """As many of those rows as are worked on at a time."""
        return 4.0 * min(rows, rows_at_a_time(self.lines)) * self.lines

    def _copy(self) -> tuple[float, float]:
        whole = self.grid.genotypes.calls.nbytes + sum(own.terms.nbytes for own in self.grid.segments)
        share = self.lines / len(self.grid.strata)
        return whole * share * (share < 1), 0

    def _components(self) -> tuple[float, float]:
        return (self._dosages, 0) if self.lines > 2 * self._markers else (8.0 * self.lines**2, 4.0 * self.lines**2)

    def _background(self) -> tuple[float, float]:
        kind, chromosomes, places = self.kinship.kind, len(self.grid.chromosomes), len(self.grid.source)
        blocks = 4.0 * self.lines * sum(len(own.terms) * len(own.span) for own in self.grid.segments)
        rotating = 2.5 * self._terms * self._part(places)
        if kind == "none" or (kind == "loco" and chromosomes == 1):
            return blocks, rotating
        if has_low_rank(self.lines, self._markers):
            square = 4.0 * self._markers**2
            held, passing = self._dosages + square + blocks, max(8 * square - blocks, 2 * rotating + 6 * square)
            if kind == "loco":
                held, passing = held + chromosomes * square, max(passing, blocks + 6 * square)
        else:
            square, count = 4.0 * self.lines**2, chromosomes if kind == "loco" else 1
            everyone = len(self.grid.strata)
            held = (4.0 * everyone**2 if shares_gram(self.lines, everyone) else square) + count * square + blocks
            passing = max(2 * min(count, 2) * square - blocks, rotating)
        return held + self.kinship.families * (blocks + 4.0 * chromosomes * min(LEADING, self.lines) ** 2), passing

    def _scan(self) -> tuple[float, float]:
        places = len(self.grid.source)
        remembered = min(REMEMBERED_BYTES, 5000 * self.lines + 1000 * places) * (1 + self.kinship.families)
        held = 4.0 * self.permutations * self.lines + remembered + (200 + 50 * self.traits) * places
        permuting = 4 * self._part(self.permutations) + self._terms * (self._part(places) + 4e6)
        refitting = 12.0 * min(MOST_REFITTED, places / 4) * self.lines * (self.kinship.kind == "all")
        return held, max(permuting, refitting)

    def _logistic(self) -> tuple[float, float]:
        if has_low_rank(self.lines, self._markers):
            return 2 * self._dosages + 40.0 * self._markers**2, self._dosages + 32.0 * self._markers**2
        return 40.0 * self.lines**2, 40.0 * self.lines**2

    def _stability(self) -> tuple[float, float]:
        own = self._markers // (
            len(self.grid.chromosomes) if self.kinship.kind == "loco" or self.kinship.families else 1
        )
        places = min(MOST_PLACES, own)
        return 0, 4.0 * self._terms * places * self.lines + max(4 * self._terms * self._part(places), 6000 * self.lines)

    def _method(self, method: str, earlier: list[str]) -> tuple[float, float]:
        lines, markers = self.lines, self._markers
        dosages = self._dosages * {"bayes", "sml"}.isdisjoint(earlier)
        if method == "bayes":
            sampling = kept_draws(markers, self.sweeps) * (32.0 * lines + 5 * markers)
            return dosages + self._dosages / 4, max(sampling, 6 * self._part(markers))
        if method == "sml":
            few = min(markers, lines)
            return dosages, max(10_000.0 * lines, 1.3 * self._dosages + 24.0 * few**2)
        if method == "cim":
            places = len(scanned_places(self.grid, self.step))
            return 0, self._terms * places * (14.0 * lines + 12 * min(markers, places))
        if method == "mr":
            return 0, 8.0 * self.permutations * lines + 4 * self._terms * self._part(markers)
        if method in ("nd", "fcbf"):
            return 0.4 * markers * lines + _FILTERED * lines * (method == "nd"), 0
        return 0, 0
