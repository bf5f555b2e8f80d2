"""`predict`: intervals for new lines, from their genotypes alone."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from qtlcli.config import Settings
from qtlcli.config.load import input_paths
from qtlcli.data.genetic_map import natural_key
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing, suggest
from qtlcli.io.alignment import Aligned, align, expectation
from qtlcli.io.cohort import require
from qtlcli.io.genotypes.read import read_genotypes
from qtlcli.io.model_file import read_model
from qtlcli.io.results.atomic import check_target, deliver
from qtlcli.io.results.csv_out import csv_bytes
from qtlcli.learn.forecast import NewLines
from qtlcli.learn.novelty import missing_share, unlike_training
from qtlcli.learn.trained import Batch, Trained, TraitModel
from qtlcli.runtime.pool import one_blas_thread
from qtlcli.workflows.describe import log_models

log = logging.getLogger(__name__)
_LINES_AT_ONCE = 4000


def run(settings: Settings, model_file: str) -> None:
    check_target(settings.out, [Path(model_file), *input_paths(settings)])
    path, trained = require(settings.data.genotypes, "genotypes"), read_model(model_file)
    for trait in settings.data.traits:
        if trait not in trained.traits:
            raise InputError(f"{model_file} has no model of {trait!r}. {suggest(trait, trained.traits)}")
    trained = replace(trained, traits=list(dict.fromkeys(settings.data.traits)) or trained.traits)
    new = read_genotypes(path, settings.data, expected=expectation(trained))
    new = new.take_lines(np.array(sorted(range(len(new.ids)), key=lambda line: natural_key(new.ids[line]))))
    tables: dict[str, pd.DataFrame] = {}
    with one_blas_thread():
        for batch in trained.batches:
            if models := [model for model in batch.models if model.trait in trained.traits]:
                aligned = align(path, new, batch, trained.coding)
                for model in models:
                    _check_markers(path, aligned, batch, model, settings.max_missing)
                tables |= _predict(trained, batch, models, aligned, new.ids, settings.level)
    log_models(trained)
    table = pd.concat([tables[trait] for trait in trained.traits])
    for flag, rows in table[table["flag"] != ""].groupby("flag"):
        ids = rows["id"].unique()
        log.warning(
            "Flagged as %r, so the intervals may not hold: %s (%s).", flag, counted(len(ids), "line"), listing(ids)
        )
    if np.isinf(table["upper"] - table["lower"]).any():
        log.warning(
            "Some intervals are unbounded: the model has too few training lines for --level %g.", settings.level
        )
    deliver(settings.out, csv_bytes(table, digits=8))


def _check_markers(path: str, aligned: Aligned, batch: Batch, model: TraitModel, most: float) -> None:
    needed = batch.needed(model)
    problems = [
        f"{counted(len(markers), 'marker')} {why} ({listing(batch.markers[marker] for marker in markers)})"
        for why, mask in (("absent", aligned.absent), ("with other alleles than in training", aligned.foreign))
        if len(markers := needed[mask[needed]])
    ]
    if (aligned.absent | aligned.foreign)[needed].sum() > most * len(needed):
        raise InputError(
            f"{path}: of the {len(needed):,} that the model of {model.trait!r} needs, {' and '.join(problems)}. "
            f"That is over {most:.0%} (max_missing). Check the names and the strand, or fit again on shared markers."
        )
    if problems:
        log.warning("%s: filled in %s.", model.trait, " and ".join(problems))
    if model is batch.models[0] and aligned.swapped.any():
        NOTES.info(
            "Realigned, with their alleles in the other order: %s.", counted(int(aligned.swapped.sum()), "marker")
        )


def _predict(
    trained: Trained, batch: Batch, models: list[TraitModel], aligned: Aligned, ids: list[str], level: float
) -> dict[str, pd.DataFrame]:
    parts: dict[str, list[pd.DataFrame]] = {model.trait: [] for model in models}
    present = np.flatnonzero(~(aligned.absent | aligned.foreign))
    for start in range(0, len(ids), _LINES_AT_ONCE):
        new = NewLines.against(batch.reference, np.ascontiguousarray(aligned.calls[:, start : start + _LINES_AT_ONCE]))
        unlike = unlike_training(batch.reference, new.calls, present)
        for model in models:
            forecast = model.fit.forecast(new, model.distribution, level)
            columns = forecast.columns(model.distribution, trained.beta, trained.max_width)
            sparse = missing_share(new.calls, batch.needed(model)) > 0.3
            flag = np.where(sparse, "many missing calls", np.where(unlike, "unlike training", ""))
            names = {"id": ids[start : start + _LINES_AT_ONCE], "trait": model.trait}
            parts[model.trait].append(pd.DataFrame(names | columns | {"flag": flag}))
    return {trait: pd.concat(tables) for trait, tables in parts.items()}
