"""Fit one model to all lines, and keep only what predicting needs."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import heterozygosity
from qtlcli.errors import TraitError
from qtlcli.kernels.calls import REACH
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import Imputer
from qtlcli.prediction.genomic.fit import GenomicFit
from qtlcli.prediction.model import Batch, TraitModel
from qtlcli.prediction.models import MODELS, TOGETHER
from qtlcli.prediction.novelty import GenotypeFrequencies
from qtlcli.prediction.prediction import Fit
from qtlcli.prediction.stand_ins import stand_ins
from qtlcli.prediction.study.linear import LinearFit
from qtlcli.prediction.trainer import Trainer, Trainers, TraitTrainer, trait_trainers

_BACKGROUND = 500  # markers that a sparse model keeps, to tell whether a new line is like its training lines


@dataclass(frozen=True)
class BatchResult:
    batch: Batch | None
    failures: dict[str, str]  # why, by trait


def fit_batch(shared: tuple[Trainers, str], traits: list[str]) -> BatchResult:
    """Fit the named model to traits that have the same lines, or to all if it fits them together."""
    (trainers, model), models, failures = shared, [], dict[str, str]()
    try:
        trainer = trainers.on(traits)
        if model in TOGETHER:
            own = dict(trait_trainers(trainer, failures))
            return BatchResult(_together(trainer, model, own) if own else None, failures)
    except TraitError as error:
        return BatchResult(None, dict.fromkeys(traits, str(error)))
    for name, trait in trait_trainers(trainer, failures):
        try:
            models.append(TraitModel(name, trait.distribution, MODELS[model](trait)))
        except TraitError as error:
            failures[name] = str(error)
    return BatchResult(_keep(trainer, models) if models else None, failures)


def _together(trainer: Trainer, model: str, traits: dict[str, TraitTrainer]) -> Batch:
    fitted = TOGETHER[model](trainer, traits)
    models = [TraitModel(name, own.distribution, fit) for (name, own), fit in zip(traits.items(), fitted.fits)]
    ids = trainer.training.values.ids if fitted.covariance else None
    return replace(_keep(trainer, models), ids=ids, covariance=fitted.covariance)


def _keep(trainer: Trainer, models: list[TraitModel]) -> Batch:
    imputer, whole = trainer.dosages.imputer, trainer.training.population.genotypes
    kept = np.unique(np.concatenate([_useful(imputer, model.fit) for model in models]))
    genotypes = whole.take_markers(imputer.source[kept])
    renumbered = [
        replace(model, fit=replace(model.fit, markers=np.searchsorted(kept, model.fit.markers)))
        if isinstance(model.fit, LinearFit | GenomicFit) and model.fit.markers is not None
        else model
        for model in models
    ]
    places, alleles = genotypes.map or GeneticMap.unplaced(genotypes.markers), genotypes.alleles.tolist()
    batch = Batch(places, alleles, imputer.subset(kept), heterozygosity(genotypes.calls), renumbered)
    if not models[0].fit.is_panel:
        return replace(batch, calls=genotypes.calls)
    # A panel is handed to genotyping labs, so it holds no line's calls.
    frequencies = GenotypeFrequencies.of(Dosages(batch.imputer, genotypes.calls))
    return replace(batch, frequencies=frequencies, stand_ins=stand_ins(whole, trainer.dosages, kept))


def _useful(imputer: Imputer, fit: Fit) -> np.ndarray:
    if fit.markers is None:
        return np.arange(len(imputer))
    if fit.is_panel:
        return fit.markers if len(fit.markers) else np.arange(1)  # a batch has at least one
    parts = [fit.markers, np.linspace(0, len(imputer) - 1, _BACKGROUND).astype(int)]
    for neighbour in imputer.neighbour:
        flank = fit.markers
        for _ in range(REACH):
            flank = neighbour[flank]
            parts.append(flank := flank[flank >= 0])
    return np.concatenate(parts)
