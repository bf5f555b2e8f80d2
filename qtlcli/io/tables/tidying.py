"""Trial tables as people keep them: a row of units, totals at the foot, one row a measurement, slips of the hand."""

from dataclasses import replace

import numpy as np

from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.tables.numbers import has_digits_only
from qtlcli.io.tables.table import MAX_CELLS, Table, plain_name

_SUMMARIES = {
    *("total", "sum", "mean", "grandmean", "trialmean", "average", "median", "minimum", "maximum"),
    *("lsd", "lsd5", "lsd005", "cv", "sd", "stdev", "se", "sed"),
}


def without_margins(table: Table) -> Table:
    """Less a first row of units, and last rows such as 'Mean' and 'LSD'."""
    firsts = next(iter(table.columns.values()))
    start, end = 0, len(firsts)
    numeric = [cells[0] for name, cells in table.columns.items() if not firsts[0] and table.is_numeric(name)]
    if numeric and not any(has_digits_only(cell) for cell in numeric):
        start = 1
    while end > start + 1 and plain_name(firsts[end - 1]) in _SUMMARIES:
        end -= 1
    if dropped := [*table.lines[:start], *table.lines[end:]]:
        NOTES.info("%s: passed over, as units or totals: line %s.", table.path, listing(dropped))
    columns = {name: cells[start:end] for name, cells in table.columns.items()}
    return replace(table, columns=columns, lines=table.lines[start:end]) if dropped else table


def one_column_a_trait(table: Table) -> Table:
    """Spread a table that has the columns `trait` and `value`. Its other columns are then not traits."""
    name, value = table.find("trait", "traitname", "variable", "phenotype"), table.find("value", "score", "measurement")
    if not name or not value or name.startswith("<") or table.is_numeric(name):
        return table
    traits = [trait for trait in dict.fromkeys(table.columns[name]) if trait]
    if len(traits) * len(table.lines) > MAX_CELLS:
        raise InputError(f"{table.path} has too many traits for this layout. Give each trait a column.")
    others = {column: cells for column, cells in table.columns.items() if column not in (name, value)}
    if clash := set(traits) & set(others):
        raise InputError(f"{table.path}: {listing(sorted(clash))} is both a column and a trait. Rename one.")
    pairs = list(zip(table.columns[name], table.columns[value]))
    spread = {trait: [cell if label == trait else "" for label, cell in pairs] for trait in traits}
    NOTES.info("%s: one row a measurement, of %s named in %r.", table.path, counted(len(traits), "trait"), name)
    return replace(table, columns=others | spread, not_traits=tuple(others))


def plausible_numbers(table: Table, column: str) -> np.ndarray:
    """A trait's values. A code for missing is refused, and a value far from all the rest gets a warning."""
    values = table.numbers(column)
    is_code = np.isin(values, (-9, -99))
    others = values[~np.isnan(values) & ~is_code]
    if len(others) < 20:
        return values
    if is_code.any() and others.min() >= 0:
        row = int(is_code.argmax())
        cell = table.columns[column][row]
        raise InputError(
            f"{table.place(row, column)}: {cell} among values that are never negative. "
            f"If it means missing, use --set data.missing={cell}."
        )
    low, high = np.quantile(others, [0.1, 0.9])
    if high > low and len(far := np.flatnonzero(np.abs(values - (low + high) / 2) > 6 * (high - low))):
        NOTES.warning(
            "%s: %s is far from the rest, most of which are %.4g to %.4g%s. A slip like that spoils the results.",
            *(table.place(far[0], column), table.columns[column][far[0]], low, high),
            f" (and so are {len(far) - 1} more)" if len(far) > 1 else "",
        )
    return values
