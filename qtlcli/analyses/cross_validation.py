"""Run the folds and score them, for `evaluate` and for `fit --validate`."""

import logging

import numpy as np
import pandas as pd

from qtlcli.analyses.job import Job
from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort
from qtlcli.errors import InputError, counted, require_some
from qtlcli.io.folds import read_folds
from qtlcli.prediction.folds import assign_folds
from qtlcli.prediction.scores import families_of, score
from qtlcli.prediction.trainer import Trainers
from qtlcli.prediction.validation import Outcome, Validation, collect, validate_fold

log = logging.getLogger(__name__)
MEMORY_ADVICE = "Use a larger machine, fewer markers, or only lighter models, such as --model gblup or --model nd-lr."


def outer_folds(cohort: Cohort, settings: Settings) -> np.ndarray:
    """Repeats x lines, from 1: the user's own, or else assigned from the seed."""
    lines, groups, options = len(cohort.values.ids), cohort.population.groups, settings.cv
    if not options.folds_file:
        if groups is not None and (count := len(set(groups))) < 2:
            raise InputError(f"--group {options.group} has {counted(count, 'group')}. Holding one out needs two.")
        if groups is None and lines < options.folds:
            raise InputError(
                f"{counted(lines, 'line')} cannot fill {options.folds} folds. Add lines, or lower cv.folds."
            )
        repeats = range(1, (options.repeats or 1) + 1)
        return np.array([assign_folds(lines, options.folds, (settings.seed, repeat), groups) + 1 for repeat in repeats])
    folds = read_folds(options.folds_file, settings.data, cohort.values)
    if (options.repeats or 0) > len(folds):
        raise InputError(f"{options.folds_file} has {counted(len(folds), 'repeat')}. Lower --repeats, or leave it out.")
    if groups is not None:
        for row in folds:
            first: dict[str, int] = {}
            for group, fold in zip(groups[row > 0].tolist(), row[row > 0]):
                if first.setdefault(group, fold) != fold:
                    raise InputError(
                        f"{options.folds_file} splits the group {group!r}. Keep it whole, or drop --group."
                    )
    return folds[: options.repeats]


def cross_validate(
    job: Job, trainers: Trainers, models: list[str], traits: list[str], folds: np.ndarray
) -> tuple[Outcome, pd.DataFrame]:
    """The held-out predictions, and their scores by trait and model."""
    settings, cohort, size = job.settings, trainers.cohort, trainers.task_bytes(models)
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
    return outcome, scores
