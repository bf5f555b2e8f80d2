"""A DataFrame of calls, as the lines of the table that it would be saved as."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from qtlcli.errors import InputError
from qtlcli.io.genotypes import columns
from qtlcli.io.genotypes.formats.raw import Request
from qtlcli.io.genotypes.source import headed
from qtlcli.io.tables.frame import Frame
from qtlcli.io.tables.table import plain_name
from qtlcli.io.tables.text import Delimited
from qtlcli.kernels.cells import spell_rows

_CELLS_AT_ONCE = 1 << 21
_TITLES = {*columns.IDS, *columns.MARKERS, "alleleid", "cloneid"}


def as_table(source: Frame, request: Request) -> Delimited:
    """The index leads, unless it only numbers the rows and a column names them."""
    table = source.table
    if table.empty:
        raise InputError(f"{source} has no calls.")
    if table.columns.nlevels > 1:
        raise InputError(f"{source} has more than one level of column names. Keep one, with droplevel.")
    index = table.index.set_names([None] * table.index.nlevels).to_frame(index=False)
    header = [name or "" for name in table.index.names]
    if header == [""] and table.index.dtype.kind == "i" and _names_its_rows(table):
        index, header = index.iloc[:, :0], []
    elif header == [""] and plain_name(str(table.columns.name)) in columns.IDS:  # a table that was transposed
        header = ["marker"]
    elif header == [""] and table.index.equals(pd.RangeIndex(len(table))):
        _refuse_row_numbers(source, request)
    first = "\t".join(map(_cell, [*header, *table.columns.tolist()]))
    return headed(Path(source), "\t", enumerate(chain([first], _lines(index, table)), 1))


def _names_its_rows(table: pd.DataFrame) -> bool:
    first = table.iloc[:, 0]
    if any(plain_name(str(name)) in _TITLES for name in table.columns[:12]):
        return True
    # Calls repeat, and are short.
    return first.dtype.kind == "O" and first.is_unique and (len(first) > 9 or first.astype(str).str.len().max() > 3)


def _refuse_row_numbers(source: Frame, request: Request) -> None:
    """They may be joined only to the very same numbers."""
    numbers = set(map(str, range(len(source.table))))
    if request.ids and set(request.ids) != numbers and numbers & set(request.ids):
        raise InputError(f"{source} has only row numbers for an index. Index it by the lines' ids, with set_index.")


def _lines(index: pd.DataFrame, table: pd.DataFrame) -> Iterator[str]:
    # Slicing a DataFrame takes time for each column, so it is done on arrays.
    step, parts = max(1, _CELLS_AT_ONCE // table.shape[1]), (index.to_numpy(), table.to_numpy())
    for start in range(0, len(table), step):
        own = [_rows(part[start : start + step]) for part in parts if part.size]
        yield from map("\t".join, zip(*own))


def _rows(table: np.ndarray) -> list[str]:
    which, distinct = pd.factorize(table.ravel())
    words = [f"{cell}\t".encode() for cell in ("", *map(_cell, distinct.tolist()))]
    starts, which = np.cumsum([0, *map(len, words)]), which.reshape(table.shape) + 1
    return str(spell_rows(which, np.frombuffer(b"".join(words), np.uint8), starts).data, "utf-8").split("\n")[:-1]


def _cell(value: object) -> str:
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    text = " ".join(str(value).replace("\t", " ").splitlines())
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
