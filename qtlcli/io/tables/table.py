"""A small table of text cells, from a delimited file or a spreadsheet."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.errors import InputError, listing, suggest
from qtlcli.io.tables import numbers
from qtlcli.io.tables.cells import Cells, cells_of_rows, read_cells
from qtlcli.io.tables.cells import rows_of as rows_of
from qtlcli.io.tables.frame import Frame
from qtlcli.io.tables.header_checks import require_header
from qtlcli.io.tables.headers import NOT_TRAITS
from qtlcli.io.tables.headers import plain_name as plain_name
from qtlcli.io.tables.spreadsheet import SPREADSHEETS, Role, open_sheet, typed_source
from qtlcli.io.tables.text import Delimited, Row, TextLine, clean, open_delimited, read_lines, reading

# Among answers like these, as among numbers, ND is "not determined". Among other labels it is North Dakota.
_ANSWERS = {
    *("yes", "no", "y", "n", "true", "false", "t", "f", "m", "male", "female", "+", "a", "u", "unknown", "healthy"),
    *("affected", "unaffected", "aff", "unaff", "case", "control", "present", "absent"),
    *("positive", "negative", "pos", "neg"),
}
_PIPED: dict[Path, tuple[Data, list[TextLine]]] = {}


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, list[str]]  # cleaned cells; the first column's name may be ''
    lines: list[int]  # each row's line in the file
    reading: Data
    not_traits: tuple[str, ...] = ()  # columns that the file itself gives another role
    trait_lines: dict[str, int] = field(default_factory=dict)  # if traits were in rows; `lines` then counts cells

    def find(self, *names: str) -> str | None:
        """The column with the first of `names` that is present, whatever its case and punctuation."""
        return next((self._folded[plain_name(name)] for name in names if plain_name(name) in self._folded), None)

    def require(self, name: str, role: str) -> str:
        """The column that the user named as a `role`."""
        name = clean(name)
        column = name if name in self.columns else self.find(name)
        if column is None:
            raise InputError(f"{self.path} has no {role} column {name!r}. {suggest(name, filter(None, self.columns))}")
        return column

    def place(self, row: int, column: str | None = None) -> str:
        if self.trait_lines:
            line = f", line {self.trait_lines[column]}" if column in self.trait_lines else ""
            return f"{self.path}{line}, cell {self.lines[row]}"
        return f"{self.path}, line {self.lines[row]}" + (f", column {column!r}" if column else "")

    def labels(self, column: str) -> list[str]:
        """The column's text, with '' for every spelling of missing."""
        cells, missing = self.columns[column], self._missing(column)
        is_in_doubt = "ND" in missing and "ND" not in self.reading.missing and not self.is_numeric(column)
        if is_in_doubt and not set() < {cell.casefold() for cell in set(cells) - missing} <= _ANSWERS:
            missing = missing - {"ND", "Nd", "nd"}
        return ["" if cell in missing else cell for cell in cells]

    def is_numeric(self, column: str) -> bool:
        """Whether most cells are numbers. `numbers` then names any that is not."""
        if column not in self._numeric:
            missing = self._missing(column)
            counts = Counter(self.columns[column]).items()
            votes = (n if numbers.is_meant_as_number(cell) else -n for cell, n in counts if cell not in missing)
            self._numeric[column] = sum(votes) > 0
        return self._numeric[column]

    def numbers(self, column: str) -> np.ndarray:
        """The column as floats, NaN where missing."""
        missing = self._missing(column)
        cells = ["" if cell in missing else cell for cell in self.columns[column]]
        try:
            return numbers.parse_column(cells, self.reading.decimal, lambda: self._decimal_marks)
        except numbers.BadNumber as error:
            raise InputError(f"{self.place(cells.index(error.cell), column)}: {error}") from None

    def _missing(self, column: str) -> set[str]:
        """The spellings of missing that occur in the column."""
        if column not in self._spellings:
            extra = self.reading.missing
            # Most cells are numbers that end in another digit, and need no closer look.
            ends = {*"12345678"} - {code[-1:] for code in extra}
            found = {cell for cell in set(self.columns[column]) if cell[-1:] not in ends}
            found = {cell for cell in found if numbers.is_missing(cell, extra)}
            self._spellings[column] = found - set(filter(None, self.reading.not_missing))
        return self._spellings[column]

    @cached_property
    def _spellings(self) -> dict[str, set[str]]:
        return {}

    @cached_property
    def _numeric(self) -> dict[str, bool]:
        return {}

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that the measurements show. A line or plot called 1.2 says nothing about them."""
        measured = (name for name in self.columns if plain_name(name) not in NOT_TRAITS and self.is_numeric(name))
        return {mark for name in measured for mark in numbers.marks_shown(self.labels(name))}

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {plain_name(name): name for name in reversed(self.columns) if plain_name(name)}


def open_table(source: str | Path, options: Data, role: Role = "genotypes") -> Delimited:
    """A delimited file, a spreadsheet or a DataFrame, read as far as its header. The input's `role` picks its sheet."""
    path = Path(source)
    if isinstance(source, Frame):
        return typed_source(path, source.rows(), options, [])
    if path.suffix.casefold() in SPREADSHEETS:
        return open_sheet(path, options, role)
    with reading(path):
        is_pipe = path.is_fifo()
    if is_pipe and role != "genotypes":
        # A pipe gives its text once, and one run may ask for its phenotypes or aliases twice.
        if path not in _PIPED or _PIPED[path][0] is not options:
            _PIPED[path] = options, list(read_lines(path))
        return open_delimited(path, iter(_PIPED[path][1]))
    return open_delimited(path)


def read_table(path: str | Path, options: Data, role: Role = "phenotypes") -> Table:
    """Read a CSV, TSV, space-separated or spreadsheet table with a header, as people save them."""
    source = open_table(path, options, role)
    cells = read_cells(source)
    require_header(cells, source.preamble, options)
    return name_columns(cells, options)


def finish_table(source: Delimited, options: Data) -> Table:
    """The rest of an open table, whatever its header holds."""
    return name_columns(read_cells(source), options)


def make_table(path: Path, header: list[str], rows: Iterable[Row], options: Data) -> Table:
    """Check that the rows fit the header, and turn them into columns."""
    return name_columns(cells_of_rows(path, header, rows), options)


def name_columns(cells: Cells, options: Data) -> Table:
    """Give each column a name of its own. One that the header leaves blank is no trait, and is dropped if empty."""
    kept = [(name, column) for name, column in zip(cells.header, cells.columns) if name or any(column)]
    names = [name or (f"column {index + 1}" if index else "") for index, (name, _) in enumerate(kept)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{cells.path}: more than one column is called {listing(repeated)}. Rename or remove the copies."
        )
    unnamed = tuple(name for name, (given, _) in zip(names, kept) if name and not given)
    return Table(cells.path, {name: column for name, (_, column) in zip(names, kept)}, cells.lines, options, unnamed)
