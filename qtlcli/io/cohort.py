"""Read the inputs of a trial, and join them by id."""

from dataclasses import replace

import numpy as np

from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort, Trial
from qtlcli.data.genotypes import MISSING
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.genotypes.read import embedded_phenotypes, read_genotypes
from qtlcli.io.tables.ids import report_unmatched
from qtlcli.io.tables.phenotypes import id_column, read_phenotypes
from qtlcli.io.tables.rotated import lines_in_rows
from qtlcli.io.trial import build_trial


def require(path: str | None, flag: str) -> str:
    if path is None:
        raise InputError(f"No {flag} were named. Give --{flag} FILE, or set data.{flag} in a --config file.")
    return path


def read_cohort(settings: Settings) -> Cohort:
    """The lines that have both genotypes and phenotypes. An R/qtl file may supply both."""
    data = settings.data
    path = require(data.genotypes, "genotypes")
    embedded = None if data.phenotypes else embedded_phenotypes(path, data)
    table = embedded or read_phenotypes(require(data.phenotypes, "phenotypes"), data)
    genotypes = read_genotypes(path, data, table.columns[id_column(table, data.id)])
    trial = build_trial(lines_in_rows(table, genotypes.ids), data, settings.cv.group, genotypes.ids)
    report_unmatched(genotypes.ids, trial.ids)
    called = np.zeros(len(genotypes.ids), bool)
    for row in range(0, len(genotypes.markers), 1024):
        called |= (genotypes.calls[row : row + 1024] != MISSING).any(axis=0)
    if blank := [name for name, ok in zip(genotypes.ids, called) if not ok]:
        NOTES.info("Left out, with every call missing: %s (%s).", counted(len(blank), "id"), listing(blank))
    column = {name: index for index, name in enumerate(genotypes.ids) if called[index]}
    rows = np.array([row for row, name in enumerate(trial.ids) if name in column], dtype=int)
    NOTES.info("Joined: %s with genotypes and phenotypes.", counted(len(rows), "line"))
    trial = _take(trial, rows)
    return Cohort(trial, genotypes.take_lines(np.array([column[name] for name in trial.ids], dtype=int)))


def _take(trial: Trial, rows: np.ndarray) -> Trial:
    return replace(
        trial,
        ids=[trial.ids[row] for row in rows],
        traits={name: values[rows] for name, values in trial.traits.items()},
        covariates=trial.covariates[rows],
        groups=None if trial.groups is None else trial.groups[rows],
        sex=None if trial.sex is None else trial.sex[rows],
    )
