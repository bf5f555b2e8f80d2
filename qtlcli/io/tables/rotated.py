"""Phenotypes with one row a trait and one column a line, as in R/qtl's csvsr."""

from collections.abc import Collection
from dataclasses import replace

from qtlcli.config.schema import Data
from qtlcli.data.notes import NOTES
from qtlcli.io.tables import headers
from qtlcli.io.tables.cells import Cells
from qtlcli.io.tables.numbers import has_digits_only
from qtlcli.io.tables.table import Table, name_columns, plain_name

_HEADS_TRAITS = ("trait", "traits", "phenotype", "phenotypes", "variable")


def has_traits_in_rows(cells: Cells, options: Data) -> bool:
    """Whether the names that belong in a header are down the first column, and none is across the top."""
    corner, *across = cells.header
    down = cells.columns[0]
    if len(across) < 2 or len(set(down)) < len(down) or corner.startswith("<"):
        return False
    ids = {*headers.ID, plain_name(options.id or "id")} - {"trait"}
    if not {*headers.NOT_TRAITS, *ids, "value", *map(plain_name, options.traits)}.isdisjoint(map(plain_name, across)):
        return False
    names = {plain_name(name) for name in down if len(name) < 30}
    if plain_name(corner) in ids:
        return not names.isdisjoint(("sex", "pgm", *map(plain_name, options.traits)))
    if plain_name(corner) in _HEADS_TRAITS and not any(map(has_digits_only, down)):
        return True
    ids -= {"gen", "ind", "name", "animal", "sample", "entry"}
    row = next((row for row, name in enumerate(down) if plain_name(name) in ids), None)
    # Under a title or an upper header, `id` heads a tall table of rows, and is no row of ids.
    return row is not None and bool(corner) and (row > 0 or len(down) <= 2 * len(across))


def turned(cells: Cells, options: Data) -> Table:
    """The table with its rows as columns. Messages then give a cell's line, and its place in that line."""
    names = [cells.header[0], *map(str, cells.columns[0])]
    if plain_name(names[0]) in ("", *_HEADS_TRAITS) and "id" not in map(plain_name, names):
        names[0] = "id"
    lines = {
        place: [name, *column]
        for place, (name, column) in enumerate(zip(cells.header, cells.columns), 1)
        if place > 1 and (name or any(column))
    }
    columns = [[line[index] for line in lines.values()] for index in range(len(names))]
    NOTES.info("%s: one row a trait, and one column a line.", cells.path)
    table = name_columns(Cells(cells.path, names, columns, list(lines)), options)
    return replace(table, trait_lines=dict(zip(names, [cells.lines[0] - 1, *cells.lines])))


def lines_in_rows(table: Table, known: Collection[str]) -> Table:
    """The table, turned if most of its header is `known` ids and none of its labels is."""
    folded = {name.casefold() for name in known}
    first, *across = table.columns
    if len(across) < 2 or 2 * sum(name.casefold() in folded for name in across) <= len(across):
        return table
    labels = [first, *(name for name in across if name.casefold() not in folded)]
    if any(cell.casefold() in folded for name in labels for cell in set(table.columns[name])):
        return table
    return turned(Cells(table.path, list(table.columns), list(table.columns.values()), table.lines), table.reading)
