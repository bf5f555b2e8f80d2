"""A user's own folds."""

import logging
from collections.abc import Iterable

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.line_values import LineValues
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.tables.phenotypes import row_ids
from qtlcli.io.tables.table import Table, read_table
from qtlcli.prediction.folds import Folds

log = logging.getLogger(__name__)


def read_folds(path: str, options: Data, values: LineValues, *, by_cell: bool) -> Folds:
    """A line that the file leaves out has the fold 0, and is not used. `by_cell`, it has a row for each trait too."""
    table = read_table(path, options, "folds")
    key, names = row_ids(table, options, values.ids)
    trait_column = table.find("trait")
    if by_cell != bool(trait_column):
        needed = "id,trait,repeat1" if by_cell else "id,repeat1"
        raise InputError(f"With --hold-out {'cells' if by_cell else 'lines'}, {path} needs the columns {needed},...")
    columns = [name for name in table.columns if name and name not in (key, trait_column)]
    if not columns:
        raise InputError(f"{path} has no column of folds. Add repeat1, repeat2 and so on.")
    numbers = np.array([_numbers(table, column) for column in columns])

    def folds_of(rows: Iterable[int], traits: Iterable[str]) -> np.ndarray:
        row_of: dict[str, int] = {}
        for row in rows:
            if row_of.setdefault(names[row], row) != row:
                raise InputError(f"{table.place(row)}: {names[row]!r} is listed twice. Give it one row.")
        folds = numbers[:, [row_of.get(name, -1) for name in values.ids]]
        what = "the cohort's ids" + (f" for {listing(traits)}" if by_cell else "")
        for column, own in zip(columns, folds):
            if len(set(own[own > 0])) < 2:
                raise InputError(f"{path}: column {column!r} puts {what} in fewer than two folds. Check the names.")
        measured = np.any([values.measured(trait) for trait in traits], axis=0)
        if absent := [values.ids[line] for line in np.flatnonzero(measured & (folds == 0).any(axis=0))]:
            log.warning("Left out, with no fold in %s: %s (%s).", path, counted(len(absent), "line"), listing(absent))
        return folds

    if not trait_column:
        return Folds(folds_of(range(len(names)), values.traits))
    labels = np.array(table.columns[trait_column])
    return Folds(cells={trait: folds_of(np.flatnonzero(labels == trait), [trait]) for trait in values.traits})


def _numbers(table: Table, column: str) -> np.ndarray:
    """From 1, with 0 for an empty cell, and one more 0 at the end."""
    numbers = table.numbers(column)
    if len(bad := np.flatnonzero((numbers % 1 > 0) | (numbers < 0) | (numbers > 1e6))):
        raise InputError(f"{table.place(bad[0], column)}: a fold must be a whole number, such as 1 to 10.")
    return np.nan_to_num(np.append(numbers + (numbers == 0).any(), 0)).astype(int)
