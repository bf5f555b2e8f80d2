"""The cells below a header, column by column, before the columns have names or meanings."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from qtlcli.errors import InputError
from qtlcli.io.tables.text import Delimited, Row, clean, reading, split

MAX_CELLS = 50_000_000


@dataclass(frozen=True)
class Cells:
    path: Path
    header: list[str]  # may have blanks and repeats
    columns: list[list[str]]  # cleaned
    lines: list[int]  # each row's line in the file


def read_cells(source: Delimited) -> Cells:
    """Everything below the header, less empty rows, comments and repeats of the header."""
    path, header, delimiter = source.path, source.header, source.delimiter
    if source.typed or delimiter == " ":
        return cells_of_rows(path, header, rows_of(source))
    text, lines, width = io.BytesIO(), [], _width(header)
    # pandas would pad a short row and clip a long one, so each is measured first.
    for number, line in _read_to_the_end(path, source.lines, len(header)):
        cells = split(line, delimiter)
        is_usual = len(cells) == len(header) and cells[0][:1].isalnum() and cells[0].rstrip() != header[0]
        if is_usual or _holds_values(path, number, [clean(cell) for cell in cells], header, width):
            lines.append(number)
            text.write(f"{line}{delimiter * (len(header) - len(cells))}\n".encode())
    if not lines:
        raise InputError(f"{path} has a header but no rows.")
    text.seek(0)
    with reading(path, pd.errors.ParserError):
        frame = pd.read_csv(
            text,
            sep=delimiter,
            header=None,
            usecols=range(len(header)),
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    if len(frame) != len(lines):
        raise InputError(f"{path} has a quote that is never closed in its cell. Remove it.")
    return Cells(path, header, [_cleaned(column.tolist()) for _, column in frame.items()], lines)


def cells_of_rows(path: Path, header: list[str], rows: Iterable[Row]) -> Cells:
    """The same, from rows that are already cut into clean cells."""
    width = _width(header)
    kept = [row for row in _read_to_the_end(path, rows, len(header)) if _holds_values(path, *row, header, width)]
    if not kept:
        raise InputError(f"{path} has a header but no rows.")
    columns = [[cells[index] if index < len(cells) else "" for _, cells in kept] for index in range(len(header))]
    return Cells(path, header, columns, [number for number, _ in kept])


def rows_of(source: Delimited) -> Iterator[Row]:
    """The cleaned cells of every row below the header."""
    return source.typed or (
        (number, [clean(cell) for cell in split(line, source.delimiter)]) for number, line in source.lines
    )


def _read_to_the_end[Item](path: Path, rows: Iterable[Item], width: int) -> list[Item]:
    """A damaged archive shows at its end, and should be blamed before the rows that it garbled."""
    kept = list(islice(rows, MAX_CELLS // width + 1))
    if len(kept) * width > MAX_CELLS:
        raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells. Split it.")
    return kept


def _width(header: list[str]) -> int:
    return max((index + 1 for index, name in enumerate(header) if name), default=1)


def _holds_values(path: Path, number: int, cells: list[str], header: list[str], width: int) -> bool:
    """False for a row to pass over. One that does not fit the header is refused."""
    if not any(cells) or cells[:width] == header[:width] or (cells[0].startswith("#") and not any(cells[1:])):
        return False
    if len(cells) < width or any(cells[len(header) :]):
        raise InputError(
            f"{path}, line {number}: {len(cells)} cells where the header has {width}. "
            "Complete or remove the row, and put quotes round cells that hold the delimiter."
        )
    return True


def _cleaned(cells: list[str]) -> list[str]:
    """Equal cells share one string, which keeps a table of plots small."""
    cleaned = {cell: clean(cell) for cell in set(cells)}
    return list(map(cleaned.__getitem__, cells))
