"""Run the folds and score them, for `evaluate` and for `fit --validate`."""

import logging

import numpy as np
import pandas as pd

from qtlcli.analyses.job import Job
from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort
from qtlcli.errors import InputError, counted, require_some
from qtlcli.io.folds import read_folds
from qtlcli.prediction.folds import Folds, assign_cell_folds, assign_folds
from qtlcli.prediction.footprint import task_bytes
from qtlcli.prediction.scores import families_of, score
from qtlcli.prediction.trainer import Trainers
from qtlcli.prediction.validation import Outcome, Validation, collect, validate_fold

log = logging.getLogger(__name__)
MEMORY_ADVICE = "Use a larger machine, fewer markers, or only lighter models, such as --model gblup or --model nd-lr."


def outer_folds(cohort: Cohort, settings: Settings) -> Folds:
    """The user's own, or else assigned from the seed."""
    lines, traits, groups, options = len(cohort.values.ids), cohort.values.traits, cohort.population.groups, settings.cv
    by_cell = options.hold_out == "cells"
    if by_cell and len(traits) < 2:
        raise InputError("--hold-out cells needs several traits. Name more, or add --by-environment.")
    if options.folds_file:
        return _given_folds(options.folds_file, cohort, settings)
    if groups is not None and (count := len(set(groups))) < 2:
        raise InputError(f"--group {options.group} has {counted(count, 'group')}. Holding one out needs two.")
    if groups is None and lines < options.folds:
        raise InputError(f"{counted(lines, 'line')} cannot fill {options.folds} folds. Add lines, or lower cv.folds.")
    seeds = [(settings.seed, repeat) for repeat in range(1, (options.repeats or 1) + 1)]
    if not by_cell:
        return Folds(np.array([assign_folds(lines, options.folds, seed, groups) + 1 for seed in seeds]))
    cells = np.array([assign_cell_folds(lines, len(traits), options.folds, seed, groups) + 1 for seed in seeds])
    return Folds(cells=dict(zip(traits, cells.swapaxes(0, 1))))


def _given_folds(path: str, cohort: Cohort, settings: Settings) -> Folds:
    repeats, groups = settings.cv.repeats, cohort.population.groups
    folds = read_folds(path, settings.data, cohort.values, by_cell=settings.cv.hold_out == "cells")
    for table in folds.cells.values() if folds.lines is None else [folds.lines]:
        if (repeats or 0) > len(table):
            raise InputError(f"{path} has {counted(len(table), 'repeat')}. Lower --repeats, or leave it out.")
        if groups is not None:
            for row in table:
                first: dict[str, int] = {}
                for group, fold in zip(groups[row > 0].tolist(), row[row > 0]):
                    if first.setdefault(group, fold) != fold:
                        raise InputError(f"{path} splits the group {group!r}. Keep it whole, or drop --group.")
    cells = {trait: own[:repeats] for trait, own in folds.cells.items()}
    return Folds(None if folds.lines is None else folds.lines[:repeats], cells)


def cross_validate(
    job: Job, trainers: Trainers, models: list[str], traits: list[str], folds: Folds
) -> tuple[Outcome, pd.DataFrame]:
    """The held-out predictions, and their scores by trait and model."""
    settings, cohort = job.settings, trainers.cohort
    size = task_bytes(trainers, models, len(traits), in_folds=True)
    job.runner.check_memory(size, MEMORY_ADVICE)
    shared = Validation(trainers, models, folds, settings.level, settings.beta, settings.max_width)
    outcome = collect(
        shared, traits, job.runner.map("Cross-validation", validate_fold, shared, shared.tasks(traits), size)
    )
    require_some(traits, outcome.failures)
    for caution in outcome.cautions:
        log.warning("%s", caution)
    if np.isinf(outcome.predictions["upper"] - outcome.predictions["lower"]).any():
        log.warning("Some intervals are unbounded: there are too few lines for --level %g.", settings.level)
    ids, population = cohort.values.ids, cohort.population
    groups = None if population.groups is None else dict(zip(ids, population.groups.tolist()))
    families = None if groups else families_of(ids, population.family)
    scores = score(outcome.predictions, settings.ranks, settings.beta, groups=groups, families=families)
    if known := cohort.values.heritability:
        scores["heritability"] = scores["trait"].map(known)
    scores["brier"] = scores.pop("brier")
    return outcome, scores
