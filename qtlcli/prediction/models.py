"""The tables of models: those that fit one trait at a time, and those that fit all traits together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from qtlcli.data.cohort import Cohort
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.relationships import NewLines
from qtlcli.prediction.genomic.bayes import fit_bayes
from qtlcli.prediction.genomic.fit import GenomicFit
from qtlcli.prediction.genomic.gblup import fit_gblup
from qtlcli.prediction.genomic.joint import JointTrait, derived_traits, fit_jointly
from qtlcli.prediction.genomic.posterior import RotatedMarkers
from qtlcli.prediction.genomic.selected import FullFit, SelectedFits
from qtlcli.prediction.prediction import Fit, TraitCovariance
from qtlcli.prediction.study.linear import LEARNERS, fit_linear
from qtlcli.prediction.trainer import Trainer, Trainers, TraitTrainer

PANEL, JOINT = "nd-bayes-selected", "nd-joint"


def _linear(trait: TraitTrainer, learner: str, selected: bool = False) -> Fit:
    return fit_linear(trait.search, learner, selected=selected, max_markers=trait.shared.options.max_markers)


def _gblup(trait: TraitTrainer) -> GenomicFit:
    shared = trait.shared
    if trait.is_score:
        return _by_thresholds(trait, RotatedMarkers.none(shared.exact.additive))
    kinship, folds = shared.weighted.additive, shared.group_folds
    return fit_gblup(trait.values, kinship, fixed=shared.fixed, errors=trait.errors, group_folds=folds)


def _bayes(trait: TraitTrainer, for_effects: bool = False) -> GenomicFit:
    shared = trait.shared
    if trait.is_score:
        return _by_thresholds(trait, shared.rotated_exactly)
    sweeps, seed, folds = shared.options.sweeps, shared.training.seed, shared.group_folds
    return fit_bayes(
        trait.values,
        shared.rotated,
        fixed=shared.fixed,
        errors=trait.errors,
        sweeps=sweeps,
        seed=seed,
        group_folds=folds,
        for_effects=for_effects,
    )


def _sampled(traits: Sequence[TraitTrainer], markers: RotatedMarkers) -> tuple[list[GenomicFit], TraitCovariance]:
    shared = traits[0].shared
    own = [JointTrait(trait.values, trait.is_score, trait.errors, shared.fixed.shape[1]) for trait in traits]
    seed, folds = shared.training.seed, shared.group_folds
    return fit_jointly(own, markers, sweeps=shared.options.sweeps, seed=seed, group_folds=folds)


def _by_thresholds(trait: TraitTrainer, markers: RotatedMarkers) -> GenomicFit:
    return replace(_sampled([trait], markers)[0][0], tested=None)


@dataclass(frozen=True)
class Together:
    """The fits of several traits, in their order."""

    fits: Sequence[Fit]
    covariance: TraitCovariance | None = None
    smaller: Callable[[int], Sequence[Fit]] | None = None  # the fits on a panel's first markers


def _joint(shared: Trainer, traits: Mapping[str, TraitTrainer]) -> Together:
    """A trait that follows from the others adds nothing, and would tie the sampler down. It is fitted alone."""
    every, markers = list(traits.values()), shared.rotated_standardised()
    derived = derived_traits(np.column_stack([trait.values for trait in every]))
    fits, own = _sampled([trait for trait, alone in zip(every, derived) if not alone], markers)
    for index in np.flatnonzero(derived):
        alone = _sampled([every[index]], markers)[0][0]
        fits.insert(index, replace(alone, caution="it follows from the traits before it, so it was fitted alone"))
    covariance = np.full((2, len(every), len(every)), np.nan)
    covariance[np.ix_(np.arange(2), ~derived, ~derived)] = own.genetic, own.residual
    return Together(fits, TraitCovariance(*covariance))


def _panel(shared: Trainer, traits: Mapping[str, TraitTrainer]) -> Together:
    """Each trait's full model is fitted to its own lines, as `nd-bayes` would be."""
    training, genotypes, full = shared.training, shared.training.population.genotypes, {}
    values = replace(training.values, covariates=shared.covariates)
    chromosome, options = _chromosomes(shared), shared.options
    others = Trainers(Cohort(training.population, values), replace(options, pcs=0))
    for batch in values.batches(list(traits), len(traits)):
        if batch == list(values.traits):
            own, lines = shared, NewLines(shared.dosages, shared.dosages, lambda: shared.relationships.gram)
        else:
            own = others.on(batch, fold=training.seed[1:])
            lines = NewLines(Dosages(own.dosages.imputer, genotypes.calls), own.dosages, precision=np.float32)
        for name in batch:
            fit = _bayes(TraitTrainer(own, name), for_effects=True)
            full[name] = FullFit.of(fit, own.dosages, lines, chromosome)
    folds = shared.inner_folds % 5
    chosen = SelectedFits([full[name] for name in traits], shared.dosages, chromosome, folds, options.max_markers)
    return Together(chosen.fits(chosen.size), smaller=chosen.fits)


def _chromosomes(shared: Trainer) -> np.ndarray:
    """Each marker's, from 0. A map that leaves many unplaced, or is in many pieces, counts as none."""
    genotypes = shared.training.population.genotypes
    if genotypes.map and genotypes.map.placed.mean() > 0.9:
        names, numbers = np.unique(genotypes.map.chromosome, return_inverse=True)
        if len(names) <= 100:
            return numbers
    return np.zeros(len(genotypes.markers), int)


MODELS: dict[str, Callable[[TraitTrainer], Fit]] = {
    **{name: partial(_linear, learner=name) for name in LEARNERS},
    **{f"{name}-selected": partial(_linear, learner=name, selected=True) for name in ("nd-lr", "nd-svm")},
    "gblup": _gblup,
    "nd-bayes": _bayes,
}
TOGETHER: dict[str, Callable[[Trainer, Mapping[str, TraitTrainer]], Together]] = {JOINT: _joint, PANEL: _panel}
ALL_MODELS = (*MODELS, *TOGETHER)
ON_ALL_MARKERS = ("gblup", "nd-bayes", JOINT)
SAMPLED = ("nd-bayes", JOINT, PANEL)
