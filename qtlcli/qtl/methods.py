"""The table of ways to find loci, and the task that runs them on a few traits."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from qtlcli.data.line_values import LineValues
from qtlcli.errors import TraitError
from qtlcli.lazy import lazy
from qtlcli.markers.grid import Grid
from qtlcli.mixed.fixed import covariate_basis
from qtlcli.mixed.normal_scores import normal_scores
from qtlcli.prediction.genomic.posterior import RotatedMarkers
from qtlcli.prediction.study.learners.cumulative import ND_LR
from qtlcli.prediction.trainer import Trainer, Trainers, TraitTrainer
from qtlcli.qtl.association import Association, needs_ranks
from qtlcli.qtl.background import Background
from qtlcli.qtl.bayes import bayes, rotated_markers
from qtlcli.qtl.cim import cim
from qtlcli.qtl.evidence import Evidence, LocusEvidence
from qtlcli.qtl.families import FamilySignificance
from qtlcli.qtl.filters import fcbf
from qtlcli.qtl.finding import Finding, Locus
from qtlcli.qtl.footprint import Footprint
from qtlcli.qtl.kinship_choice import KinshipChoice
from qtlcli.qtl.lod import lod
from qtlcli.qtl.marker_regression import marker_regression
from qtlcli.qtl.model import TraitModel
from qtlcli.qtl.scores import ScoreModel, is_score
from qtlcli.qtl.significance import Significance, draw_permutations
from qtlcli.qtl.sml import sml
from qtlcli.qtl.stability import Stability
from qtlcli.qtl.stepwise import significant_loci, suggestive_loci, without

_BATCH = 16  # traits


@dataclass(frozen=True, kw_only=True)
class Search:
    """What all tasks share."""

    trainers: Trainers
    grid: Grid
    methods: list[str]
    kinship: KinshipChoice
    scale: str  # auto, measured or ranks
    min_maf: float
    permutations: int
    alpha: float
    cofactors: int
    window: float
    step: float
    bootstraps: int

    def task_bytes(self) -> float:
        """About how much memory one batch of traits takes."""
        values, options = self.trainers.cohort.values, self.trainers.options
        most_lines: dict[bool, int] = {}  # of the traits that get the logistic test, and of the others
        for name, own in values.traits.items():
            logistic = self.is_logistic(known := own[values.measured(name)])
            most_lines[logistic] = max(most_lines.get(logistic, 1), len(known))
        sizes = min(len(values.traits), _BATCH), self.kinship, self.permutations, options.sweeps, self.step
        return max(
            Footprint(self.grid, lines, *sizes).peak(self.methods, logistic=logistic, components=options.pcs > 0)
            for logistic, lines in most_lines.items()
        )

    def is_logistic(self, values: np.ndarray) -> bool:
        """Whether the loci of a trait with these values (lines) must pass a logistic mixed model too."""
        return self.scale == "auto" and self.kinship.kind == "all" and is_score(values)


def alike_traits(values: LineValues, traits: list[str]) -> list[list[str]]:
    """Batches that share all work on the genotypes: the longest first, so that no core is left with one at the end."""
    return sorted(values.batches(traits, _BATCH), key=len, reverse=True)


class Batch:
    """The work that such traits share. Each part is done on first use."""

    def __init__(self, search: Search, traits: list[str]) -> None:
        self.search, self.traits, whole = search, traits, search.trainers.cohort.values
        self.lines = np.flatnonzero(whole.measured(traits[0]))
        self.values = whole.take(self.lines, traits)

    @lazy
    def trainer(self) -> Trainer:
        return self.search.trainers.on(self.traits)

    @lazy
    def background(self) -> Background:
        own = self.search
        return Background(
            own.grid,
            self.lines,
            self.trainer.fixed if own.trainers.options.pcs else covariate_basis(self.values.covariates),
            kinship=own.kinship.kind,
            related=own.kinship.related,
            families=own.kinship.families,
            min_maf=own.min_maf,
            weights=self.values.weights(self.traits[0]),
        )

    @lazy
    def family_background(self) -> Background:
        return self.background.leaving_chromosomes_out()

    @lazy
    def permutations(self) -> np.ndarray:
        """Permutations x lines."""
        return draw_permutations(self.background.grid.strata, self.search.permutations, self.random(4))

    @lazy
    def rotated(self) -> RotatedMarkers:
        return rotated_markers(self.background)

    def random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng((self.search.trainers.options.seed, 0, 0, purpose))


class TraitSearch:
    """Runs the scan, which judges every method's loci, and hands each method what it needs of one trait."""

    def __init__(self, batch: Batch, trait: str) -> None:
        self.batch, self.search, self.background, self.name = batch, batch.search, batch.background, trait
        self.values, scale = batch.values.traits[trait], batch.search.scale
        self.ranked = needs_ranks(self.values) if scale == "auto" else scale == "ranks"
        self.logistic = self.search.is_logistic(self.values)
        tested = normal_scores(self.values) if self.ranked else self.values
        second = ScoreModel(self.background, self.values) if self.logistic else None
        self.model = TraitModel(self.background, tested)
        self.significance = Significance(self.model, batch.permutations, alpha=self.search.alpha, second=second)
        self.loci, self.regions = significant_loci(self.significance), list[int]()
        if self.search.kinship.families and not self.logistic:
            self.model = TraitModel(batch.family_background, tested)
            self.significance = families = FamilySignificance(self.model, self.significance)
            self.loci = families.loci(self.loci)
            self.regions = families.regions(self.loci)
        self.measured = TraitModel(self.model.background, self.values) if self.ranked else self.model
        self.association = Association.of(self.model, self.measured, self.significance.first.threshold)

    @lazy
    def trait(self) -> TraitTrainer:
        return TraitTrainer(self.batch.trainer, self.name)

    def profile(self, place: int) -> np.ndarray:
        """The LOD of a significant locus at each place on its chromosome, given the others."""
        others = without(self.loci, place)
        tests = self.significance.deciding(place, others).profile(place, others)
        return lod(tests.share, self.background.lines).astype(np.float32)

    def _scan(self) -> Finding:
        own, weaker = self.association, dict.fromkeys([*self.regions, *suggestive_loci(self.significance, self.loci)])
        loci = [Locus(place, self.significance.lod(place, without(self.loci, place))) for place in self.loci]
        loci += [Locus(place, self.model.lod(place, self.loci)) for place in weaker]
        return Finding(loci, np.arange(len(own.lod)), own.lod, own.threshold)

    def _nd(self) -> Finding:
        return self._fcbf(self.trait.search.tune_prefix(ND_LR, self.search.trainers.options.max_markers).size)

    def _fcbf(self, size: int | None = None) -> Finding:
        return fcbf(self.trait.filtered, self.search.grid.place_of[self.batch.trainer.dosages.imputer.source], size)

    def _cim(self) -> Finding:
        own, data = self.search, (self.values, self.background, self.batch.permutations)
        return cim(*data, cofactors=own.cofactors, window=own.window, step=own.step, alpha=own.alpha)

    def _mr(self) -> Finding:
        return marker_regression(self.values, self.background, self.batch.permutations, alpha=self.search.alpha)

    def _sml(self) -> Finding:
        own = self.search
        return sml(
            self.values, self.background, bootstraps=own.bootstraps, alpha=own.alpha, random=self.batch.random(5)
        )

    def _bayes(self) -> Finding:
        own = self.search.trainers.options
        return bayes(self.values, self.background, self.batch.rotated, sweeps=own.sweeps, seed=(own.seed, 0, 0))


METHODS: dict[str, Callable[[TraitSearch], Finding]] = {
    "nd": TraitSearch._nd,
    "fcbf": TraitSearch._fcbf,
    "cim": TraitSearch._cim,
    "mr": TraitSearch._mr,
    "sml": TraitSearch._sml,
    "bayes": TraitSearch._bayes,
    "scan": TraitSearch._scan,
}


@dataclass(frozen=True)
class MethodResult:
    loci: list[LocusEvidence]
    places: np.ndarray
    statistic: np.ndarray  # at each of those
    threshold: np.ndarray  # the same
    caution: str


@dataclass(frozen=True)
class TraitResult:
    trait: str
    ranked: bool  # tested on its normal scores
    logistic: bool  # its loci passed a logistic mixed model too
    association: Association
    places: list[int]  # of the significant loci, which lead the scan's list
    profiles: list[np.ndarray]  # in a cross: each one's LOD along its chromosome, given the others
    regions: int  # the next so many in that list pass the threshold, in connected families, but may be polygenes
    methods: dict[str, MethodResult]  # always with the scan


@dataclass(frozen=True)
class BatchResult:
    traits: list[TraitResult] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)


def search_batch(shared: Search, traits: list[str]) -> BatchResult:
    """Each method's loci and scan, for one of `alike_traits`' batches."""
    batch, result = Batch(shared, traits), BatchResult()
    for trait in traits:
        try:
            result.traits.append(_search_trait(TraitSearch(batch, trait)))
        except TraitError as error:
            result.failures[trait] = str(error)
    return result


def _search_trait(own: TraitSearch) -> TraitResult:
    stability = Stability(own.model, own.loci, float(np.median(own.association.threshold)), own.batch.random(6))
    judge, results = Evidence(own.significance, own.measured, stability), {}
    for method in dict.fromkeys(["scan", *own.search.methods]):
        found = METHODS[method](own)
        loci = judge.jointly(found.loci, own.loci) if method == "scan" else judge.in_turn(found.loci)
        threshold = np.broadcast_to(found.threshold, len(found.places)).astype(np.float32)
        results[method] = MethodResult(loci, found.places.astype(np.int32), found.statistic, threshold, found.caution)
    scan = own.association, own.loci, [own.profile(place) for place in own.loci if own.search.grid.cross]
    return TraitResult(own.name, own.ranked, own.logistic, *scan, len(own.regions), results)
