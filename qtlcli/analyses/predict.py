"""`predict`: intervals for new lines, from their genotypes alone."""

import logging

import numpy as np
import pandas as pd

from qtlcli.analyses.describe import log_models
from qtlcli.analyses.inputs import require
from qtlcli.analyses.job import Job
from qtlcli.analyses.result import FileResult
from qtlcli.config import Settings
from qtlcli.data.genetic_map import natural_key
from qtlcli.data.genotypes import Genotypes
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing, suggest
from qtlcli.io.genotypes.alignment import Aligned, align, expectation, names_its_alleles
from qtlcli.io.genotypes.read import read_genotypes
from qtlcli.io.tables.ids import respell
from qtlcli.markers.phase import rare_alleles_turned
from qtlcli.prediction.model import Batch, FittedModel, TraitModel
from qtlcli.prediction.predicting import ANOTHER_LINE, Predictor

log = logging.getLogger(__name__)


def predict(job: Job, fitted: FittedModel) -> FileResult:
    settings, tables = job.settings, dict[str, pd.DataFrame]()
    traits = [trait for name in settings.data.traits for trait in traits_named(name, fitted)]
    new = read_new_lines(settings, fitted)
    fitted = fitted.only(list(dict.fromkeys(traits)) or fitted.traits)
    for batch in fitted.batches:
        calls, present = aligned_calls(settings, new, fitted, batch)
        tables |= Predictor(fitted, batch, present, settings.level).tables(calls, new.ids, job.runner.threads)
    log_models(fitted)
    table = pd.concat([tables[trait] for trait in fitted.traits], ignore_index=True)
    note_flags(table)
    if np.isinf(table["upper"] - table["lower"]).any():
        log.warning(
            "Some intervals are unbounded: the model has too few training lines for --level %g.", settings.level
        )
    return job.single("predictions.csv", table, digits=8)


def note_flags(table: pd.DataFrame) -> None:
    for flag, rows in table[table["flag"] != ""].groupby("flag"):
        ids = rows["id"].unique()
        outcome = "no records were used" if flag == ANOTHER_LINE else "the intervals may not hold"
        log.warning("Flagged as %r, so %s: %s (%s).", flag, outcome, counted(len(ids), "line"), listing(ids))


def traits_named(name: str, fitted: FittedModel) -> list[str]:
    """That trait, or else that trait in each environment."""
    (name,) = respell([name], fitted.trait_names)
    traits = [name] if name in fitted.traits else [trait for trait in fitted.traits if trait.startswith(f"{name}@")]
    if not traits:
        raise InputError(f"The model has no trait {name!r}. {suggest(name, fitted.traits)}")
    return traits


def read_new_lines(settings: Settings, fitted: FittedModel) -> Genotypes:
    """In natural order of id."""
    new = read_genotypes(require(settings.data.genotypes, "genotypes"), settings.data, expected=expectation(fitted))
    return new.take_lines(np.array(sorted(range(len(new.ids)), key=lambda line: natural_key(new.ids[line]))))


def aligned_calls(
    settings: Settings, new: Genotypes, fitted: FittedModel, batch: Batch
) -> tuple[np.ndarray, np.ndarray]:
    """The new lines' calls at a batch's markers (markers x lines), and the markers that the file has."""
    path = require(settings.data.genotypes, "genotypes")
    aligned = align(path, new, batch, fitted.coding)
    if not (settings.data.same_alleles or names_its_alleles(new)):
        _refuse_reversed(path, fitted.linked.contradiction(new) or rare_alleles_turned(aligned.calls, batch.imputer))
    for model in batch.models:
        _check_markers(path, aligned, batch, model, settings.max_missing)
    return aligned.calls, np.flatnonzero(~(aligned.absent | aligned.foreign))


def _refuse_reversed(path: str, sign: str) -> None:
    if sign:
        raise InputError(
            f"{path} seems to count other alleles than the training file: {sign}. That happens where each file counts "
            "its own minor allele. Export both together, or as VCF or PLINK .bed, which name the alleles. If they "
            "do count the same ones, and the lines are of another cross, use --set data.same_alleles=true."
        )


def _check_markers(path: str, aligned: Aligned, batch: Batch, model: TraitModel, most: float) -> None:
    needed = batch.needed(model)
    problems = [
        f"{counted(len(markers), 'marker')} {why} ({listing(batch.map.markers[marker] for marker in markers)})"
        for why, mask in (("absent", aligned.absent), ("with other alleles than in training", aligned.foreign))
        if len(markers := needed[mask[needed]])
    ]
    if (aligned.absent | aligned.foreign)[needed].sum() > most * len(needed):
        raise InputError(
            f"{path}: of the {len(needed):,} that the model of {model.trait!r} needs, {' and '.join(problems)}. "
            f"That is over {most:.0%} (max_missing). Check the names and the strand, or fit again on shared markers."
        )
    if problems:
        log.warning("%s: imputed %s.", model.trait, " and ".join(problems))
    if model is batch.models[0] and aligned.swapped.any():
        NOTES.info(
            "Realigned, with their alleles in the other order: %s.", counted(int(aligned.swapped.sum()), "marker")
        )
