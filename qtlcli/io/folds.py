"""A user's own folds."""

import logging

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.line_values import LineValues
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.tables.phenotypes import row_ids
from qtlcli.io.tables.table import read_table

log = logging.getLogger(__name__)


def read_folds(path: str, options: Data, values: LineValues) -> np.ndarray:
    """Fold numbers from 1, repeats x lines. A line that the file leaves out has 0, and is not used."""
    table = read_table(path, options, "folds")
    key, names = row_ids(table, options, values.ids)
    row_of: dict[str, int] = {}
    for row, name in enumerate(names):
        if row_of.setdefault(name, row) != row:
            raise InputError(f"{table.place(row)}: {name!r} is listed twice. Give each id one row.")
    rows = np.array([row_of.get(name, -1) for name in values.ids])
    repeats = []
    for column in (name for name in table.columns if name and name != key):
        numbers = table.numbers(column)
        if len(bad := np.flatnonzero((numbers % 1 > 0) | (numbers < 0) | (numbers > 1e6))):
            raise InputError(f"{table.place(bad[0], column)}: a fold must be a whole number, such as 1 to 10.")
        numbers = np.append(numbers + (numbers == 0).any(), np.nan)[rows]
        if len(set(numbers[numbers > 0])) < 2:
            raise InputError(f"{path}: column {column!r} puts the cohort's ids in fewer than two folds. Check the ids.")
        repeats.append(np.nan_to_num(numbers).astype(int))
    if not repeats:
        raise InputError(f"{path} needs the columns id,repeat1,repeat2,...")
    folds = np.array(repeats)
    measured = np.any([~np.isnan(own) for own in values.traits.values()], axis=0)
    if absent := [values.ids[line] for line in np.flatnonzero(measured & (folds == 0).any(axis=0))]:
        log.warning("Left out, with no fold in %s: %s (%s).", path, counted(len(absent), "line"), listing(absent))
    return folds
