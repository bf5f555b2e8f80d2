"""A small table of text cells, from a delimited file or a spreadsheet."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.errors import InputError, listing, suggest
from qtlcli.io.tables import numbers
from qtlcli.io.tables.frame import Frame
from qtlcli.io.tables.spreadsheet import SPREADSHEETS, sheet_lines
from qtlcli.io.tables.text import Delimited, clean, is_number, open_delimited, reading, split

MAX_CELLS = 50_000_000
Row = tuple[int, list[str]]


def plain_name(name: str) -> str:
    """A header as it is compared: without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True)
class Table:
    path: Path
    columns: dict[str, list[str]]  # cleaned cells; the first column's name may be ''
    lines: list[int]  # each row's line in the file
    reading: Data
    not_traits: tuple[str, ...] = ()  # columns that the file itself gives another role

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
        return f"{self.path}, line {self.lines[row]}" + (f", column {column!r}" if column else "")

    def labels(self, column: str) -> list[str]:
        """The column's text, with '' for every spelling of missing."""
        gaps = {cell for cell in set(self.columns[column]) if numbers.is_missing(cell, self.reading.missing)}
        return ["" if cell in gaps else cell for cell in self.columns[column]]

    def is_numeric(self, column: str) -> bool:
        """Whether most cells are numbers. `numbers` then names any that is not."""
        cells = Counter(filter(None, self.labels(column)))
        return 2 * sum(count for cell, count in cells.items() if numbers.has_digits_only(cell)) > cells.total()

    def numbers(self, column: str) -> np.ndarray:
        """The column as floats, NaN where missing."""
        cells = self.labels(column)
        try:
            return numbers.parse_column(cells, self.reading.decimal, lambda: self._decimal_mark)
        except numbers.BadNumber as error:
            raise InputError(f"{self.place(cells.index(error.cell), column)}: {error}") from None

    @cached_property
    def _decimal_mark(self) -> str | None:
        return numbers.decimal_mark(
            cell for name in self.columns if self.is_numeric(name) for cell in self.columns[name]
        )

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {plain_name(name): name for name in reversed(self.columns) if plain_name(name)}


def open_table(source: str | Path, options: Data) -> Delimited:
    """A delimited file, a spreadsheet or a DataFrame, read as far as its header."""
    path = Path(source)
    if isinstance(source, Frame):
        header, *rows = source.with_index().to_csv(sep="\t", index=False).splitlines()
        return Delimited(path, "\t", [clean(name) for name in split(header, "\t")], [], [], enumerate(rows, 2))
    is_sheet = path.suffix.casefold() in SPREADSHEETS
    return open_delimited(path, sheet_lines(path, options.sheet) if is_sheet else None)


def read_table(path: str | Path, options: Data) -> Table:
    """Read a CSV, TSV, space-separated or spreadsheet table, as people save them."""
    return finish_table(open_table(path, options), options)


def finish_table(source: Delimited, options: Data) -> Table:
    return make_table(source.path, source.header, rows_of(source), options)


def make_table(path: Path, header: list[str], rows: Iterable[Row], options: Data) -> Table:
    """Check that the rows fit the header, and turn them into columns."""
    width = max((index + 1 for index, name in enumerate(header) if name), default=1)
    lines, kept = [], []
    for number, cells in rows:
        fits = len(cells) >= width and not any(cells[len(header) :])
        if not any(cells) or cells[:width] == header[:width] or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if not fits:
            raise InputError(
                f"{path}, line {number}: {len(cells)} cells where the header has {width}. "
                "Complete or remove the row, and put quotes round cells that hold the delimiter."
            )
        lines.append(number)
        kept.append(cells[:width])
        if len(kept) * width > MAX_CELLS:
            raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells. Split it.")
    if not kept:
        raise InputError(f"{path} has a header but no rows.")
    columns = [(name, list(cells)) for name, cells in zip(header, zip(*kept)) if name or any(cells)]
    named = [(name or (f"column {index + 1}" if index else ""), cells) for index, (name, cells) in enumerate(columns)]
    if repeated := [name for name, count in Counter(name for name, _ in named).items() if count > 1]:
        raise InputError(f"{path}: more than one column is called {listing(repeated)}. Rename or remove the copies.")
    if len(named) > 1 and all(is_number(name) and not name.isdigit() for name, _ in named[1:]):
        raise InputError(f"{path}: the first row holds numbers, not names. Add a header row.")
    return Table(path, dict(named), lines, options)


def rows_of(source: Delimited) -> Iterator[Row]:
    """The cleaned cells of every row below the header."""
    if source.delimiter == " ":
        yield from ((number, [clean(cell) for cell in split(line, " ")]) for number, line in source.lines)
        return
    reached = 0

    def lines() -> Iterator[str]:
        nonlocal reached
        for number, line in source.lines:
            reached = number
            yield line + "\n"

    with reading(source.path):
        for cells in csv.reader(lines(), delimiter=source.delimiter, skipinitialspace=True):
            if cells and cells[-1].endswith("\n") and cells[-1].count("\n") > 1:
                raise InputError(f"{source.path}: a quote that opens above line {reached} is never closed. Remove it.")
            yield reached, [clean(cell) for cell in cells]
