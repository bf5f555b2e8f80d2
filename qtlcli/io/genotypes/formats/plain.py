"""A plain table of calls, with lines in rows or in columns."""

from collections.abc import Collection
from dataclasses import replace

from qtlcli.io.genotypes.formats.grid import read_grid
from qtlcli.io.genotypes.formats.raw import RawCalls, Request
from qtlcli.io.genotypes.genetic_map import embedded_map
from qtlcli.io.tables import headers
from qtlcli.io.tables.ids import within_families
from qtlcli.io.tables.table import plain_name
from qtlcli.io.tables.text import Delimited


def read(source: Delimited, request: Request) -> RawCalls:
    names = [plain_name(name) for name in source.header[:12]]
    in_rows = _lines_are_rows(source, names, request)
    titles, about = (headers.ID, headers.ABOUT_LINES) if in_rows else (headers.MARKER, headers.ABOUT_MARKERS)
    # R and pandas put a column of row numbers, with no name, before the real one.
    known = {*titles, *about} if in_rows or names[0] in ("", *about) else about
    lead = next((index for index, name in enumerate(names) if index and name not in known), 1)
    key = next((index for index in range(lead) if names[index] in titles), 0)
    grid = read_grid(source, lead, markers_across=in_rows)
    if in_rows:
        ids = grid.column(key)
        for family in (index for index in range(lead) if names[index] in headers.FAMILY):
            ids = within_families(grid.column(family), ids)
        return grid.lines_in_rows("a table with lines in rows", ids)
    raw = grid.lines_in_columns("a table with lines in columns", grid.column(key))
    return replace(
        raw, map=embedded_map(source.path, source.header[:lead], grid.leading, grid.lines, key, request.options)
    )


def _lines_are_rows(source: Delimited, names: list[str], request: Request) -> bool:
    if request.options.layout:
        return request.options.layout == "lines-in-rows"
    if (headers.ABOUT_MARKERS - headers.ABOUT_LINES) & set(names[:4]):
        return False
    across, down = source.header[1:], [row[0] for row in source.sample]

    def share(cells: list[str], known: Collection[str]) -> float:
        return sum(cell in known for cell in cells) / max(1, len(cells))

    as_rows = share(down, request.ids) + share(across, request.markers)
    as_columns = share(across, request.ids) + share(down, request.markers)
    # Numbered lines and numbered markers can match either way round, and then the first header cell decides.
    if min(as_rows, as_columns) == 0 and as_rows != as_columns:
        return as_rows > 0
    return names[0] in headers.ID or names[0] not in headers.MARKER
