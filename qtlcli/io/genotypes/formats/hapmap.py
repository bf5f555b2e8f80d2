"""HapMap, as TASSEL and GAPIT write it: eleven columns about the marker, then one a line."""

from collections.abc import Iterator
from dataclasses import replace

from qtlcli.io.genotypes.formats.grid import read_grid
from qtlcli.io.genotypes.formats.raw import RawCalls, Request
from qtlcli.io.genotypes.genetic_map import embedded_map
from qtlcli.io.tables.table import plain_name
from qtlcli.io.tables.text import Delimited, TextLine

_LEAD = 11
_INDELS = str.maketrans({"+": "I", "-": "D", "0": "ID"})


def recognises(source: Delimited) -> bool:
    names = [plain_name(name) for name in source.header[:_LEAD]]
    return len(names) == _LEAD and names[1] == "alleles" and (names[5].startswith("assembly") or names[10] == "qccode")


def read(source: Delimited, request: Request) -> RawCalls:
    grid = read_grid(source, _LEAD, _with_indels_spelt_out(source))
    header = ["marker", "alleles", "chromosome", "position"]
    genetic_map = embedded_map(source.path, header, grid.rows(), 0, request, physical=True)
    return replace(grid.lines_in_columns("HapMap", grid.column(0)), map=genetic_map)


def _with_indels_spelt_out(source: Delimited) -> Iterator[TextLine]:
    # At a site whose alleles say so, '-' is a deletion. Anywhere else it is a missing call.
    for number, line in source.lines:
        *first, calls = line.split(source.delimiter, _LEAD)
        if len(first) == _LEAD and "/" in first[1] and {"+", "-"} & set(first[1]):
            line = source.delimiter.join([*first, calls.translate(_INDELS)])
        yield number, line
