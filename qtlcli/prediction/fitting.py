"""Fit one model to all lines, and keep only what predicting needs."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import heterozygosity
from qtlcli.errors import TraitError
from qtlcli.kernels.calls import REACH
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import Imputer
from qtlcli.markers.marker_kernel import MarkerKernel
from qtlcli.prediction.genomic.fit import GenomicFit
from qtlcli.prediction.model import Batch, TraitModel
from qtlcli.prediction.models import MODELS, TOGETHER
from qtlcli.prediction.novelty import GenotypeFrequencies, reference_lines
from qtlcli.prediction.prediction import Fit
from qtlcli.prediction.stand_ins import stand_ins
from qtlcli.prediction.study.linear import LinearFit
from qtlcli.prediction.trainer import Trainer, Trainers, TraitTrainer, trait_trainers
from qtlcli.prediction.training_calls import TrainingCalls, compacted
from qtlcli.threads import spread

_SLOW = 1e11  # multiplications. A matrix that takes more is kept, if that adds less than the calls take
_BACKGROUND = 500  # markers that a sparse model keeps, to tell whether a new line is like its training lines


@dataclass(frozen=True)
class Fitting:
    """What all tasks share."""

    trainers: Trainers
    model: str
    batches: int

    def keeps(self, size: int, terms: int) -> bool:
        """Whether the model keeps a square matrix of this `size`, each of whose entries sums so many `terms`."""
        return size**2 * terms > _SLOW and terms > 4 * size * self.batches


@dataclass(frozen=True)
class BatchResult:
    batch: Batch | None
    failures: dict[str, str]  # why, by trait


def fit_batch(shared: Fitting, traits: list[str]) -> BatchResult:
    """Fit the model to traits that have the same lines, or to all if it fits them together."""
    failures: dict[str, str] = {}

    def fitted(name: str) -> TraitModel | None:
        try:
            trait = TraitTrainer(trainer, name)
            return _trait_model(shared, name, trait, MODELS[shared.model](trait))
        except TraitError as error:
            failures[name] = str(error)
            return None

    try:
        trainer = shared.trainers.on(traits)
        if shared.model in TOGETHER:
            own = dict(trait_trainers(trainer, failures))
            return BatchResult(_together(shared, trainer, own) if own else None, failures)
    except TraitError as error:
        return BatchResult(None, dict.fromkeys(traits, str(error)))
    # The first trait does the work that they share, and spreads that.
    models = [model for model in (fitted(traits[0]), *spread(fitted, traits[1:])) if model]
    failures = {name: failures[name] for name in traits if name in failures}
    return BatchResult(_keep(shared, trainer, models) if models else None, failures)


def on_one_table(batches: list[Batch]) -> list[Batch]:
    """With the training lines' calls held once, whichever lines each trait has."""
    kept = iter(compacted([batch.kept for batch in batches if batch.kept]))
    return [replace(batch, kept=next(kept)) if batch.kept else batch for batch in batches]


def _together(shared: Fitting, trainer: Trainer, traits: dict[str, TraitTrainer]) -> Batch:
    fitted = TOGETHER[shared.model](trainer, traits)
    models = [_trait_model(shared, name, own, fit) for (name, own), fit in zip(traits.items(), fitted.fits)]
    ids = trainer.training.values.ids if fitted.covariance else None
    return replace(_keep(shared, trainer, models, ids), covariance=fitted.covariance)


def _trait_model(shared: Fitting, name: str, trait: TraitTrainer, fit: Fit) -> TraitModel:
    if isinstance(fit, GenomicFit) and (term := fit.term):
        is_kept = isinstance(term.kernel, MarkerKernel) and shared.keeps(len(term.kernel.centre), len(trait.values))
        fit = fit if is_kept else replace(fit, term=term.without_directions())
    return TraitModel(name, trait.distribution, fit)


def _keep(shared: Fitting, trainer: Trainer, models: list[TraitModel], ids: list[str] | None = None) -> Batch:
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
    batch = Batch(places, alleles, imputer.subset(kept), heterozygosity(genotypes.calls), renumbered, ids=ids)
    if models[0].fit.is_panel:  # it is handed to genotyping labs, so it holds no line's calls
        frequencies = GenotypeFrequencies.of(Dosages(batch.imputer, genotypes.calls))
        return replace(batch, frequencies=frequencies, stand_ins=stand_ins(whole, trainer.dosages, kept))
    lines, gram = shared.trainers.lines_of(list(trainer.training.values.traits)), None
    terms = [model.fit.term for model in models if isinstance(model.fit, GenomicFit) and model.fit.term]
    if not ids and all(isinstance(term.kernel, MarkerKernel) and term.directions for term in terms):
        lines = lines[reference_lines(len(lines))]
    elif not ids and shared.keeps(len(lines), len(kept)):
        gram = trainer.relationships.gram
    table = shared.trainers.cohort.population.genotypes.calls
    return replace(batch, kept=TrainingCalls(table, imputer.source[kept], lines, gram))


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
