"""One trait's mixed model: tests of places, given the covariates and any other loci."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betainc

from qtlcli.errors import TraitError
from qtlcli.kernels.scan import orthonormalise_places
from qtlcli.lazy import lazy
from qtlcli.mixed.fixed import orthonormal_basis, residuals
from qtlcli.mixed.gls import LeastSquares
from qtlcli.qtl.background import Background, Block
from qtlcli.qtl.lod import lod
from qtlcli.runs import as_slice

_LEAST_NEW = 0.1  # share of a place's variation that the other loci must leave, for it to be a locus of its own
_SMALLEST_P = 1e-300
_DOMINANCE_COST = 3.3  # chi-squared on two degrees of freedom, less that on one, at p = 0.0001
_WORTH_REFITTING, MOST_REFITTED = 6.6, 400  # chi-squared at p = 0.01, and places
REMEMBERED_BYTES = 50_000_000  # of tests that were made already


@dataclass(frozen=True)
class Tests:
    """Of a run of places, each added to one fitted model."""

    span: range
    fit: LeastSquares
    inverse: np.ndarray  # places x terms x terms: makes a place's terms orthonormal
    scores: np.ndarray  # places x terms: the residual along those
    left: np.ndarray  # places: the share of the dosage's sum of squares that the model leaves
    inflation: np.ndarray  # places: by how much selective genotyping inflates the statistic
    degrees: int  # of freedom, that a place takes
    credit: float  # the share that dominance is taken to explain at least, in `merit`

    @property
    def nbytes(self) -> int:
        """About, with all that is computed later."""
        return self.fit.basis.nbytes + 2 * self.fit.residual.nbytes + self.inverse.nbytes + 6 * self.left.nbytes

    @lazy
    def share(self) -> np.ndarray:
        """Of the residual sum of squares, that each place explains."""
        return np.minimum(np.einsum("ij,ij->i", self.scores, self.scores) / self.fit.squares, 1 - 1e-7)

    @lazy
    def fair_share(self) -> np.ndarray:
        """The same, with a null distribution that is alike at every place."""
        return np.minimum(self.share / self.inflation, 1 - 1e-7)

    @lazy
    def merit(self) -> np.ndarray:
        """What loci are chosen by. In an F2, a locus with no dominance is spared the cost of that term."""
        if not self.credit:
            return self.fair_share
        spared = np.maximum(self.credit - self.scores[:, 1] ** 2 / self.fit.squares / self.inflation, 0)
        return np.minimum(self.fair_share + spared * (self.left > 0), 1 - 1e-7)

    def strength(self, share: np.ndarray) -> np.ndarray:
        """-log10 p of the F test, for these fair shares. Past the range of floats, it rises as the LOD does."""
        rest = max(self.fit.freedom - self.degrees, 1)
        p = betainc(rest / 2, self.degrees / 2, 1 - np.clip(share, 0, 1 - 1e-7, dtype=float))
        return np.where(p > _SMALLEST_P, -np.log10(np.maximum(p, _SMALLEST_P)), np.maximum(lod(share, rest), 300))

    def effects(self, dominance: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Half the difference between the homozygotes, its standard error, and dominance. NaN where nothing varies."""
        count = 2 if dominance else 1
        inverse, scores = self.inverse[:, :count, :count], self.scores[:, :count]
        effects = np.einsum("itu,it->iu", inverse, scores) / self.inflation[:, None]
        variance = np.maximum(self.fit.squares - (scores**2).sum(axis=1), 0) / max(self.fit.freedom - count, 1)
        errors = np.sqrt(variance * (inverse[:, :, 0] ** 2).sum(axis=1) / self.inflation)
        effects[inverse.diagonal(axis1=1, axis2=2) == 0] = errors[inverse[:, 0, 0] == 0] = np.nan
        return effects[:, 0] / 2, errors / 2, effects[:, 1] if dominance else np.full(len(errors), np.nan)


def p_value(strength: np.ndarray | float) -> np.ndarray:
    return np.maximum(10.0 ** -np.asarray(strength), _SMALLEST_P)


class TraitModel:
    """Effects are in units of `sd`."""

    def __init__(self, background: Background, values: np.ndarray) -> None:
        self.background, self.grid, self.sd = background, background.grid, float(values.std())
        if not self.sd:
            raise TraitError("every genotype has the same value")
        self.y = (values - values.mean()) / self.sd
        self._rotated = {block: block.rotation.rotate(self.y).astype(float) for block in background.blocks}
        self._ratios: dict[tuple[Block, tuple[int, ...]], float] = {}
        self.scan = {block: self._tests(block, block.span, self.fit(block, ()), 0) for block in background.blocks}
        self._known: dict[tuple[range, tuple[int, ...], int | None], Tests] = {}
        self._known_bytes = 0
        if any(tests.fit.squares < 1e-9 for tests in self.scan.values()):
            raise TraitError("no variation is left once the covariates are fitted")

    def fit(self, block: Block, loci: Iterable[int], tested: int | None = None) -> LeastSquares:
        """With the `loci` as fixed effects. The variances are estimated with the `tested` place in the model too, so
        that the kinship term does not grow to absorb it."""
        held, y = tuple(sorted(loci)), self._rotated[block]
        full = held if tested is None else tuple(sorted((*held, tested)))
        if (block, full) not in self._ratios:
            self._ratios[block, full] = block.rotation.reml_ratio(y, self.background.design(block, full))
        return block.rotation.fit(y, self.background.design(block, held), self._ratios[block, full])

    def tests(self, block: Block, loci: Iterable[int]) -> Tests:
        """Every place of the block, given the `loci`."""
        return self._given(block, block.span, tuple(sorted(loci)), None)

    def _given(self, block: Block, span: range, loci: tuple[int, ...], tested: int | None) -> Tests:
        if span == block.span and not loci and tested is None:
            return self.scan[block]
        if (tests := self._known.pop(key := (span, loci, tested), None)) is None:
            tests = self._tests(block, span, self.fit(block, loci, tested), self.scan[block].degrees)
            self._known_bytes += tests.nbytes
            while self._known and self._known_bytes > REMEMBERED_BYTES:  # the longest unused go first
                self._known_bytes -= self._known.pop(next(iter(self._known))).nbytes
        self._known[key] = tests
        return tests

    def exact(self, tests: Tests, loci: Iterable[int]) -> Tests:
        """The same tests given these `loci`, with the variances estimated anew for each of the best places.

        Under the null model a large locus inflates the kinship term, which then hides some of it.
        """
        block = self.background.block_of(tests.span.start)
        if self.background.kinship != "all" or len(block.terms) > 1 or not block.rotation.basis:
            return tests
        best = np.flatnonzero(tests.share * tests.fit.freedom > _WORTH_REFITTING)
        best = best[np.argsort(-tests.share[best], kind="stable")[:MOST_REFITTED]]
        if not len(best):
            return tests
        x, design = block.terms[0, best + tests.span.start - block.span.start], self.background.design(block, loci)
        correlation, unit = block.rotation.each_with_own_ratio(self._rotated[block], design, x)
        inverse, scores, length = tests.inverse.copy(), tests.scores.copy(), np.sqrt(tests.fit.squares)
        inverse[best, 0, 0], scores[best, 0] = unit / length, correlation * length
        return replace(tests, inverse=inverse, scores=scores)

    def profile(self, place: int, others: Iterable[int], *, refit: bool = True) -> Tests:
        """Every place on a locus's chromosome as its position, given the `others`.

        With `refit`, the variances are those of the model that has the locus, and otherwise of the one without it.
        """
        held, block, span = tuple(sorted(others)), self.background.block_of(place), self.grid.chromosome_of(place)
        tested = place if refit and self.background.kinship == "all" else None
        return self._given(block, span, held, tested)

    def strength(self, place: int, others: Iterable[int]) -> float:
        """One place's merit given the `others`, as a -log10 p. As in a permutation, variances are the null's."""
        tests = self.profile(place, others, refit=False)
        return float(tests.strength(tests.merit[place - tests.span.start]))

    def p(self, place: int, others: Iterable[int]) -> float:
        """Pointwise, of one place given the `others`."""
        tests = self.profile(place, others)
        return float(p_value(tests.strength(tests.fair_share[place - tests.span.start])))

    def lod(self, place: int, others: Iterable[int]) -> float:
        tests = self.profile(place, others)
        return float(lod(tests.share[place - tests.span.start], self.background.lines))

    def variance_explained(self, place: int, others: list[int]) -> float:
        """The share of the trait, after the covariates, by the part of a locus that the `others` do not carry.

        It is no more than a plain regression explains, since an effect within subpopulations may not show between them.
        """
        background, segment, profile = self.background, self.grid.segment_of(place), self.profile(place, others)
        null, row = background.null_basis(segment), place - profile.span.start
        held = orthonormal_basis(np.vstack([null.T, *map(background.locus_design, others)]).T)
        own = residuals(segment.shares(range(place, place + 1))[:, 0], held)
        fitted = profile.scores[row] @ profile.inverse[row] @ own
        squares = min(fitted @ fitted, ((self.y @ orthonormal_basis(own.T)) ** 2).sum())
        return min(1.0, float(squares / (residuals(self.y, null) ** 2).sum() / profile.inflation[row]))

    def candidates(self, tests: Tests) -> np.ndarray:
        """The merits, with 0 at the places that are too rare, or too like the model's loci, to be loci."""
        block = self.background.block_of(tests.span.start)
        alone = self.scan[block].left[as_slice(tests.span, block.span.start)]
        return tests.merit * (self.background.testable[as_slice(tests.span)] & (tests.left > _LEAST_NEW * alone))

    def _tests(self, block: Block, span: range, fit: LeastSquares, degrees: int) -> Tests:
        rows, count = as_slice(span, block.span.start), len(block.terms)
        against = (np.column_stack([fit.basis, fit.residual]) * fit.scale[:, None]).astype(np.float32)
        along = block.terms[:, rows] @ against
        inverse, left = np.empty((len(span), count, count)), np.empty(len(span))
        orthonormalise_places(block.terms, rows.start, (fit.scale**2).astype(np.float32), along, inverse, left)
        scores = np.einsum("itu,ui->it", inverse, along[:, :, -1].astype(float))
        degrees = degrees or max(1, int(np.count_nonzero(inverse.diagonal(axis1=1, axis2=2), axis=1).max()))
        credit = _DOMINANCE_COST / fit.freedom if block.dominance and degrees == 2 else 0.0
        return Tests(span, fit, inverse, scores, left, self._inflation(block, span, fit), degrees, credit)

    def _inflation(self, block: Block, span: range, fit: LeastSquares) -> np.ndarray:
        """A place typed only in the lines with extreme values is tested against their variance, not everyone's."""
        strata = self.grid.strata
        if not strata.any():
            return np.ones(len(span))
        squares = block.rotation.to_lines(fit.residual) ** 2 + 1e-20
        variances = np.bincount(strata, squares) / np.bincount(strata) / squares.mean()
        return self.background.information[as_slice(span)] @ variances
