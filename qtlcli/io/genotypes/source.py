"""Get at a genotype file's table: through a pipe, and below the sections that instruments write above it."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from qtlcli.config.schema import Data
from qtlcli.errors import InputError
from qtlcli.io.tables.spreadsheet import SPREADSHEETS
from qtlcli.io.tables.table import open_table
from qtlcli.io.tables.text import Delimited, TextLine, clean, is_blank, read_lines, reading, split

_BGZF_START = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")  # an empty block
_LONGEST_PREAMBLE = 2_000_000  # characters
# The headers of Axiom, of KASP's grid and its list, and of DArT.
_HEADER = re.compile(
    r'"?(probeset_id|DNA ?\\ ?Assay)"?[\t,;]|(?=.*\bSubjectID\b)(?=.*\bSNPID\b)'
    r'|([^\t,;]*[\t,;]){0,2}"?(Allele|Clone)ID"?[\t,;]',
    re.IGNORECASE,
)
_DATA_SECTION = re.compile(r'"?\[Data\]"?[\t,; ]*')  # GenomeStudio's


def is_pipe(path: Path) -> bool:
    with reading(path):
        return path.is_fifo() or path.is_char_device()


@contextmanager
def scratch(shown: Path) -> Iterator[Path]:
    """A temporary place for a copy of `shown`. Errors name the original."""
    with TemporaryDirectory(prefix="qtlcli-") as folder:
        copy = Path(folder, _in_utf8(shown.name))
        try:
            yield copy
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(shown))) from None


@contextmanager
def named_in_utf8(path: Path) -> Iterator[str]:
    """An absolute path to the file, through a link if need be: cyvcf2 and bed-reader take no other encoding."""
    name = str(path.absolute())
    if name == _in_utf8(name):
        yield name
        return
    with scratch(path) as link:
        link.symlink_to(name)
        yield str(link)


def _in_utf8(name: str) -> str:
    return name.encode(errors="replace").decode()


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """The file itself or, for a pipe, a copy that can be read more than once."""
    if not is_pipe(path):
        _refuse_cut_bgzf(path)
        yield path
        return
    with scratch(path) as copy:
        with reading(path), path.open("rb") as pipe, copy.open("wb") as target:
            shutil.copyfileobj(pipe, target)
        _refuse_cut_bgzf(copy)
        yield copy


def _refuse_cut_bgzf(path: Path) -> None:
    """Each block is a whole gzip file, so only the missing end block shows a cut between two."""
    with reading(path), path.open("rb") as stream:
        if _BGZF_START.match(stream.read(14)):
            stream.seek(max(0, path.stat().st_size - len(_BGZF_END)))
            if stream.read() != _BGZF_END:
                raise InputError(f"{path} is cut short: it lacks the block that ends a BGZF file. Copy it again.")


def first_lines(path: Path) -> list[str]:
    """The first few lines of text that are not blank; none of a spreadsheet."""
    if _is_spreadsheet(path):
        return []
    return list(islice((line for _, line in read_lines(path) if not is_blank(line)), 8))


def open_calls(path: Path, options: Data) -> Delimited:
    """The table of calls, read as far as its header."""
    if not _is_spreadsheet(path):
        return _below_sections(path, read_lines(path)) or open_table(path, options)
    source = open_table(path, options)
    below = list(source.lines)
    above = enumerate([*source.preamble, source.delimiter.join(source.header)], 1)
    return _below_sections(path, chain(above, below)) or replace(source, lines=iter(below))


def headed(path: Path, delimiter: str, lines: Iterable[TextLine], preamble: Iterable[str] = ()) -> Delimited:
    """A table whose header is known to be the first of `lines`."""
    lines = iter(lines)
    head = list(islice((line for line in lines if not is_blank(line[1])), 24))
    if not head:
        raise InputError(f"{path} holds no table.")
    with reading(path):
        header, *sample = ([clean(cell) for cell in split(line, delimiter)] for _, line in head)
    if sample and all(len(row) == len(header) + 1 for row in sample) and any(row[-1] for row in sample):
        header = ["", *header]
    return Delimited(path, delimiter, header, list(preamble), sample, chain(head[1:], lines))


def _below_sections(path: Path, lines: Iterator[TextLine]) -> Delimited | None:
    preamble: list[str] = []
    room = _LONGEST_PREAMBLE
    for number, line in lines:
        if is_blank(line):
            continue
        if (preamble and _DATA_SECTION.fullmatch(preamble[-1])) or (line[0] != "#" and _HEADER.match(line[:300])):
            return headed(path, max("\t;,", key=line.count), chain([(number, line)], lines), preamble)
        preamble.append(line)
        if (room := room - len(line) - 20) < 0:
            break
    return None


def _is_spreadsheet(path: Path) -> bool:
    return path.suffix.casefold() in SPREADSHEETS
