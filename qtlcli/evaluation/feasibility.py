"""Checks, before any long work, that there is enough to learn from."""

import numpy as np

from qtlcli.config import Settings
from qtlcli.data.cohort import Trial
from qtlcli.errors import InputError, counted


def usable_traits(
    trial: Trial, settings: Settings, folds: np.ndarray | None = None, learning: bool = True
) -> tuple[list[str], dict[str, str]]:
    """The traits that can run, and why the others cannot.

    A trait that the user named must run. Of the default ones, a bad one is set aside, unless all are bad.
    """
    source = settings.data.phenotypes or settings.data.genotypes
    if not trial.traits:
        raise InputError(f"{source} has no numeric column that could be a trait. Name one with --trait.")
    problems = {
        name: why for name, values in trial.traits.items() if (why := problem(values, trial, settings, folds, learning))
    }
    if problems and (settings.data.traits or len(problems) == len(trial.traits)):
        name = next(iter(problems))
        raise InputError(f"{source}, trait {name!r}: {problems[name]}.")
    return [name for name in trial.traits if name not in problems], problems


def problem(
    values: np.ndarray, trial: Trial, settings: Settings, folds: np.ndarray | None = None, learning: bool = True
) -> str:
    """Why the trait cannot run, or nothing."""
    measured = ~np.isnan(values)
    k, inner = settings.ranks, settings.cv.inner_folds
    if (distinct := len(np.unique(values[measured]))) < k:
        fix = f"use --set ranks={distinct}, or leave the trait out" if distinct > 1 else "leave the trait out"
        found = f"{counted(distinct, 'distinct value')} in {counted(int(measured.sum()), 'line')}"
        return f"{found}, too few for {k} ranks; {fix}"
    if not learning:
        return ""
    trainings = [measured]
    if folds is not None:
        trainings = [
            measured & (row > 0) & (row != fold) for row in folds for fold in np.unique(row[measured & (row > 0)])
        ]
    least = min((int(lines.sum()) for lines in trainings), default=0)
    needed = max(inner, 3 * k, 2 * (trial.covariates.shape[1] + settings.pcs + 1))
    if least < needed:
        return (
            f"{counted(least, 'line')} to train on, too few for {k} ranks, {inner} inner folds and the covariates, "
            f"which need {needed}; add lines, or lower ranks, cv.inner_folds or pcs"
        )
    if trial.groups is not None and any(len(set(trial.groups[lines])) < 2 for lines in trainings):
        return f"too few groups of {settings.cv.group!r}; each training set needs two, so use a finer grouping"
    return ""
