"""Nested cross-validation: the tasks, and the work of one."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort
from qtlcli.learn.forecast import NewLines
from qtlcli.learn.models import MODELS
from qtlcli.learn.training import Lines, Training


@dataclass(frozen=True)
class Validation:
    """What all tasks share."""

    cohort: Cohort
    settings: Settings
    models: list[str]
    folds: np.ndarray  # repeats x lines, from 1; 0 leaves a line out

    def tasks(self, traits: list[str]) -> list["Fold"]:
        return [
            Fold(repeat, int(fold), batch)
            for batch in self.cohort.batches(traits)
            for repeat, folds in enumerate(self.folds, 1)
            for fold in np.unique(folds[self.cohort.has_value(batch[0]) & (folds > 0)])
        ]


@dataclass(frozen=True)
class Fold:
    repeat: int
    number: int
    traits: list[str]  # which have the same lines


def validate_fold(shared: Validation, task: Fold) -> dict[str, np.ndarray]:
    """Every model's predictions for one outer fold, under keys such as '0/predicted' for the task's first trait."""
    folds = shared.folds[task.repeat - 1]
    usable = shared.cohort.has_value(task.traits[0]) & (folds > 0)
    rows, held_out = np.flatnonzero(usable & (folds != task.number)), np.flatnonzero(usable & (folds == task.number))
    results: dict[str, np.ndarray] = {}
    lines = new = None
    for index, trait in enumerate(task.traits):
        try:
            lines = lines or Lines(shared.cohort, rows, shared.settings, (task.repeat, task.number))
            new = new or lines.held_out(held_out)
            columns = _predict(Training(lines, trait), shared.models, new, held_out)
        except (ValueError, ArithmeticError) as error:
            columns = {"failure": np.array(f"in fold {task.number}, {error}")}
        results |= {f"{index}/{name}": values for name, values in columns.items()}
    return results


def _predict(training: Training, models: list[str], new: NewLines, held_out: np.ndarray) -> dict[str, np.ndarray]:
    settings, distribution = training.settings, training.distribution
    observed = training.adjusted(held_out, training.lines.rows)
    percentile, rank = distribution.place(observed)
    tables, cautions = [], []
    for model in models:
        fit = MODELS[model](training)
        columns = fit.forecast(new, distribution, settings.level).columns(
            distribution, settings.beta, settings.max_width
        )
        markers = len(new.panel if fit.markers is None else fit.markers)
        seen = {"line": held_out, "observed": observed, "observed_percentile": percentile, "observed_rank": rank + 1}
        kept = len(training.whole.markers) if fit.markers is not None else np.nan
        tables.append(
            seen | columns | {"markers": np.full(len(rank), markers), "fcbf": np.full(len(rank), float(kept))}
        )
        cautions.append(fit.caution)
    # Two arrays rather than twenty, because saving a task costs by the array.
    names = list(tables[0])
    values = np.array([[table[name] for name in names] for table in tables], dtype=float)
    return {"values": values, "text": np.array([",".join(names), *cautions])}


@dataclass(frozen=True)
class Outcome:
    predictions: pd.DataFrame  # also holds each fold's `markers` and `fcbf` counts
    failures: dict[str, str]
    cautions: list[str]


def collect(shared: Validation, traits: list[str], tasks: list[Fold], results: list[dict[str, np.ndarray]]) -> Outcome:
    """One table, ordered by trait, model, repeat and id. A trait that failed in any fold is left out whole."""
    blocks, names = [], []
    failures: dict[str, str] = {}
    troubled: Counter[tuple[str, int, str]] = Counter()
    for task, result in zip(tasks, results):
        for index, trait in enumerate(task.traits):
            if f"{index}/failure" in result:
                failures.setdefault(trait, str(result[f"{index}/failure"]))
                continue
            header, *cautions = result[f"{index}/text"].tolist()
            names = header.split(",")
            for model, (values, caution) in enumerate(zip(result[f"{index}/values"], cautions)):
                keys = np.array([traits.index(trait), model, task.repeat, task.number])
                blocks.append(np.vstack([np.tile(keys[:, None], values.shape[1]), values]))
                if caution:
                    troubled[trait, model, caution] += 1
    if set(traits) <= set(failures):
        return Outcome(pd.DataFrame(), failures, [])
    stacked = np.hstack(blocks)
    stacked = stacked[:, ~np.isin(stacked[0], [traits.index(trait) for trait in failures])]
    table = pd.DataFrame(
        stacked[:, np.lexsort(stacked[[4, 2, 1, 0]])].T, columns=["trait", "model", "repeat", "fold", *names]
    )
    table = table.astype(dict.fromkeys(["repeat", "fold", "observed_rank", "rank", "rank_low", "rank_high"], int))
    for column, labels in (("trait", traits), ("model", shared.models), ("line", shared.cohort.trial.ids)):
        table[column] = np.array(labels, dtype=object)[table[column].to_numpy(int)]
    warnings = [
        f"{trait}, {shared.models[model]}: in {count} of the folds {text}."
        for (trait, model, text), count in troubled.items()
    ]
    return Outcome(table.rename(columns={"line": "id"}), failures, warnings)
