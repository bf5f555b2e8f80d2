"""The work on one training set that its traits and models share."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from qtlcli.data.cohort import Cohort, TrainingSet
from qtlcli.errors import TraitError
from qtlcli.lazy import lazy
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.genome import genome_order
from qtlcli.markers.imputation import learn_imputer
from qtlcli.markers.relationships import Relationships, project
from qtlcli.markers.shared_gram import SharedGram
from qtlcli.mixed.fixed import CovariateEffects, covariate_basis
from qtlcli.prediction.folds import assign_folds
from qtlcli.prediction.genomic.posterior import RotatedMarkers
from qtlcli.prediction.ranks import Distribution
from qtlcli.prediction.study.fcbf import PackedCalls
from qtlcli.prediction.study.filtering import FilteredLines, filter_lines
from qtlcli.prediction.study.search import InnerSearch

MOST_CLASSES = 10


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    ranks: int
    inner_folds: int
    costs: tuple[float, ...]
    epsilons: tuple[float, ...]
    max_markers: int | None
    sweeps: int
    radial_lines: int
    pcs: int
    seed: int


class Trainer:
    """Holds the work on the genotypes that traits and models share. Each part is done on first use."""

    def __init__(
        self, training: TrainingSet, options: ModelOptions, gram: Callable[[Dosages], np.ndarray | None] | None = None
    ) -> None:
        self.training, self.options = training, options
        genotypes = training.population.genotypes
        self.dosages = Dosages(learn_imputer(genotypes), genotypes.calls)
        shortcut = partial(gram, self.dosages) if gram else None
        self.relationships = Relationships(self.dosages, shortcut, radial_lines=options.radial_lines)

    @lazy
    def weighted(self) -> Relationships:
        """For traits that have the same lines and weights."""
        values = self.training.values
        return self.relationships.weighted(values.weights(next(iter(values.traits))))

    @lazy
    def packed(self) -> PackedCalls:
        return PackedCalls.of(self.dosages)

    @lazy
    def exact(self) -> Relationships:
        """Unweighted, for the sampler that draws cells and liabilities. It cannot correct an approximation."""
        return self.relationships.exactly()

    @lazy
    def rotated(self) -> RotatedMarkers:
        return self.rotated_exactly if self.weighted is self.exact else self._rotate(self.weighted)

    @lazy
    def rotated_exactly(self) -> RotatedMarkers:
        return self._rotate(self.exact)

    def rotated_standardised(self) -> RotatedMarkers:
        """In the basis of a kernel in which rare alleles count as much as common ones."""
        dosages = self.dosages.standardised()
        return self._rotate(Relationships(dosages, radial_lines=self.options.radial_lines, exact=True, joint=True))

    def _rotate(self, relationships: Relationships) -> RotatedMarkers:
        order = genome_order(self.dosages.imputer.source, self.training.population.genotypes.map)
        return RotatedMarkers.of(self.dosages, relationships.radial, order)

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
    """Holds the work on one trait that models share. Only those that fit traits together allow missing values."""

    def __init__(self, shared: Trainer, trait: str) -> None:
        self.shared, self._measured = shared, shared.training.values.traits[trait]
        self.errors = shared.training.values.errors.get(trait)
        seen = shared.training.values.measured(trait)
        self.effects = CovariateEffects.estimate(self._measured[seen], shared.covariates[seen])
        self.values = self.effects.remove(self._measured, shared.covariates)
        if np.ptp(self.values[seen]) <= 1e-7 * np.ptp(self._measured[seen]):
            raise TraitError("no variation is left among the training lines")
        self.distribution = Distribution.of_trait(
            self.values[seen], shared.options.ranks, adjusted=shared.covariates.size > 0
        )

    @property
    def is_score(self) -> bool:
        """Whether the trait is in a few ordered classes, for which the genomic models have thresholds."""
        is_few = len(self.distribution.distinct) <= MOST_CLASSES and not self.shared.covariates.size
        return is_few or self.distribution.by_class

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
        return filter_lines(*data, out, whole=self.distribution, seed=shared.training.seed)


def trait_trainers(shared: Trainer, failures: dict[str, str]) -> Iterator[tuple[str, TraitTrainer]]:
    """Of each trait that can be learned. `failures` gets the reason for each that cannot."""
    for name in shared.training.values.traits:
        try:
            trait = TraitTrainer(shared, name)
        except TraitError as error:
            failures[name] = str(error)
        else:
            yield name, trait


class Trainers:
    """What the tasks of a run share: the cohort, from which each cuts its own training set."""

    def __init__(self, cohort: Cohort, options: ModelOptions) -> None:
        self.cohort, self.options = cohort, options
        self.gram = SharedGram(cohort.population.genotypes)

    def lines_of(self, traits: list[str]) -> np.ndarray:
        """Those that have a value of any."""
        return np.flatnonzero(np.any([self.cohort.values.measured(trait) for trait in traits], axis=0))

    def on(
        self,
        traits: list[str],
        rows: np.ndarray | None = None,
        fold: tuple[int, ...] = (0, 0),
        hidden: Mapping[str, np.ndarray] | None = None,
    ) -> Trainer:
        """On the lines at `rows`, or else all that have a value, less any `hidden` cells. `fold` varies the seed."""
        lines = self.lines_of(traits) if rows is None else rows
        training = self.cohort.training_set(lines, traits, (self.options.seed, *fold), hidden)
        return Trainer(training, self.options, None if rows is None else partial(self._shared_gram, rows))

    def _shared_gram(self, rows: np.ndarray, dosages: Dosages) -> np.ndarray | None:
        return self.gram.centred(dosages, rows, dosages, rows)
