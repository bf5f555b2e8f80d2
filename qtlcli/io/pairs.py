"""A list of crosses."""

import numpy as np
import pandas as pd

from qtlcli.config.schema import Data
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, suggest
from qtlcli.io.tables.ids import as_ids, read_aliases, respell
from qtlcli.io.tables.table import finish_table, open_table

_HEADERS = (("parent1", "parent2"), ("par1", "par2"), ("p1", "p2"), ("female", "male"), ("mother", "father"))


def read_pairs(path: str, options: Data, ids: list[str]) -> np.ndarray:
    """2 x pairs, as places in `ids`. A cross and its reciprocal are one, as no model tells them apart."""
    table, aliases = finish_table(open_table(path, options, "pairs"), options), read_aliases(options)
    found = ([column for name in names if (column := table.find(name))] for names in _HEADERS)
    if not (columns := next((own for own in found if len(own) == 2), None)):
        raise InputError(f"{table.path} needs a header with the columns parent1 and parent2.")
    known, sides = pd.Index(ids), []
    for column in columns:
        names = respell([aliases.get(name, name) for name in as_ids(table.columns[column])], ids)
        sides.append(known.get_indexer(names))
        if sides[-1][row := int(sides[-1].argmin())] < 0:
            raise InputError(f"{table.place(row, column)}: {names[row]!r} has no genotypes. {suggest(names[row], ids)}")
    pairs = np.array(sides)
    if (is_self := pairs[0] == pairs[1]).any():
        raise InputError(f"{table.place(int(is_self.argmax()))}: both parents are the same line. Correct or remove it.")
    first = np.sort(np.unique(pairs.min(axis=0) * len(ids) + pairs.max(axis=0), return_index=True)[1])
    if repeated := pairs.shape[1] - len(first):
        NOTES.info("Passed over in %s: %s, as repeats or reciprocals.", table.path, counted(repeated, "row"))
    return pairs[:, first]
