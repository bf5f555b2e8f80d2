"""Stream the body of a delimited genotype file: a few leading cells of text, then one byte a call."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qtlcli.errors import InputError
from qtlcli.io.genotypes.formats.raw import FIRST_NUMBER, RawCalls, check_size, number_codes
from qtlcli.io.tables.table import Row
from qtlcli.io.tables.text import Delimited, TextLine, clean, is_blank, is_number, reading, split
from qtlcli.kernels.cells import SLOTS, encode_cells, find_slot


class Vocabulary(dict[str, int]):
    """Gives each distinct cell a code on first sight."""

    def __init__(self) -> None:
        self.tokens: list[str] = []
        self.keys_by_slot, self.codes_by_slot = np.zeros(SLOTS, np.uint64), np.zeros(SLOTS, np.uint8)
        self.fractional = False

    def __missing__(self, cell: str) -> int:
        token = clean(cell)
        value = float(token.replace(",", ".")) if is_number(token) else np.nan
        if -2 <= value <= 13 and not value.is_integer():
            self.fractional = True
            code = int(number_codes(np.array(value)))
        else:
            if token not in self.tokens:
                if len(self.tokens) == FIRST_NUMBER - 1:
                    raise KeyError(token)
                self.tokens.append(token)
            code = self.tokens.index(token)
            self._teach_kernel(cell, code)
        if len(self) < 100_000:
            self[cell] = code
        return code

    def _teach_kernel(self, cell: str, code: int) -> None:
        if len(cell.encode()) <= 7 and len(self) < SLOTS // 2:
            key = np.uint64(int.from_bytes(b"\1" + cell.encode(), "big"))
            slot = find_slot(self.keys_by_slot, key)
            self.keys_by_slot[slot], self.codes_by_slot[slot] = key, code

    def encode(self, cells: list[str]) -> np.ndarray:
        if self.fractional:
            with suppress(ValueError):
                values = np.array(cells, dtype=float)
                if ((values >= -1.5) & (values <= 2.5)).all():
                    return number_codes(values)
        return np.fromiter(map(self.__getitem__, cells), np.uint16, len(cells))


@dataclass(frozen=True)
class CallGrid:
    names: list[str]  # the header, after the leading columns
    leading: list[list[str]]  # one list a row
    codes: np.ndarray  # rows x names
    tokens: list[str]
    lines: list[int]

    def column(self, index: int) -> list[str]:
        return [cells[index] for cells in self.leading]

    def rows(self) -> Iterator[Row]:
        """The leading cells, with their lines in the file."""
        return zip(self.lines, self.leading)

    def lines_in_rows(self, layout: str, ids: list[str]) -> RawCalls:
        codes = np.empty(self.codes.shape[::-1], self.codes.dtype)
        for start in range(0, len(self.names), 256):  # in slabs, which stay in the cache
            codes[start : start + 256] = self.codes[:, start : start + 256].copy().T
        lines = self.lines
        return RawCalls(layout, ids, self.names, codes, self.tokens, line_of=lambda _, line: lines[line])

    def lines_in_columns(self, layout: str, markers: list[str]) -> RawCalls:
        lines = self.lines
        return RawCalls(layout, self.names, markers, self.codes, self.tokens, line_of=lambda marker, _: lines[marker])


def read_grid(
    source: Delimited, lead: int, lines: Iterable[TextLine] | None = None, markers_across: bool = False
) -> CallGrid:
    """Read `lines`, or all below the header, whose first `lead` cells are not calls."""
    path, delimiter = source.path, source.delimiter
    names = source.header[lead:]
    while names and not names[-1] and not any(any(row[lead + len(names) - 1 :]) for row in source.sample):
        names = names[:-1]
    if not names:
        raise InputError(f"{path} has no columns of calls. Is it a genotype table?")
    vocabulary, leading = Vocabulary(), []
    numbers: list[int] = []
    store, row, wide = bytearray(), np.empty(len(names), np.uint8), False
    with reading(path):
        for number, line in source.lines if lines is None else lines:
            if is_blank(line):
                continue
            check_size(path, *(len(numbers) + 1, len(names))[:: 1 if markers_across else -1])
            *first, rest = line.split(None if delimiter == " " else delimiter, lead)
            plain = len(first) == lead and not wide and ('"' not in line or _simply_quoted(first))
            if plain and encode_cells(
                np.frombuffer((rest.replace('"', "") + delimiter).encode(), np.uint8),
                ord(delimiter),
                vocabulary.keys_by_slot,
                vocabulary.codes_by_slot,
                row,
            ):
                first = [cell.strip().strip('"') for cell in first]
                store += row.data
            else:
                cells = split(line, delimiter)
                if line.startswith("#") and not any(cells[1:]):
                    continue
                first, codes = cells[:lead], _encode(source, number, cells, lead, len(names), vocabulary)
                if vocabulary.fractional and not wide:
                    store, wide = bytearray(np.frombuffer(store, np.uint8).astype(np.uint16).data), True
                store += (codes if wide else codes.astype(np.uint8)).data
            leading.append([clean(cell) for cell in first])
            numbers.append(number)
    if not numbers:
        raise InputError(f"{path} has a header but no calls.")
    codes = np.frombuffer(store, np.uint16 if wide else np.uint8).reshape(len(numbers), -1)
    return CallGrid(names, leading, codes, vocabulary.tokens, numbers)


def ragged(path: Path, number: int, cells: int, width: int) -> InputError:
    return InputError(
        f"{path}, line {number}: {cells:,} cells where the header has {width:,}. "
        "The file is cut short or ragged; export it again."
    )


def _simply_quoted(cells: list[str]) -> bool:
    return all(cell.count('"') in (0, 2) for cell in cells)


def _encode(source: Delimited, number: int, cells: list[str], lead: int, width: int, known: Vocabulary) -> np.ndarray:
    end = lead + width
    if len(cells) < end or any(cell.strip() for cell in cells[end:]):
        raise ragged(source.path, number, len(cells), end)
    try:
        return known.encode(cells[lead:end])
    except KeyError as error:
        raise InputError(
            f"{source.path}, line {number}: over 255 different codes, such as {error}. Leave only ids and calls in it."
        ) from None
