"""A plain table of calls, with lines in rows or in columns."""

import re
from collections.abc import Collection
from dataclasses import replace

from qtlcli.data.notes import NOTES
from qtlcli.errors import listing
from qtlcli.io.genotypes import columns
from qtlcli.io.genotypes.formats.grid import read_grid
from qtlcli.io.genotypes.formats.raw import RawCalls, Request
from qtlcli.io.genotypes.genetic_map import embedded_map
from qtlcli.io.tables import headers
from qtlcli.io.tables.ids import within_families
from qtlcli.io.tables.numbers import is_missing
from qtlcli.io.tables.table import plain_name
from qtlcli.io.tables.text import Delimited

_DIGIT = re.compile(r"\d")


def read(source: Delimited, request: Request) -> RawCalls:
    names = [plain_name(name) for name in source.header[:40]]
    in_rows = _lines_are_rows(source, names, request)
    titles, about = (columns.IDS, columns.ABOUT_LINES) if in_rows else (columns.MARKERS, columns.ABOUT_MARKERS)
    if in_rows and request.options.id:
        titles = (plain_name(request.options.id), *titles)
    # R and pandas put a column of row numbers, with no name, before the real one.
    known = {*titles, *about} if in_rows or names[0] in ("", *about) else about
    lead = next((index for index, name in enumerate(names) if index and name not in known), 1)
    keys = [index for index in range(lead) if names[index] in titles] or [0]
    grid = read_grid(source, lead, markers_across=in_rows)
    if not in_rows:
        raw = grid.lines_in_columns("a table with lines in columns", grid.column(keys[0]))
        return replace(raw, map=embedded_map(source.path, source.header[:lead], grid.rows(), keys[0], request))
    key = max(keys, key=lambda index: any(name in request.ids for name in grid.column(index)))
    ids = grid.column(key)
    for family in (index for index in range(lead) if names[index] in headers.FAMILY):
        ids = within_families(grid.column(family), ids)
    if passed := [name for index, name in enumerate(source.header[:lead]) if name and index != key]:
        NOTES.info("Not taken as markers: %s.", listing(passed, 20))
    _note_odd_names(grid.names, request)
    raw, sex = (
        grid.lines_in_rows("a table with lines in rows", ids),
        columns.find_column(names[:lead], headers.PEOPLE["sex"]),
    )
    if sex is None:
        return raw
    labels = ("" if is_missing(cell, request.options.missing) else cell.casefold() for cell in grid.column(sex))
    return replace(raw, sex=dict(zip(raw.ids, labels)))


def _note_odd_names(markers: list[str], request: Request) -> None:
    """A word at either end of a run of numbered names is more likely a column about the lines than a marker."""
    words = [index for index, name in enumerate(markers) if name and not _DIGIT.search(name)]
    at_ends = all(index < len(words) or index >= len(markers) - len(words) for index in words)
    odd = [markers[index] for index in words if markers[index] not in request.markers]
    if odd and at_ends and 2 * len(words) < len(markers) and not request.expected:
        NOTES.warning("Read as markers, though not named like the rest: %s. Remove any that is none.", listing(odd))


def _lines_are_rows(source: Delimited, names: list[str], request: Request) -> bool:
    if request.options.layout:
        return request.options.layout == "lines-in-rows"
    if source.header[0].casefold() == "<marker>":  # TASSEL's numeric table: the tag names what follows it in the row
        return True
    if (columns.ABOUT_MARKERS - columns.ABOUT_LINES) & set(names[:4]):
        return False
    across, down = source.header[1:], [row[0] for row in source.sample]

    def share(cells: list[str], known: Collection[str]) -> float:
        return sum(cell in known for cell in cells) / max(1, len(cells))

    as_rows = share(down, request.ids) + share(across, request.markers)
    as_columns = share(across, request.ids) + share(down, request.markers)
    # Numbered lines and numbered markers can match either way round, and then the first header cell decides.
    if min(as_rows, as_columns) == 0 and as_rows != as_columns:
        return as_rows > 0
    if names[0] in columns.IDS:
        return True
    return names[0] not in columns.MARKERS and not (down and all(map(columns.PROBESET.fullmatch, down)))
