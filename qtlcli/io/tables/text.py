"""Lines of a text file, and where its table starts."""

import codecs
import csv
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import cast
from unicodedata import normalize

from xopen import xopen

from qtlcli.errors import InputError
from qtlcli.io.tables import headers

MAX_LINE = 200_000_000  # characters
HEAD = 24  # rows that are looked at to find the header
_DELIMITERS = ("\t", ";", ",", "|", " ")  # a tie goes to the earlier; " " stands for any run of white space
_ESCAPED = re.compile(r"'+[=+\-@]")
# No-break and zero-width spaces, and the full-width forms of East Asian keyboards.
_AS_TYPED = {0xA0: " ", 0x200B: ""} | {0xFEE0 + code: chr(code) for code in range(0x21, 0x7F)}
_QUOTED = re.compile(r'(?<![^\t;,|]) *+"(?:[^"]++|"")*+("?)')  # a quoted cell, and its closing quote if it has one
_CLOSING = re.compile(r'(?:[^"]++|"")*+"')
_UNCLOSED = "a quote opens here, and is never closed in its cell. Remove it."
TextLine = tuple[int, str]
Row = tuple[int, list[str]]

csv.field_size_limit(MAX_LINE)


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    bad = cast(UnicodeDecodeError, error)
    return bad.object[bad.start : bad.end].decode("cp1252"), bad.end


codecs.register_error("as_cp1252", _as_cp1252)


@contextmanager
def reading(path: Path, errors: type[BaseException] = OSError) -> Iterator[None]:
    """Report a failure to read `path` as bad input."""
    try:
        yield
    except InputError, MemoryError, KeyboardInterrupt, SystemExit:
        raise
    except UnicodeError:
        raise InputError(f"{path} is damaged, or is not text in a known encoding. Save it as UTF-8.") from None
    except (errors, EOFError, zlib.error, csv.Error) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({error}). Copy or export it again"
        raise InputError(f"Cannot read {path}: {reason}.") from None


def read_lines(path: Path) -> Iterator[TextLine]:
    """Numbered lines without their ends, from a plain or compressed file. Bytes that are not UTF-8 are Windows-1252."""
    with (
        reading(path, Exception),  # each decompressor that xopen may choose has an exception of its own
        xopen(path, "rb", threads=0) as raw,
        io.BufferedReader(cast(io.RawIOBase, raw), 1 << 20) as stream,
    ):
        is_utf16 = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = io.TextIOWrapper(stream, *(("utf_16", "strict") if is_utf16 else ("utf_8", "as_cp1252")))
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
            if len(line) == MAX_LINE:
                raise InputError(f"{path}, line {number}: longer than the limit of {MAX_LINE:,} characters.")
            if "\0" in line:
                raise InputError(f"{path}, line {number}: this is damaged, or not text. Save it as CSV in UTF-8.")
            yield number, line.rstrip("\n").removeprefix("\ufeff")


def _records(path: Path, lines: Iterator[TextLine]) -> Iterator[TextLine]:
    """Lines, joined wherever one breaks inside a quoted cell."""
    for number, line in lines:
        if '"' not in line or not line.count('"') % 2 or line.startswith("#") or all(_QUOTED.findall(line)):
            yield number, line
        elif parts := _to_closing_quote(line, lines):
            yield number, "\n".join(parts)
        else:
            raise InputError(f"{path}, line {number}: {_UNCLOSED}")


def _to_closing_quote(first: str, lines: Iterator[TextLine]) -> list[str] | None:
    """The lines of one record, or None unless its open quote closes at the end of a cell."""
    parts = [first]
    for _, line in lines:
        parts.append(line)
        if closing := _CLOSING.match(line):
            rest = line[closing.end() :]
            if rest.lstrip(" ")[:1] not in "\t;,|":
                break
            if all(_QUOTED.findall(rest)):
                return parts
    return None


def _unbroken(path: Path, records: Iterable[TextLine], delimiter: str) -> Iterator[TextLine]:
    """With spaces for line breaks. Ditto marks, or two stray quotes, are valid CSV that swallows whole rows."""
    for number, record in records:
        if "\n" in record:
            cells = split(record.replace("\n", "\0"), delimiter)
            inside = sum(cell.count(delimiter) for cell in cells if "\0" in cell)
            is_even = {line.count(delimiter) for line in record.split("\n")} == {len(cells) - 1}
            if is_even and inside == (len(cells) - 1) * record.count("\n") > 0:
                raise InputError(f"{path}, line {number}: {_UNCLOSED}")
        yield number, record.replace("\n", " ")


def clean(cell: str) -> str:
    """A cell without its padding, or the apostrophe that keeps a spreadsheet from running it."""
    cell = cell.strip()
    if cell.isascii():
        return cell[1:] if cell[:1] == "'" and _ESCAPED.match(cell) else cell
    cell = normalize("NFC", cell.translate(_AS_TYPED).strip())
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
        is_full = filled[index] == max(filled) > 1 and not any(any(other[len(row) :]) for other in rows[index:])
        if (len(row) >= width or is_full) and (wide_enough or (width == 2 and not row[0].strip())):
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
    typed: Iterator[Row] | None = None  # the same rows as cells, from a sheet or DataFrame; read these or `lines`


def open_delimited(path: Path, lines: Iterator[TextLine] | None = None) -> Delimited:
    """Find the delimiter and the header, passing over titles, comments and empty rows."""
    lines = _records(path, lines or read_lines(path))
    head = list(islice((line for line in lines if not is_blank(line[1])), HEAD))
    if head and re.fullmatch(r'"?sep=."?', head[0][1]):
        head = head[1:]
    if not head:
        raise InputError(f"{path} is empty.")
    with reading(path):
        flat = [(number, line.replace("\n", " ")) for number, line in head]
        delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(flat, candidate))
        head, lines = list(_unbroken(path, head, delimiter)), _unbroken(path, lines, delimiter)
        rows = [split(line, delimiter) or [""] for _, line in head]
    start = header_index(rows)
    header, sample = [clean(cell) for cell in rows[start]], [[clean(cell) for cell in row] for row in rows[start + 1 :]]
    if sample and _has_row_names(header, sample, delimiter, head[start + 1][1]):
        header = ["", *header]
    preamble = [line for _, line in head[:start]]
    return Delimited(path, delimiter, header, preamble, sample, chain(head[start + 1 :], lines))


def _has_row_names(header: list[str], sample: list[list[str]], delimiter: str, first_line: str) -> bool:
    """R gives its row names no header. Unquoted decimal commas, and spaces in ids, also make every row one too long."""
    if not all(len(row) == len(header) + 1 for row in sample) or not any(row[-1] for row in sample):
        return False
    if header[0].casefold() not in headers.ID or re.match(r'"\d+"', first_line):
        return True
    names = [row[0] for row in sample]
    is_split_number = delimiter == "," and all(row[1].lstrip("-").isdigit() and row[0] != row[1] for row in sample)
    return len(set(names)) == len(names) and not is_split_number


def _regularity(head: list[TextLine], delimiter: str) -> float:
    """How many of the lines the delimiter cuts into the same number of cells, more than one."""
    counts = [len(split(line, delimiter)) if '"' in line or delimiter == " " else line.count(delimiter) + 1
              for _, line in head]  # fmt: skip
    width = Counter(counts[len(counts) // 2 :]).most_common(1)[0][0]
    lines = counts.count(width)
    # Spaces are common inside cells and titles, so they must do clearly better than a real delimiter.
    return 0 if width == 1 else lines * (0.7 if delimiter == " " and any(";" in t or "\t" in t for _, t in head) else 1)
