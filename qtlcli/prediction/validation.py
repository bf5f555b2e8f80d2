"""Nested cross-validation: the tasks, the work of one, and their predictions as one table."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from qtlcli.errors import TraitError
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.relationships import NewLines
from qtlcli.prediction.trainer import MODELS, Trainers, TraitTrainer


@dataclass(frozen=True)
class OuterFold:
    repeat: int
    number: int
    traits: list[str]  # which have the same lines


@dataclass(frozen=True)
class Validation:
    """What all tasks share."""

    trainers: Trainers
    models: list[str]
    folds: np.ndarray  # repeats x lines, from 1; 0 leaves a line out
    level: float
    beta: float
    max_width: int

    def tasks(self, traits: list[str]) -> list[OuterFold]:
        """Every fold of every repeat, for a few traits at a time."""
        values = self.trainers.cohort.values
        return [
            OuterFold(repeat, int(fold), batch)
            for batch in values.batches(traits)
            for repeat, folds in enumerate(self.folds, 1)
            for fold in np.unique(folds[values.measured(batch[0]) & (folds > 0)])
        ]


@dataclass(frozen=True)
class HeldOutPredictions:
    """Of one model, for one trait."""

    trait: str
    model: str
    columns: dict[str, np.ndarray]  # of predictions.csv: one entry a held-out line
    markers: int  # that the model used
    fcbf: float  # markers that FCBF kept; NaN for a model on all markers
    caution: str


@dataclass(frozen=True)
class FoldResult:
    fold: OuterFold
    lines: np.ndarray  # held out, as rows of the cohort
    predictions: list[HeldOutPredictions] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # why, by trait


def validate_fold(shared: Validation, task: OuterFold) -> FoldResult:
    """Fit every model without one outer fold, and predict that fold."""
    cohort, folds = shared.trainers.cohort, shared.folds[task.repeat - 1]
    usable = cohort.values.measured(task.traits[0]) & (folds > 0)
    rows, held_out = np.flatnonzero(usable & (folds != task.number)), np.flatnonzero(usable & (folds == task.number))
    try:
        trainer = shared.trainers.on(task.traits, rows, (task.repeat, task.number))
    except TraitError as error:
        return FoldResult(task, held_out, failures=dict.fromkeys(task.traits, str(error)))
    dosages = Dosages(trainer.dosages.imputer, cohort.population.genotypes.calls.take(held_out, axis=1))
    new = NewLines(dosages, trainer.dosages, partial(shared.trainers.gram.centred, held_out, rows), np.float32)
    result, covariates = (
        FoldResult(task, held_out),
        trainer.with_components(cohort.values.covariates[held_out], dosages),
    )
    for name in task.traits:
        try:
            trait = TraitTrainer(trainer, name)
            observed = trait.effects.remove(cohort.values.traits[name][held_out], covariates)
            errors = cohort.values.errors[name][held_out] if name in cohort.values.errors else None
            result.predictions.extend(
                [_predict(shared, name, trait, model, new, observed, errors) for model in shared.models]
            )
        except TraitError as error:
            result.failures[name] = str(error)
    return result


def _predict(
    shared: Validation,
    name: str,
    trait: TraitTrainer,
    model: str,
    new: NewLines,
    observed: np.ndarray,
    errors: np.ndarray | None,
) -> HeldOutPredictions:
    fit, distribution = MODELS[model](trait), trait.distribution
    percentile, rank = distribution.place(observed)
    columns = {"observed": observed, "observed_percentile": percentile, "observed_rank": rank + 1}
    columns |= fit.predict(new, distribution, shared.level, errors).columns(distribution, shared.beta, shared.max_width)
    if fit.markers is None:
        return HeldOutPredictions(name, model, columns, len(new.dosages.imputer), np.nan, fit.caution)
    return HeldOutPredictions(name, model, columns, len(fit.markers), len(trait.filtered.markers), fit.caution)


@dataclass(frozen=True)
class Outcome:
    predictions: pd.DataFrame  # also holds each fold's `markers` and `fcbf` counts
    failures: dict[str, str]
    cautions: list[str]


def collect(shared: Validation, traits: list[str], results: list[FoldResult]) -> Outcome:
    """One table, ordered by trait, model, repeat and id. A trait that failed in any fold is left out whole."""
    failures: dict[str, str] = {}
    for result in results:
        for trait, why in result.failures.items():
            failures.setdefault(trait, f"in fold {result.fold.number}, {why}")
    parts = [(result, own) for result in results for own in result.predictions if own.trait not in failures]
    if not parts:
        return Outcome(pd.DataFrame(), failures, [])
    number = {trait: index for index, trait in enumerate(traits)}
    keys = [
        (number[own.trait], shared.models.index(own.model), result.fold.repeat, result.fold.number)
        for result, own in parts
    ]
    sizes, line = [len(result.lines) for result, _ in parts], np.concatenate([result.lines for result, _ in parts])
    trait_of, model_of, repeat, fold = np.repeat(keys, sizes, axis=0).T
    columns = {
        "trait": np.array(traits, dtype=object)[trait_of],
        "model": np.array(shared.models, dtype=object)[model_of],
        "repeat": repeat,
        "fold": fold,
        "id": np.array(shared.trainers.cohort.values.ids, dtype=object)[line],
        **{name: np.concatenate([own.columns[name] for _, own in parts]) for name in parts[0][1].columns},
        "markers": np.repeat([own.markers for _, own in parts], sizes),
        "fcbf": np.repeat([own.fcbf for _, own in parts], sizes),
    }
    order = np.lexsort((line, repeat, model_of, trait_of))
    troubled = Counter((own.trait, own.model, own.caution) for _, own in parts if own.caution)
    cautions = [f"{trait}, {model}: in {count} of the folds {why}." for (trait, model, why), count in troubled.items()]
    return Outcome(pd.DataFrame({name: values[order] for name, values in columns.items()}), failures, cautions)
