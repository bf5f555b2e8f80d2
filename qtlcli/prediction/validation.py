"""Nested cross-validation: the tasks, the work of one, and their predictions as one table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from qtlcli.errors import TraitError
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.relationships import NewLines
from qtlcli.prediction.folds import Folds
from qtlcli.prediction.genomic.selected import USUAL_SIZE
from qtlcli.prediction.models import MODELS, TOGETHER
from qtlcli.prediction.prediction import Fit
from qtlcli.prediction.trainer import Trainer, Trainers, TraitTrainer, trait_trainers

FOLD_COLUMNS = ["markers", "fcbf", "by_class"]
_SIZES = (*range(1, 11), 12, 14, 16, 18, 20, 25, 30, 40, 50, 75, 100, 150, 200, 300, 500, 750, 1000)


@dataclass(frozen=True)
class OuterFold:
    repeat: int
    number: int
    traits: list[str]
    together: bool = False  # for the models that fit all traits at once. Otherwise these have the same lines


@dataclass(frozen=True)
class Validation:
    """What all tasks share."""

    trainers: Trainers
    models: list[str]
    folds: Folds
    level: float
    beta: float
    max_width: int | None

    def tasks(self, traits: list[str]) -> list[OuterFold]:
        """Every fold of every repeat: for all traits, or a few at a time, as the models need."""
        values, batches = self.trainers.cohort.values, []
        if TOGETHER.keys() & set(self.models):
            batches.append((traits, True))
        if MODELS.keys() & set(self.models):
            batches += [(batch, False) for batch in values.batches(traits, 1 if self.folds.cells else 8)]
        return [
            OuterFold(repeat, int(fold), batch, together)
            for batch, together in batches
            for repeat in range(1, len(self.folds.of(batch[0])) + 1)
            for fold in np.setdiff1d([self.cell_folds(trait, repeat) for trait in batch], 0)
        ]

    def cell_folds(self, trait: str, repeat: int) -> np.ndarray:
        """Each line's fold for this trait, or 0 if it has no part."""
        return self.folds.of(trait)[repeat - 1] * self.trainers.cohort.values.measured(trait)


@dataclass(frozen=True)
class HeldOutPredictions:
    """Of one model, for one trait."""

    trait: str
    model: str
    lines: np.ndarray  # as rows of the cohort
    columns: dict[str, np.ndarray]  # of predictions.csv: one entry a line
    markers: int  # that the model used
    fcbf: float  # markers that FCBF kept; NaN for a model without it
    by_class: bool
    caution: str
    by_size: dict[int, np.ndarray] = field(default_factory=dict)  # a panel's predictions from its first markers


@dataclass(frozen=True)
class FoldResult:
    fold: OuterFold
    predictions: list[HeldOutPredictions] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # why, by trait


def validate_fold(shared: Validation, task: OuterFold) -> FoldResult:
    """Fit every model without one outer fold, and predict that fold."""
    result, folds = FoldResult(task), {trait: shared.cell_folds(trait, task.repeat) for trait in task.traits}
    hidden = {trait: (own == 0) | (own == task.number) for trait, own in folds.items()}
    rows = np.flatnonzero(~np.all(list(hidden.values()), axis=0))
    try:
        trainer = shared.trainers.on(task.traits, rows, (task.repeat, task.number), hidden)
        held_out = _HeldOut(shared, trainer, rows, {trait: own == task.number for trait, own in folds.items()})
        traits = trait_trainers(trainer, result.failures)
        if task.together:
            result.predictions.extend(held_out.together(dict(traits)))
            return result
    except TraitError as error:
        return FoldResult(task, failures=dict.fromkeys(task.traits, str(error)))
    models = [model for model in shared.models if model in MODELS]
    for name, trait in traits:
        try:
            result.predictions.extend([held_out.by(MODELS[model](trait), model, name, trait) for model in models])
        except TraitError as error:
            result.failures[name] = str(error)
    return result


class _HeldOut:
    """The lines with a cell in one fold. `rows` are the training lines, and `cells` marks each trait's own."""

    def __init__(self, shared: Validation, trainer: Trainer, rows: np.ndarray, cells: dict[str, np.ndarray]) -> None:
        self._shared, self._trainer, self._values = shared, trainer, shared.trainers.cohort.values
        self._lines = lines = np.flatnonzero(np.any(list(cells.values()), axis=0))
        self._cells = {trait: own[lines] for trait, own in cells.items()}
        calls = shared.trainers.cohort.population.genotypes.calls.take(lines, axis=1)
        dosages = Dosages(trainer.dosages.imputer, calls)
        products = partial(shared.trainers.gram.centred, dosages, lines, trainer.dosages, rows)
        tested = np.where(np.isin(lines, rows), np.searchsorted(rows, lines), -1)
        self._new = NewLines(dosages, trainer.dosages, products, np.float32, tested)
        self._covariates = trainer.with_components(self._values.covariates[lines], dosages)

    def by(self, fit: Fit, model: str, name: str, trait: TraitTrainer) -> HeldOutPredictions:
        """One fit's predictions, beside what was observed."""
        shared, values, distribution, own = self._shared, self._values, trait.distribution, self._cells[name]
        observed = trait.effects.remove(values.traits[name][self._lines], self._covariates)
        errors = np.nan_to_num(values.errors[name][self._lines]) if name in values.errors else None
        percentile, rank = distribution.place(observed)
        columns = {"observed": observed, "observed_percentile": percentile, "observed_rank": rank + 1}
        prediction = fit.predict(self._new, distribution, shared.level, errors)
        columns |= prediction.columns(distribution, shared.beta, shared.max_width)
        markers = len(self._new.dosages.imputer if fit.markers is None else fit.markers)
        fcbf = np.nan if fit.markers is None or model in TOGETHER else len(trait.filtered.markers)
        columns = {heading: column[own] for heading, column in columns.items()}
        return HeldOutPredictions(
            name, model, self._lines[own], columns, markers, fcbf, distribution.by_class, fit.caution
        )

    def together(self, traits: dict[str, TraitTrainer]) -> Iterator[HeldOutPredictions]:
        """By each of the models that fit these traits at once."""
        most = self._trainer.options.max_markers or USUAL_SIZE
        for model in (model for model in self._shared.models if model in TOGETHER and traits):
            fitted = TOGETHER[model](self._trainer, traits)
            results = [self.by(fit, model, *named) for fit, named in zip(fitted.fits, traits.items())]
            if fitted.smaller:
                for size in (*(size for size in _SIZES if size < most), most):
                    for result, fit, trait in zip(results, fitted.smaller(size), traits.values()):
                        predicted = fit.predict(self._new, trait.distribution, self._shared.level).predicted
                        result.by_size[size] = predicted[self._cells[result.trait]]
            yield from results


@dataclass(frozen=True)
class Outcome:
    predictions: pd.DataFrame  # also holds the FOLD_COLUMNS
    by_size: pd.DataFrame  # a panel's held-out predictions: trait, repeat, observed, and a column for each size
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
        return Outcome(pd.DataFrame(), pd.DataFrame(), failures, [])
    number = {trait: index for index, trait in enumerate(traits)}
    keys = [
        (number[own.trait], shared.models.index(own.model), result.fold.repeat, result.fold.number)
        for result, own in parts
    ]
    sizes, line = [len(own.lines) for _, own in parts], np.concatenate([own.lines for _, own in parts])
    trait_of, model_of, repeat, fold = np.repeat(keys, sizes, axis=0).T
    columns = {
        "trait": np.array(traits, dtype=object)[trait_of],
        "model": np.array(shared.models, dtype=object)[model_of],
        "repeat": repeat,
        "fold": fold,
        "id": np.array(shared.trainers.cohort.values.ids, dtype=object)[line],
        **{name: np.concatenate([own.columns[name] for _, own in parts]) for name in parts[0][1].columns},
        **{name: np.repeat([getattr(own, name) * 1 for _, own in parts], sizes) for name in FOLD_COLUMNS},
    }
    order = np.lexsort((line, repeat, model_of, trait_of))
    troubled = Counter((own.trait, own.model, own.caution) for _, own in parts if own.caution)
    cautions = [f"{trait}, {model}: in {count} of the folds {why}." for (trait, model, why), count in troubled.items()]
    panels = [
        pd.DataFrame(
            {"trait": own.trait, "repeat": result.fold.repeat, "observed": own.columns["observed"]} | own.by_size
        )
        for result, own in parts
        if own.by_size
    ]
    table = pd.DataFrame({name: values[order] for name, values in columns.items()})
    return Outcome(table, pd.concat(panels or [pd.DataFrame()], ignore_index=True), failures, cautions)
