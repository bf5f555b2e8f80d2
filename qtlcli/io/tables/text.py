"""Lines of a text file, and where its table starts."""

import csv
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import cast
from unicodedata import normalize

from charset_normalizer import from_bytes
from xopen import xopen

from qtlcli.errors import InputError

MAX_LINE = 200_000_000  # characters
_DELIMITERS = ("\t", ";", ",", "|", " ")  # a tie goes to the earlier; " " stands for any run of white space
_ESCAPED = re.compile(r"'+[=+\-@]")
TextLine = tuple[int, str]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report a failure to read `path` as bad input."""
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path} mixes text encodings, or is not text. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise InputError(f"Cannot read {path}: {reason}.") from None


def read_lines(path: Path) -> Iterator[TextLine]:
    """Numbered lines without their ends, from a plain or compressed file."""
    with (
        reading(path),
        xopen(path, "rb", threads=0) as raw,
        io.BufferedReader(cast(io.RawIOBase, raw), 1 << 20) as stream,
    ):
        head = stream.peek(1 << 20)
        guess = from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
        text = io.TextIOWrapper(stream, guess.encoding if guess else "utf_8")
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
            if len(line) == MAX_LINE:
                raise InputError(f"{path}, line {number}: longer than the limit of {MAX_LINE:,} characters.")
            if "\0" in line:
                raise InputError(f"{path}, line {number}: this is not text. Save the table as CSV in UTF-8.")
            yield number, line.rstrip("\n").removeprefix("\ufeff")


def clean(cell: str) -> str:
    """A cell without its padding, or the apostrophe that keeps a spreadsheet from running it."""
    cell = cell.strip()
    if cell.isascii():
        return cell[1:] if cell[:1] == "'" and _ESCAPED.match(cell) else cell
    cell = normalize("NFC", cell.replace("\xa0", " ").replace("\u200b", "").strip())
    return cell[1:] if _ESCAPED.match(cell) else cell


def split(line: str, delimiter: str) -> list[str]:
    """One line's cells, uncleaned."""
    if '"' not in line:
        return line.split() if delimiter == " " else line.split(delimiter)
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def is_blank(line: str) -> bool:
    return not line.strip(' \t;,|"\xa0')


def is_number(cell: str) -> bool:
    return re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", cell) is not None


def header_index(rows: list[list[str]]) -> int:
    """Which of a file's first rows is its header. Titles and comments above it fill fewer cells than the table."""
    width = Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    for index, row in enumerate(rows[:-1]):
        if row[0].startswith(("# ", "##")) or row[0].strip() == "*":  # comments, and the top of a DArT report
            continue
        below = rows[index + 1]
        # R leaves out the header of its row names. In a narrow table a title looks just the same, but stands over text.
        over_data = width > 4 or any(is_number(cell.strip()) for cell in below[1:])
        if len(row) == filled[index] == width - 1 and over_data:
            return index
        wide_enough = filled[index] >= max(min(2, width), 0.6 * max(filled)) or (row[0].strip() and row[-1].strip())
        if len(row) >= width and (wide_enough or (width == 2 and not row[0].strip())):
            return index
    return 0


@dataclass(frozen=True)
class Delimited:
    """A delimited file, read as far as its header."""

    path: Path
    delimiter: str
    header: list[str]
    preamble: list[str]  # the lines above the header
    sample: list[list[str]]  # the first rows below it, cleaned
    lines: Iterator[TextLine]  # every line below it


def open_delimited(path: Path, lines: Iterator[TextLine] | None = None) -> Delimited:
    """Find the delimiter and the header, passing over titles, comments and empty rows."""
    lines = lines or read_lines(path)
    head = list(islice((line for line in lines if not is_blank(line[1])), 24))
    if head and re.fullmatch(r'"?sep=."?', head[0][1]):
        head = head[1:]
    if not head:
        raise InputError(f"{path} is empty.")
    with reading(path):
        delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(head, candidate))
        rows = [split(line, delimiter) or [""] for _, line in head]
    start = header_index(rows)
    header, sample = [clean(cell) for cell in rows[start]], [[clean(cell) for cell in row] for row in rows[start + 1 :]]
    if sample and all(len(row) == len(header) + 1 for row in sample) and any(row[-1] for row in sample):
        header = ["", *header]
    preamble = [line for _, line in head[:start]]
    return Delimited(path, delimiter, header, preamble, sample, chain(head[start + 1 :], lines))


def _regularity(head: list[TextLine], delimiter: str) -> float:
    """How many of the lines the delimiter cuts into the same number of cells, more than one."""
    counts = [len(split(line, delimiter)) if '"' in line or delimiter == " " else line.count(delimiter) + 1
              for _, line in head]  # fmt: skip
    width = Counter(counts[len(counts) // 2 :]).most_common(1)[0][0]
    lines = counts.count(width)
    # Spaces are common inside cells and titles, so they must do clearly better than a real delimiter.
    return 0 if width == 1 else lines * (0.7 if delimiter == " " and any(";" in t or "\t" in t for _, t in head) else 1)
