"""A DataFrame of calls: one row a line, indexed by id, and one column a marker."""

import numpy as np
import pandas as pd

from qtlcli.errors import InputError
from qtlcli.io.genotypes.formats.grid import Vocabulary
from qtlcli.io.genotypes.formats.raw import RawCalls, Request, check_size
from qtlcli.io.tables import headers
from qtlcli.io.tables.frame import Frame
from qtlcli.io.tables.table import plain_name
from qtlcli.io.tables.text import clean

_CELLS_AT_ONCE = 1 << 22


def read(source: Frame, request: Request) -> RawCalls:
    table = source.table.T if request.options.layout == "lines-in-columns" else source.table
    if table.empty:
        raise InputError(f"{source} has no calls.")
    if table.index.name is None and plain_name(str(table.columns[0])) in headers.ID:
        table = table.set_index(table.columns[0])
    check_size(source, *table.shape)
    vocabulary, codes = Vocabulary(), np.empty(table.shape[::-1], np.uint16)
    step = max(1, _CELLS_AT_ONCE // len(table))
    for start in range(0, len(codes), step):
        which, distinct = pd.factorize(table.iloc[:, start : start + step].to_numpy().T.ravel())
        try:
            known = [vocabulary[_token(cell)] for cell in (*distinct.tolist(), "")]
        except KeyError as error:
            raise InputError(f"{source}: over 255 different codes, such as {error}. Leave only calls in it.") from None
        codes[start : start + step] = np.array(known, np.uint16)[which].reshape(-1, len(table))
    ids, markers = ([clean(_token(name)) for name in names.tolist()] for names in table.axes)
    calls = codes if vocabulary.fractional else codes.astype(np.uint8)
    return RawCalls("a table", ids, markers, calls, vocabulary.tokens)


def _token(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, bool) or (isinstance(cell, float) and cell.is_integer()) else str(cell)
