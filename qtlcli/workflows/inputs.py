"""What the commands for lines do between reading and the long work."""

from dataclasses import replace

import numpy as np

from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort
from qtlcli.data.genotypes import Genotypes
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.cohort import read_cohort
from qtlcli.io.folds import read_folds
from qtlcli.learn.folds import deal
from qtlcli.learn.panel import usable_markers
from qtlcli.learn.training import Lines
from qtlcli.qtl.cross import CROSSES, cross_type
from qtlcli.qtl.genome import Genome


def load(settings: Settings) -> Cohort:
    """The cohort, with a note of the markers that its training sets will drop."""
    cohort = read_cohort(settings)
    trial = cohort.trial
    if not note_dropped_markers(cohort.genotypes):
        raise InputError(
            f"{settings.data.genotypes}: no marker varies among the {counted(len(trial.ids), 'joined line')}."
        )
    if trial.groups is not None and (ungrouped := [name for name, group in zip(trial.ids, trial.groups) if not group]):
        NOTES.info("Each a group of its own, having no %r: %s.", settings.cv.group, listing(ungrouped))
        groups = np.array([group or f"\t{name}" for name, group in zip(trial.ids, trial.groups)])
        cohort = replace(cohort, trial=replace(trial, groups=groups))
    return cohort


def note_dropped_markers(genotypes: Genotypes) -> int:
    """Returns how many are left."""
    markers = np.array(genotypes.markers, dtype=object)
    called, usable, _ = usable_markers(genotypes, np.arange(len(genotypes.ids)))
    for why, dropped in (("missing in over half the lines", ~called), ("constant", called & ~usable)):
        if dropped.any():
            NOTES.info("Dropped as %s: %s (%s).", why, counted(int(dropped.sum()), "marker"), listing(markers[dropped]))
    return int(usable.sum())


def whole_genome(cohort: Cohort, settings: Settings) -> Genome:
    """The markers of all lines, for describing the population. No model learns from this."""
    return Genome(Lines(cohort, np.arange(len(cohort.trial.ids)), settings))


def describe_population(cohort: Cohort, settings: Settings) -> str | None:
    """Note what kind of population the lines are. Returns the kind of cross, if they are one."""
    genome = whole_genome(cohort, settings)
    if kind := cross_type(genome):
        NOTES.info("Population: %s. Change that with data.cross.", CROSSES[kind])
    if genome.needs_kinship:
        NOTES.info("Population: not one biparental family, so the evidence for loci allows for kinship.")
    return kind


def outer_folds(cohort: Cohort, settings: Settings) -> np.ndarray:
    """Repeats x lines, from 1: the user's own, or else dealt from the seed."""
    trial, options = cohort.trial, settings.cv
    if not options.folds_file:
        units = len(trial.ids) if trial.groups is None else len(set(trial.groups))
        if trial.groups is not None and units < 3:
            raise InputError(
                f"--group {options.group} has {counted(units, 'group')}. Nested folds need at least three."
            )
        if trial.groups is None and units < options.folds:
            raise InputError(
                f"{counted(units, 'line')} cannot fill {options.folds} folds. Add lines, or lower cv.folds."
            )
        repeats = range(1, (options.repeats or 1) + 1)
        return np.array(
            [deal(len(trial.ids), options.folds, (settings.seed, repeat), trial.groups) + 1 for repeat in repeats]
        )
    folds = read_folds(options.folds_file, settings.data, trial)
    if (options.repeats or 0) > len(folds):
        raise InputError(f"{options.folds_file} has {counted(len(folds), 'repeat')}. Lower --repeats, or leave it out.")
    for row in folds if trial.groups is not None else ():
        first: dict[str, int] = {}
        for group, fold in zip(trial.groups[row > 0].tolist(), row[row > 0]):  # type: ignore[index]
            if first.setdefault(group, fold) != fold:
                raise InputError(f"{options.folds_file} splits the group {group!r}. Keep it whole, or drop --group.")
    return folds[: options.repeats]


def adjustments(cohort: Cohort, settings: Settings) -> list[str]:
    """What is regressed out of the traits."""
    return [*cohort.trial.covariate_names, *([counted(settings.pcs, "principal component")] if settings.pcs else [])]
