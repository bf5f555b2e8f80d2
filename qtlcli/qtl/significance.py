"""Genome-wide significance, from scans of permuted residuals."""

import numpy as np

from qtlcli.kernels.scan import raise_maxima
from qtlcli.markers.grid import rows_at_a_time
from qtlcli.qtl.background import Block
from qtlcli.qtl.model import Tests, TraitModel, p_value
from qtlcli.qtl.scores import ScoreModel
from qtlcli.runs import as_slice, slices
from qtlcli.threads import spread


def draw_permutations(strata: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Permutations x lines. A line changes places only with another of its stratum."""
    orders = np.empty((count, len(strata)), np.int32)
    for stratum in np.unique(strata):
        lines = np.flatnonzero(strata == stratum).astype(np.int32)
        for rows in slices(count, rows_at_a_time(len(strata))):
            orders[rows, lines] = random.permuted(np.broadcast_to(lines, (len(orders[rows]), len(lines))), axis=1)
    return orders


def kurtosis(values: np.ndarray) -> float:
    """3 for a normal distribution."""
    squares = (values - values.mean(dtype=float)) ** 2
    return float((squares**2).mean() / max(squares.mean() ** 2, 1e-300))


class NullDistribution:
    """Of the highest -log10 p in a scan, when there is no further locus."""

    def __init__(self, maxima: np.ndarray, places: int, alpha: float, *, cautious: bool) -> None:
        """If `cautious`, p is one Monte Carlo standard error higher."""
        self.maxima, self.places = np.sort(maxima)[::-1], places
        reached = np.arange(len(maxima) + 1)
        error = np.sqrt(reached * (1 - reached / len(maxima)))
        self._p = np.minimum((1 + reached + cautious * error) / (1 + len(maxima)), 1)
        allowed = int(np.count_nonzero(self._p < alpha))
        self.threshold = float(self.maxima[allowed - 1] if allowed else max(self.maxima[0], self._beyond(alpha)))

    def _beyond(self, p: float) -> float:
        """The strength that has this genome-wide p, past the last permutation: Bonferroni's bound, or more if the
        permutations show heavier tails than that allows for."""
        return float(max(np.log10(self.places), self.maxima[0] - np.log10(1 + len(self.maxima))) - np.log10(p))

    def p(self, strength: float) -> float:
        """The genome-wide p of a -log10 p."""
        reached = int(np.count_nonzero(self.maxima >= strength))
        return float(self._p[reached] if reached else min(self._p[0], p_value(max(strength - self._beyond(1), 0))))


class Significance:
    """With a `second` model, a locus must be significant in that one too."""

    def __init__(
        self, model: TraitModel, permutations: np.ndarray, *, alpha: float, second: ScoreModel | None = None
    ) -> None:
        self.model, self.permutations, self.alpha, self.second = model, permutations, alpha, second
        self._maxima = self._permuted([])
        later = self._over(self._maxima)
        # A trait's first locus decides whether it has any, and should seldom owe that to the seed.
        self.first = NullDistribution(later.maxima, later.places, alpha, cautious=True)
        self._by_tails, block = {0: later}, model.background.blocks[0]
        self._by_taken: dict[frozenset[range], NullDistribution] = {frozenset(): later}
        self._kurtosis = max(kurtosis(block.rotation.to_lines(model.scan[block].fit.residual)), 3)

    def null(self, place: int, others: list[int]) -> NullDistribution:
        """For a place, given other loci. A large locus can hide heavy tails, on which rare alleles look significant, so
        what the `others` leave is permuted anew if its tails are unlike any so far. A cross has no rare alleles."""
        if not others:
            return self.first
        if self.model.grid.cross:
            return self._stepped_down(place, others)
        rotation, fit = (
            self.model.background.block_of(place).rotation,
            self.model.profile(place, others, refit=False).fit,
        )
        tails = round(np.log2(max(kurtosis(rotation.to_lines(fit.residual)), 3) / self._kurtosis))
        if tails not in self._by_tails:
            self._by_tails[tails] = self._over(self._permuted(others))
        return self._by_tails[tails]

    def _stepped_down(self, place: int, others: list[int]) -> NullDistribution:
        """A chromosome's first locus competes only with the chromosomes that have none, as in a step-down test. A
        further one competes with the whole genome."""
        grid = self.model.grid
        taken = frozenset(map(grid.chromosome_of, others))
        taken = frozenset() if grid.chromosome_of(place) in taken else taken
        if taken not in self._by_taken:
            self._by_taken[taken] = self._over({span: own for span, own in self._maxima.items() if span not in taken})
        return self._by_taken[taken]

    def _over(self, maxima: dict[range, np.ndarray]) -> NullDistribution:
        """For a scan of these runs of places."""
        places = sum(np.count_nonzero(self.model.background.testable[as_slice(span)]) for span in maxima)
        return NullDistribution(np.max([*maxima.values()], axis=0), max(1, int(places)), self.alpha, cautious=False)

    def deciding(self, place: int, others: list[int]) -> TraitModel:
        """The model whose test of a place counts, and so whose LOD and p are to be shown."""
        return self.model

    def lod(self, place: int, others: list[int]) -> float:
        return self.deciding(place, others).lod(place, others)

    def margin(self, place: int, others: list[int]) -> float:
        """By how much -log10 p passes the threshold."""
        margin = self.model.strength(place, others) - self.null(place, others).threshold
        if self.second and margin > 0:
            return min(margin, self.second.strength(place, others) - np.log10(self._tests / self.alpha))
        return margin

    def p(self, place: int, others: list[int]) -> float:
        """The genome-wide p."""
        p = self.null(place, others).p(self.model.strength(place, others))
        if self.second and p < self.alpha:
            return float(np.clip(p_value(self.second.strength(place, others)) * self._tests, p, 1))
        return p

    @property
    def _tests(self) -> float:
        """The number of independent tests that the threshold implies, but no more than there are places."""
        return min(self.first.places, self.alpha * 10**self.first.threshold)

    def _permuted(self, loci: list[int]) -> dict[range, np.ndarray]:
        """Each permutation's highest -log10 p on each chromosome of a cross, or else in each block."""
        batches = [self.permutations[as_slice(own)] for own in self.model.grid.parts(range(len(self.permutations)))]
        maxima: dict[range, np.ndarray] = {}
        for block in self.model.background.blocks:
            grid, tests = self.model.grid, self.model.tests(block, loci)
            spans = [span for span in grid.chromosomes if span.start in block.span] if grid.cross else [block.span]
            shares = np.hstack([self._most_explained(block, tests, spans, orders) for orders in batches])
            maxima.update(zip(spans, tests.strength(shares)))
        return maxima

    def _most_explained(self, block: Block, tests: Tests, spans: list[range], orders: np.ndarray) -> np.ndarray:
        """Spans x permutations: the best place's share. This is Freedman and Lane's method, on whitened residuals."""
        fit, basis, wanted = tests.fit, tests.fit.basis.astype(np.float32), self.model.background.to_permute
        traits = block.rotation.to_directions(block.rotation.to_lines(fit.residual).take(orders))
        traits -= traits @ basis @ basis.T
        traits *= fit.scale.astype(np.float32) / np.linalg.norm(traits, axis=1, keepdims=True).clip(1e-15)
        inverse = tests.inverse / np.sqrt(tests.inflation)[:, None, None]

        def among(rows: np.ndarray) -> np.ndarray:
            best = np.zeros(len(traits), np.float32)
            raise_maxima(block.terms.take(rows, axis=1) @ traits.T, inverse[rows], tests.credit, best)
            return best

        shares = np.zeros((len(spans), len(traits)), np.float32)
        for own, span in zip(shares, spans):
            rows = np.flatnonzero(wanted[as_slice(span)]) + span.start - block.span.start
            for best in spread(among, (rows[as_slice(part)] for part in self.model.grid.parts(range(len(rows))))):
                np.maximum(own, best, out=own)
        return shares
