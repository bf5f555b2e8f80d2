"""The table of models, and fitting them to the traits of one training set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from qtlcli.data.cohort import Cohort, TrainingSet
from qtlcli.errors import TraitError
from qtlcli.lazy import lazy
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.genome import genome_order
from qtlcli.markers.gram import SharedGram
from qtlcli.markers.imputation import learn_imputer
from qtlcli.markers.relationships import Relationships, Shortcut, project
from qtlcli.mixed.fixed import CovariateEffects, covariate_basis
from qtlcli.prediction.folds import assign_folds
from qtlcli.prediction.genomic.bayes import fit_bayes
from qtlcli.prediction.genomic.gblup import fit_gblup
from qtlcli.prediction.genomic.posterior import RotatedMarkers
from qtlcli.prediction.prediction import Fit
from qtlcli.prediction.ranks import Distribution
from qtlcli.prediction.study.fcbf import PackedCalls
from qtlcli.prediction.study.filtering import FilteredLines, filter_lines
from qtlcli.prediction.study.linear import LEARNERS, fit_linear
from qtlcli.prediction.study.search import InnerSearch


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    ranks: int
    inner_folds: int
    costs: tuple[float, ...]
    epsilons: tuple[float, ...]
    max_markers: int | None
    sweeps: int
    pcs: int
    seed: int


class Trainer:
    """Holds the work on the genotypes that traits and models share. Each part is done on first use."""

    def __init__(self, training: TrainingSet, options: ModelOptions, shortcut: Shortcut | None = None) -> None:
        self.training, self.options = training, options
        genotypes = training.population.genotypes
        self.dosages = Dosages(learn_imputer(genotypes), genotypes.calls)
        self.relationships = Relationships(self.dosages, shortcut)
        self.weighted = self.relationships.weighted(training.values.weights(next(iter(training.values.traits))))

    @lazy
    def packed(self) -> PackedCalls:
        return PackedCalls.of(self.dosages)

    @lazy
    def rotated(self) -> RotatedMarkers:
        order = genome_order(self.dosages.imputer.source, self.training.population.genotypes.map)
        return RotatedMarkers.of(self.dosages, self.weighted.radial, order)

    @lazy
    def inner_folds(self) -> np.ndarray:
        """Each line's."""
        seed, groups = (*self.training.seed, 1), self.training.population.groups
        return assign_folds(self.dosages.lines, self.options.inner_folds, seed, groups if self._has_groups else None)

    @property
    def _has_groups(self) -> bool:
        return self.training.population.groups is not None and len(set(self.training.population.groups)) > 1

    @property
    def group_folds(self) -> np.ndarray | None:
        """The inner folds, if they keep groups whole."""
        return self.inner_folds if self._has_groups else None

    @lazy
    def _loadings(self) -> np.ndarray:
        return self.relationships.loadings(self.options.pcs)

    def with_components(self, covariates: np.ndarray, dosages: Dosages) -> np.ndarray:
        """Any lines' covariates (lines x columns), and their place on the training lines' principal components."""
        return np.column_stack([covariates, project(dosages, self._loadings)]) if self.options.pcs else covariates

    @lazy
    def covariates(self) -> np.ndarray:
        """Lines x columns: all that is regressed out of the traits."""
        return self.with_components(self.training.values.covariates, self.dosages)

    @lazy
    def fixed(self) -> np.ndarray:
        """Lines x rank: an orthonormal basis of those."""
        return covariate_basis(self.covariates)


class TraitTrainer:
    """Holds the work on one trait that models share."""

    def __init__(self, shared: Trainer, trait: str) -> None:
        self.shared, self._measured = shared, shared.training.values.traits[trait]
        self.errors = shared.training.values.errors.get(trait)
        self.effects = CovariateEffects.estimate(self._measured, shared.covariates)
        self.values = self.effects.remove(self._measured, shared.covariates)
        if np.ptp(self.values) <= 1e-7 * np.ptp(self._measured):
            raise TraitError("no variation is left among the training lines")
        self.distribution = Distribution.of(self.values, shared.options.ranks)

    @lazy
    def filtered(self) -> FilteredLines:
        """FCBF on all the training lines."""
        return self._filter(np.zeros(len(self.values), bool))

    @lazy
    def search(self) -> InnerSearch:
        folds, options = self.shared.inner_folds, self.shared.options
        inner = [self._filter(folds == fold) for fold in np.unique(folds)]
        return InnerSearch(self.filtered, inner, costs=options.costs, epsilons=options.epsilons)

    def _filter(self, out: np.ndarray) -> FilteredLines:
        shared = self.shared
        data = shared.dosages, shared.packed, self._measured, shared.covariates
        return filter_lines(*data, out, ranks=shared.options.ranks, seed=shared.training.seed)


def _linear(trait: TraitTrainer, learner: str, selected: bool = False) -> Fit:
    return fit_linear(trait.search, learner, selected=selected, max_markers=trait.shared.options.max_markers)


def _gblup(trait: TraitTrainer) -> Fit:
    shared = trait.shared
    kinship, folds = shared.weighted.additive, shared.group_folds
    return fit_gblup(trait.values, kinship, fixed=shared.fixed, errors=trait.errors, group_folds=folds)


def _bayes(trait: TraitTrainer) -> Fit:
    shared = trait.shared
    sweeps, seed, folds = shared.options.sweeps, shared.training.seed, shared.group_folds
    return fit_bayes(
        trait.values,
        shared.rotated,
        fixed=shared.fixed,
        errors=trait.errors,
        sweeps=sweeps,
        seed=seed,
        group_folds=folds,
    )


ON_ALL_MARKERS = {"gblup": _gblup, "nd-bayes": _bayes}
MODELS: dict[str, Callable[[TraitTrainer], Fit]] = {
    **{name: partial(_linear, learner=name) for name in LEARNERS},
    **{f"{name}-selected": partial(_linear, learner=name, selected=True) for name in ("nd-lr", "nd-svm")},
    **ON_ALL_MARKERS,
}


class Trainers:
    """What the tasks of a run share: the cohort, from which each cuts its own training set."""

    def __init__(self, cohort: Cohort, options: ModelOptions) -> None:
        self.cohort, self.options = cohort, options
        self.gram = SharedGram(cohort.population.genotypes.calls)

    def on(self, traits: list[str], rows: np.ndarray | None = None, fold: tuple[int, int] = (0, 0)) -> Trainer:
        """For traits that have the same lines and weights: on those at `rows`, or else all. `fold` varies the seed."""
        rows = np.flatnonzero(self.cohort.values.measured(traits[0])) if rows is None else rows
        training = self.cohort.training_set(rows, traits, (self.options.seed, *fold))
        return Trainer(training, self.options, partial(self.gram.centred, rows, rows))

    def task_bytes(self, models: Sequence[str]) -> float:
        """About how much memory one training set takes."""
        markers, lines = self.cohort.population.genotypes.calls.shape
        needed = 1e8 + lines * markers * 11 / 8
        if self.options.pcs or ON_ALL_MARKERS.keys() & set(models):
            needed += 24.0 * lines**2
        if "nd-bayes" in models:
            needed += 1.0 * lines * markers + 1200.0 * markers
        return needed
