"""The table of ways to find loci, and the task that runs them on one trait."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.errors import TraitError
from qtlcli.lazy import lazy
from qtlcli.markers.genome import Genome
from qtlcli.markers.probabilities import genotype_probabilities
from qtlcli.markers.structure import Structure
from qtlcli.prediction.study.learners.cumulative import ND_LR
from qtlcli.prediction.trainer import Trainers, TraitTrainer
from qtlcli.qtl.bayes import bayes
from qtlcli.qtl.cim import cim
from qtlcli.qtl.evidence import Evidence, LocusEvidence
from qtlcli.qtl.filters import fcbf
from qtlcli.qtl.finding import Finding
from qtlcli.qtl.lod import draw_permutations
from qtlcli.qtl.marker_regression import marker_regression
from qtlcli.qtl.regression import Regression
from qtlcli.qtl.sml import sml


@dataclass(frozen=True, kw_only=True)
class Search:
    """What all tasks share."""

    trainers: Trainers
    methods: list[str]
    permutations: int
    alpha: float
    cofactors: int
    window: float
    step: float
    bootstraps: int

    def task_bytes(self) -> float:
        """About how much memory one trait takes."""
        markers, lines = self.trainers.cohort.population.genotypes.calls.shape
        model = "nd-bayes" if "bayes" in self.methods else "gblup"
        return self.trainers.task_bytes([model]) + (16.0 * lines + 3000) * markers


class TraitSearch:
    """Hands each method what it needs of one trait."""

    def __init__(self, search: Search, trait: str) -> None:
        self.search, self.trainer = search, search.trainers.on([trait])
        self.trait, population = TraitTrainer(self.trainer, trait), self.trainer.training.population
        self.genome = Genome(population.genotypes, self.trainer.dosages.imputer)
        self.structure = Structure.of(self.genome, population.cross)

    @lazy
    def permutations(self) -> np.ndarray:
        """Permutations x lines."""
        return draw_permutations(len(self.trait.values), self.search.permutations, self._random(4))

    def _random(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng((*self.trainer.training.seed, purpose))

    def _nd(self) -> Finding:
        size = self.trait.search.tune_prefix(ND_LR, self.trainer.options.max_markers).size
        return fcbf(self.trait.filtered, self.genome, size)

    def _fcbf(self) -> Finding:
        return fcbf(self.trait.filtered, self.genome)

    def _cim(self) -> Finding:
        if not self.structure.cross:
            raise TraitError("its lines do not look like one cross, which cim needs; set data.cross if they are")
        own = self.search
        grid = genotype_probabilities(self.genome, self.structure.cross, step=own.step)
        return cim(
            self.trait.values, grid, self.permutations, cofactors=own.cofactors, window=own.window, alpha=own.alpha
        )

    def _mr(self) -> Finding:
        dominance, alpha = self.structure.cross == "f2", self.search.alpha
        return marker_regression(self.trait.values, self.genome, self.permutations, dominance=dominance, alpha=alpha)

    def _sml(self) -> Finding:
        data, own = (self.trait.values, self.genome, self.trainer.relationships), self.search
        return sml(*data, bootstraps=own.bootstraps, alpha=own.alpha, random=self._random(5))

    def _bayes(self) -> Finding:
        own = self.trainer
        data = self.trait.values, self.genome, own.rotated
        return bayes(*data, fixed=own.fixed, sweeps=own.options.sweeps, seed=own.training.seed)

    def evidence(self) -> Evidence:
        """What judges the loci of every method."""
        kinship = self.trainer.relationships.additive if self.structure.needs_kinship else None
        data, dominance = (self.trait.values, self.genome, self.permutations), self.structure.cross == "f2"
        regression = Regression(*data, fixed=self.trainer.fixed, kinship=kinship, dominance=dominance)
        return Evidence(regression, alpha=self.search.alpha, random=self._random(6))


METHODS: dict[str, Callable[[TraitSearch], Finding]] = {
    "nd": TraitSearch._nd,
    "fcbf": TraitSearch._fcbf,
    "cim": TraitSearch._cim,
    "mr": TraitSearch._mr,
    "sml": TraitSearch._sml,
    "bayes": TraitSearch._bayes,
}


@dataclass(frozen=True)
class MethodResult:
    method: str
    loci: list[LocusEvidence]
    places: GeneticMap
    statistic: np.ndarray  # at each place
    threshold: float
    caution: str


@dataclass(frozen=True)
class TraitResult:
    trait: str
    methods: list[MethodResult] = field(default_factory=list)
    failure: str = ""


def search_trait(shared: Search, trait: str) -> TraitResult:
    """Each method's loci and scan."""
    try:
        own = TraitSearch(shared, trait)
        findings = {method: METHODS[method](own) for method in shared.methods}
        judge, results = own.evidence(), []
        for method, found in findings.items():
            loci, places = judge.describe(found.loci), found.places or own.genome.map
            results.append(MethodResult(method, loci, places, found.statistic, found.threshold, found.caution))
    except TraitError as error:
        return TraitResult(trait, failure=str(error))
    return TraitResult(trait, results)
