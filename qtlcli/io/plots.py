"""Stack the phenotype tables, and join a table of covariates to their rows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from qtlcli.config.schema import Data
from qtlcli.data.genetic_map import natural_key
from qtlcli.data.notes import NOTES
from qtlcli.data.plots import Column, Factor, Origin, PlotTable
from qtlcli.errors import InputError, counted
from qtlcli.io.tables.hints import hint_of
from qtlcli.io.tables.id_choice import numbers_the_rows
from qtlcli.io.tables.ids import respell
from qtlcli.io.tables.phenotypes import may_be_trait, row_ids
from qtlcli.io.tables.table import Table, plain_name
from qtlcli.io.tables.tidying import plausible_numbers


def stack(tables: Sequence[Table], options: Data, known: Collection[str] = (), stated: str | None = None) -> PlotTable:
    """Columns of one name become one. The `known` ids show which column holds the ids, and how to spell them."""
    ids: list[str] = []
    own_names: dict[str, dict[int, str]] = {}
    for index, table in enumerate(tables):
        key, names = row_ids(table, options, known, stated)
        _require_ids(table, key, names)
        rows, lines = counted(len(names), "row"), counted(len(set(names) - {""}), "line")
        NOTES.info("%s: %s of %s, with ids in column %r.", table.path, rows, lines, key)
        ids += respell(names, {*known, *ids}) if index else names
        earlier = {plain_name(name): name for name in own_names if plain_name(name)}
        for name in (name for name in table.columns if name != key and (name or not numbers_the_rows(table, name))):
            shown = name or "column 1"
            same = shown if shown in own_names else earlier.get(plain_name(shown), shown)
            own_names.setdefault(shown if index in own_names.get(same, ()) else same, {})[index] = name
    rows_with_id = np.flatnonzero([bool(name) for name in ids])
    file = np.repeat(np.arange(len(tables)), [len(table.lines) for table in tables])
    line = np.concatenate([table.lines for table in tables])
    origin = Origin([str(table.path) for table in tables], file[rows_with_id], line[rows_with_id])
    columns = {name: _column(name, tables, own, rows_with_id) for name, own in own_names.items()}
    return PlotTable(_factor(list(filter(None, ids)), str), columns, origin, key)


def joined(plots: PlotTable, extra: PlotTable) -> dict[str, Column]:
    """The columns of a table with one row a line, with a cell for each plot."""
    path, row_of = extra.origin.files[0], {extra.line.levels[code]: row for row, code in enumerate(extra.line.codes)}
    rows = np.array([row_of.get(name, -1) for name in plots.line.levels])[plots.line.codes]
    if (rows < 0).all():
        raise InputError(f"{path} has no id in common with {plots.origin.files[0]}. Use the same ids, or --aliases.")
    last = np.array([row_of[name] for name in extra.line.levels])[extra.line.codes]

    def factor(column: Column) -> Factor:
        own = column.factor()
        if (own.codes != own.codes[last]).any():
            raise InputError(f"{path}: an id has two values of {column.name!r}. Give each id one row.")
        return Factor(np.append(own.codes, -1)[rows], own.levels)

    def numbers(column: Column) -> np.ndarray:
        factor(column)
        return np.append(column.measurements(), np.nan)[rows]

    return {
        name: replace(own, may_be_trait=False, factor=partial(factor, own), measurements=partial(numbers, own))
        for name, own in extra.columns.items()
    }


def _require_ids(table: Table, key: str, names: list[str]) -> None:
    if blank := [row for row, name in enumerate(names) if not name]:
        for column in (name for name in table.columns if name != key and may_be_trait(table, name)):
            labels = table.labels(column)
            if (row := next((row for row in blank if labels[row]), None)) is not None:
                raise InputError(f"{table.place(row, key)}: empty, in a row that has values. Fill it in.")


def _column(name: str, tables: Sequence[Table], own: dict[int, str], rows: np.ndarray) -> Column:
    def labels() -> Factor:
        parts = (table.labels(own[n]) if n in own else [""] * len(table.lines) for n, table in enumerate(tables))
        return _factor(np.array([cell for part in parts for cell in part], dtype=object)[rows], str.casefold)

    def numbers(read: Callable[[Table, str], np.ndarray]) -> np.ndarray:
        parts = [read(table, own[n]) if n in own else [np.nan] * len(table.lines) for n, table in enumerate(tables)]
        return np.concatenate(parts)[rows]

    is_numeric = any(tables[index].is_numeric(column) for index, column in own.items())
    is_free = any(may_be_trait(tables[index], column) for index, column in own.items())
    readers = (cache(partial(numbers, read)) for read in (Table.numbers, plausible_numbers))
    return Column(name, hint_of(name), is_numeric, is_free, cache(labels), next(readers), next(readers))


def _factor(cells: Sequence[str] | np.ndarray, key: Callable[[str], str]) -> Factor:
    """Cells with one `key` are one level, under the first of their spellings in sorted order."""
    codes, distinct = pd.factorize(np.asarray(cells, dtype=object))
    spelling = {key(cell): cell for cell in sorted(distinct, reverse=True) if cell}
    number = {name: index for index, name in enumerate(sorted(spelling, key=natural_key))}
    return Factor(np.array([number.get(key(cell), -1) for cell in distinct], int)[codes], [spelling[n] for n in number])
