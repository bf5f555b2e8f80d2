"""Fit one model to all lines, and keep only what predicting needs."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import heterozygosity
from qtlcli.errors import TraitError
from qtlcli.kernels.calls import REACH
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import Imputer
from qtlcli.prediction.model import Batch, TraitModel
from qtlcli.prediction.novelty import GenotypeFrequencies
from qtlcli.prediction.prediction import Fit
from qtlcli.prediction.study.linear import LinearFit
from qtlcli.prediction.trainer import MODELS, Trainer, Trainers, TraitTrainer

_BACKGROUND = 500  # markers that a sparse model keeps, to tell whether a new line is like its training lines


@dataclass(frozen=True)
class BatchResult:
    batch: Batch | None
    failures: dict[str, str]  # why, by trait


def fit_batch(shared: tuple[Trainers, str], traits: list[str]) -> BatchResult:
    """Fit the named model to traits that have the same lines."""
    (trainers, model), models, failures = shared, [], {}
    try:
        trainer = trainers.on(traits)
    except TraitError as error:
        return BatchResult(None, dict.fromkeys(traits, str(error)))
    for name in traits:
        try:
            trait = TraitTrainer(trainer, name)
            models.append(TraitModel(name, trait.distribution, MODELS[model](trait)))
        except TraitError as error:
            failures[name] = str(error)
    return BatchResult(_keep(trainer, models) if models else None, failures)


def _keep(trainer: Trainer, models: list[TraitModel]) -> Batch:
    imputer = trainer.dosages.imputer
    kept = np.unique(np.concatenate([_useful(imputer, model.fit) for model in models]))
    genotypes = trainer.training.population.genotypes.take_markers(imputer.source[kept])
    renumbered = [
        replace(model, fit=replace(model.fit, markers=np.searchsorted(kept, model.fit.markers)))
        if isinstance(model.fit, LinearFit)
        else model
        for model in models
    ]
    places, alleles = genotypes.map or GeneticMap.unplaced(genotypes.markers), genotypes.alleles.tolist()
    batch = Batch(places, alleles, imputer.subset(kept), heterozygosity(genotypes.calls), renumbered)
    if _is_panel(models[0].fit):  # which is handed to genotyping labs
        return replace(batch, frequencies=GenotypeFrequencies.of(Dosages(batch.imputer, genotypes.calls)))
    return replace(batch, calls=genotypes.calls)


def _is_panel(fit: Fit) -> bool:
    return isinstance(fit, LinearFit) and fit.selected


def _useful(imputer: Imputer, fit: Fit) -> np.ndarray:
    if fit.markers is None:
        return np.arange(len(imputer))
    if _is_panel(fit):
        return fit.markers if len(fit.markers) else np.arange(1)  # a batch has at least one
    parts = [fit.markers, np.linspace(0, len(imputer) - 1, _BACKGROUND).astype(int)]
    for neighbour in imputer.neighbour:
        flank = fit.markers
        for _ in range(REACH):
            flank = neighbour[flank]
            parts.append(flank := flank[flank >= 0])
    return np.concatenate(parts)
