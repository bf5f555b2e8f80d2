"""Trial tables as people keep them: a row of units, rows of totals, one row a measurement, slips of the hand."""

import json
import re
import shlex
from dataclasses import replace

import numpy as np

from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.tables import headers
from qtlcli.io.tables.cells import MAX_CELLS
from qtlcli.io.tables.numbers import has_digits_only, is_missing
from qtlcli.io.tables.table import Table, plain_name

_TOTAL = re.compile(r"(grand|trial|overall|site|sub)?(total|mean|average)s?|lsd")
_SUMMARY = re.compile(r"sum|median|minimum|maximum|avg|stdev|std?dev|standard(deviation|error)|variance")
_SUMMARY_OR_NAME = re.compile(r"sd|se|sed|sem|std|cv|min|max|lsd0*5")
_QUALIFIER = re.compile(r"\(.*\)|(at |p ?[=<] ?)?([\d.,]+ ?%|0[.,]\d+)", re.IGNORECASE)  # LSD (0.05), LSD 5%
_DESIGN = {*headers.ENVIRONMENT, *headers.DESIGN}
_CODE = re.compile(r"-(9+(\.9+)?|10{2,}|8{2,}|7{2,})|9{2,}(\.9+)?")


def without_margins(table: Table, ids: str) -> Table:
    """Less a first row of units, and rows that have a word such as 'Mean' or 'LSD' in place of one of the `ids`."""
    dropped = _summary_rows(table, ids) | ({0} if _starts_with_units(table, ids) else set())
    if not dropped or len(dropped) == len(table.lines):
        return table
    lines = listing(table.lines[row] for row in sorted(dropped))
    NOTES.info("%s: passed over, as units or totals: line %s.", table.path, lines)
    rows = [row for row in range(len(table.lines)) if row not in dropped]
    columns = {name: [cells[row] for row in rows] for name, cells in table.columns.items()}
    return replace(table, columns=columns, lines=[table.lines[row] for row in rows])


def _starts_with_units(table: Table, ids: str) -> bool:
    name = table.columns[ids][0]
    if not is_missing(name) and plain_name(name) not in ("unit", "units", "text", *headers.ID):
        return False
    body = replace(table, columns={name: cells[1:50] for name, cells in table.columns.items()})
    above = [cells[0] for name, cells in table.columns.items() if name and body.is_numeric(name)]
    return bool(above) and not any(map(has_digits_only, above))


def _summary_rows(table: Table, ids: str) -> set[int]:
    """A location may be called SD, and so may a line. A row is a summary only if no line's name is left in it."""
    names, firsts = list(table.columns[ids]), next(iter(table.columns.values()))
    if table.is_numeric(ids):  # numbered lines may have been averaged like any other column
        for row in range(len(names))[-8:]:
            if _kind(firsts[row]) and firsts.count(firsts[row]) == names.count(names[row]) == 1:
                names[row] = firsts[row]
    kinds = {name: kind for name in set(names) if (kind := _kind(name))}
    rows = {row for row, name in enumerate(names) if kinds.get(name) is _TOTAL}
    for row in (row for row, name in enumerate(names) if not name):
        found = {_kind(cells[row]) for cells in table.columns.values()}
        # Unless it follows a total, SD is a location in a row whose id was forgotten.
        if found & {_TOTAL, _SUMMARY} or (row - 1 in rows and _SUMMARY_OR_NAME in found):
            rows.add(row)
    foot = len(names)
    while foot and (foot - 1 in rows or names[foot - 1] in kinds):
        foot -= 1
    above = set(names[:foot])
    for row in (row for row, name in enumerate(names) if name in kinds and row not in rows):
        is_in_foot = row >= foot and names[row] not in above
        is_beside_a_total = row - 1 in rows or (is_in_foot and not rows.isdisjoint(range(foot, len(names))))
        if is_beside_a_total or (is_in_foot and (kinds[names[row]] is _SUMMARY or _lacks_labels(table, row))):
            rows.add(row)
        elif is_in_foot:
            NOTES.warning("%s: %r is read as a line. If the row is a summary, remove it.", table.place(row), names[row])
    return rows


def _kind(cell: str) -> re.Pattern[str] | None:
    word = plain_name(_QUALIFIER.sub("", cell)) if cell[:1].isalpha() and len(cell) < 40 else ""
    return next((kind for kind in (_TOTAL, _SUMMARY, _SUMMARY_OR_NAME) if kind.fullmatch(word)), None)


def _lacks_labels(table: Table, row: int) -> bool:
    """Whether the row leaves empty a column of the design that the first row fills."""
    design = (cells for name, cells in table.columns.items() if plain_name(name) in _DESIGN)
    return any(cells[0] and not cells[row] for cells in design)


def one_column_a_trait(table: Table) -> Table:
    """Spread a table that has the columns `trait` and `value`. Its other columns are then not traits."""
    name = table.find("trait", "traitname", "observationvariablename", "variable", "phenotype")
    value = table.find("value", "score", "measurement")
    if not name or not value or name.startswith("<") or table.is_numeric(name):
        return table
    traits = [trait for trait in dict.fromkeys(table.columns[name]) if trait]
    if len(traits) * len(table.lines) > MAX_CELLS:
        raise InputError(f"{table.path} has too many traits for this layout. Give each trait a column.")
    others = {column: cells for column, cells in table.columns.items() if column not in (name, value)}
    if clash := set(traits) & set(others):
        raise InputError(f"{table.path}: {listing(sorted(clash))} is both a column and a trait. Rename one.")
    pairs = list(zip(table.columns[name], table.columns[value]))
    if nameless := [row for row, (label, cell) in enumerate(pairs) if not label and not is_missing(cell)]:
        raise InputError(f"{table.place(nameless[0], name)}: empty, in a row that has a value. Fill it in.")
    spread = {trait: [cell if label == trait else "" for label, cell in pairs] for trait in traits}
    NOTES.info("%s: one row a measurement, of %s named in %r.", table.path, counted(len(traits), "trait"), name)
    return replace(table, columns=others | spread, not_traits=tuple(others))


def warn_of_respellings(table: Table, column: str, labels: list[str]) -> None:
    """Labels that differ only in case, spacing or a last full stop stay apart, though one is likely a slip."""
    first: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        if (other := first.setdefault(" ".join(label.casefold().split()).rstrip(".,;"), label)) != label:
            row, cells = labels.index(label), table.columns[column]
            NOTES.warning(
                "%s: %r is kept apart from %r. If they are the same, spell them alike.",
                *(table.place(row, column), cells[row], cells[labels.index(other)]),
            )
            return


def plausible_numbers(table: Table, column: str) -> np.ndarray:
    """A column's measurements. A code for missing among them is refused."""
    values = table.numbers(column)
    _refuse_codes(table, column, values, values[~np.isnan(values)])
    return values


def _refuse_codes(table: Table, column: str, values: np.ndarray, measured: np.ndarray) -> None:
    """Refuse a value such as -9, -100 or 9999 that the rest of its column shows to be no measurement."""
    distinct, counts = np.unique(measured, return_counts=True)
    ends = {*distinct[:3].tolist(), *distinct[-3:].tolist()}
    codes = sorted(value for value in ends if _CODE.fullmatch(f"{value:.15g}"))
    rest = distinct[~np.isin(distinct, codes)]
    # So is a lone negative value that lies farther below the others than they spread, and -1 where 0 is unused.
    if len(rest) > 3 and rest[0] < 0 < rest[1] and rest[0] % 1 == 0:
        is_apart = rest[1] > rest[-1] - rest[1] and counts[distinct == rest[0]].sum() > 1
        if is_apart or (rest[0] == -1 and rest[1] >= 1 and len(measured) >= 20):
            codes, rest = [*codes, float(rest[0])], rest[1:]
    count = np.isin(measured, rest).sum()
    if count < 3:
        return
    for code in codes:
        never_negative = code < 0 <= rest[0] and (count >= 20 or rest[0] - code > rest[-1] - rest[0])
        row = int((values == code).argmax())
        cell = f"{code:.0f}" if code % 1 == 0 else table.columns[column][row]
        is_beyond = abs(code) > 3 * np.abs(rest).max() and count >= 10
        if (never_negative or is_beyond) and cell not in table.reading.not_missing:
            among = "that are never negative" if never_negative else f"from {rest[0]:.4g} to {rest[-1]:.4g}"
            raise InputError(
                f"{table.place(row, column)}: {cell} among values {among}. "
                f"If it means missing, use --set {_adding('missing', table.reading.missing, cell)}; "
                f"if it was measured, --set {_adding('not_missing', table.reading.not_missing, cell)}."
            )


def _adding(key: str, listed: tuple[str, ...], cell: str) -> str:
    """The setting that lists one more cell, as a shell needs it."""
    return shlex.quote(f"data.{key}={json.dumps([*listed, cell]) if listed else cell}")
