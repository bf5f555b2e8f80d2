"""One row a call: GenomeStudio's final report, KASP results, or any table of marker, sample and call."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np
import pandas as pd

from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted
from qtlcli.io.genotypes import columns
from qtlcli.io.genotypes.codings import SEPARATOR, is_missing_call
from qtlcli.io.genotypes.formats.grid import Vocabulary, ragged
from qtlcli.io.genotypes.formats.raw import RawCalls, Request, check_size
from qtlcli.io.genotypes.genetic_map import embedded_map
from qtlcli.io.tables import headers
from qtlcli.io.tables.numbers import is_missing
from qtlcli.io.tables.table import Row, plain_name
from qtlcli.io.tables.text import Delimited, clean, is_blank, split
from qtlcli.memory import require_memory

_ROWS_AT_ONCE = 30_000
_MARKERS = ("snpname", "snpid", *(name for name in columns.MARKERS if name not in ("name", "id")))
_SAMPLES = ("sampleid", "subjectid", "samplename", *columns.IDS, "dna")
_CALLS = ("call", "snpcall", "genotypecall", "allelecall", "callcode", "gtype", "gt", "result", "dosage")
_LESS_SURE_CALLS = ("genotype", "geno", "value")
_STRANDS = ("top", "forward", "plus", "design", "ab", "")  # TOP does not change with the genome's assembly
_ABSENT = 0  # the code of a pair of marker and sample that has no row


@dataclass(frozen=True)
class _Columns:
    marker: int
    samples: list[int]  # any of them may hold the ids
    call: list[int]  # one, or one an allele


class _Numbering(dict[str, int]):
    """Numbers names in the order of their first rows."""

    def __init__(self) -> None:
        self._number = cache(lambda cell: self.setdefault(clean(cell), len(self)))

    def of(self, cells: pd.Series) -> np.ndarray:
        which, distinct = pd.factorize(cells.to_numpy())
        return np.fromiter(map(self._number, distinct), np.int32)[which]


def recognises(source: Delimited) -> bool:
    return _columns(source.header) is not None


def read(source: Delimited, request: Request) -> RawCalls:
    layout = _columns(source.header)
    assert layout is not None
    sample = max(layout.samples, key=lambda at: _evidence_of_ids(source, at, request))
    places = [at for at, name in enumerate(source.header) if plain_name(name) in headers.CHROMOSOME + headers.POSITION]
    markers, ids, vocabulary = _Numbering(), _Numbering(), Vocabulary()
    vocabulary.encode([""])
    parts: list[tuple[np.ndarray, ...]] = []
    map_rows: list[Row] = []
    for numbers, rows in _chunks(source, [layout.marker, sample, *layout.call, *places]):
        marker = markers.of(rows[layout.marker])
        seen, first = np.unique(marker, return_index=True)
        new = first[seen >= len(map_rows)]
        for number, cells in zip(numbers[new].tolist(), rows[[layout.marker, *places]].iloc[new].to_numpy().tolist()):
            map_rows.append((number, [clean(cell) for cell in cells]))
        parts.append((marker, ids.of(rows[sample]), _codes(source, rows, layout.call, vocabulary), numbers))
        check_size(source.path, len(ids), len(markers))
    if not parts:
        raise InputError(f"{source.path} has a header but no calls.")
    require_memory(3.0 * len(markers) * len(ids), f"Are the markers and samples of {source.path} named rightly?")
    marker, line, code, numbers = map(np.concatenate, zip(*parts))
    uncalled = np.zeros(1 << 16, bool)
    uncalled[: len(vocabulary.tokens)] = [
        is_missing(token, request.options.missing) or is_missing_call(token) for token in vocabulary.tokens
    ]
    codes = np.full((len(markers), len(ids)), _ABSENT, np.uint16 if vocabulary.fractional else np.uint8)
    called = ~uncalled[code]
    for rows_of_a_kind in (~called, called):  # a call in one well outweighs a failure in another
        codes[marker[rows_of_a_kind], line[rows_of_a_kind]] = code[rows_of_a_kind]
    if len(clashes := np.flatnonzero(called & (codes[marker, line] != code))):
        codes[marker[clashes], line[clashes]] = _ABSENT
        NOTES.warning(
            "Read as missing: %s whose repeats disagree, such as %r at %r on line %d. Is one id used for two samples?",
            counted(len(set(zip(marker[clashes], line[clashes]))), "call"),
            *(list(ids)[line[clashes[0]]], list(markers)[marker[clashes[0]]], numbers[clashes[0]]),
        )
    _refuse_a_short_report(source, len(code))
    header = ["marker", *(source.header[at] for at in places)]
    calls = " and ".join(repr(source.header[at]) for at in layout.call)
    return RawCalls(
        f"one row a call, from {calls} by {source.header[sample]!r}",
        *(list(ids), list(markers), codes, vocabulary.tokens),
        map=embedded_map(source.path, header, map_rows, 0, request, physical=len(layout.call) == 2),
        line_of=lambda row, column: int(numbers[(marker == row) & (line == column) & (code == codes[row, column])][0]),
    )


def _columns(header: list[str]) -> _Columns | None:
    if len(header) > 80:
        return None
    names = [plain_name(name) for name in header]
    pairs = ([f"allele1{strand}", f"allele2{strand}"] for strand in _STRANDS)
    options = [*([name] for name in _CALLS), *pairs, *([name] for name in _LESS_SURE_CALLS)]
    call = next(([names.index(name) for name in option] for option in options if set(option) <= set(names)), None)
    marker = columns.find_column(names, _MARKERS)
    samples = [names.index(name) for name in dict.fromkeys(_SAMPLES) if name in names]
    samples = [at for at in samples if at not in (call or ())]
    if call is None or marker is None or not samples:
        return None
    # A table of markers by lines may start with the markers' name or id, and their two alleles.
    describes_markers = names[call[0]] == "allele1" and len(names) > 4 and names[samples[0]] in ("name", "id")
    return None if describes_markers else _Columns(marker, samples, call)


def _evidence_of_ids(source: Delimited, at: int, request: Request) -> tuple[bool, bool, bool]:
    cells = [row[at] for row in source.sample if len(row) > at]
    is_stated = plain_name(source.header[at]) == plain_name(request.options.id or "")
    return is_stated, any(cell in request.ids and not cell.isdigit() for cell in cells), any(cells)


def _chunks(source: Delimited, wanted: list[int]) -> Iterator[tuple[np.ndarray, pd.DataFrame]]:
    """The rows' line numbers, and their `wanted` cells."""
    delimiter, width = source.delimiter, len(source.header)
    needed = max(at + 1 for at, name in enumerate(source.header) if name)
    title = source.header[wanted[0]]
    while batch := list(islice(source.lines, _ROWS_AT_ONCE)):
        odd = {number for number, line in batch if line.count(delimiter) != width - 1 or delimiter == " "}
        if odd:  # pandas would pad a short row
            batch = [row for row in batch if row[0] not in odd or not (is_blank(row[1]) or row[1].startswith("#"))]
            for number, cells in ((number, split(line, delimiter)) for number, line in batch if number in odd):
                if len(cells) < needed or any(cell.strip() for cell in cells[width:]):
                    raise ragged(source.path, number, len(cells), width)
        if not batch:
            continue
        text = io.StringIO("\n".join([delimiter.join("x" * width), *[line for _, line in batch], ""]))
        try:
            rows = pd.read_csv(
                text,
                sep=r"\s+" if delimiter == " " else delimiter,
                header=0,
                names=range(width),
                usecols=sorted(set(wanted)),
                index_col=False,
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=delimiter != "\t",
            )
        except pd.errors.ParserError:
            rows = pd.DataFrame()
        if len(rows) != len(batch):
            raise InputError(f"{source.path}: a quote below line {batch[0][0] - 1} is never closed. Remove it.")
        # Empty rows, and the header again where reports were put end to end.
        kept = (rows[wanted[0]] != title) & ((rows[wanted[0]] != "") | (rows[wanted[1]] != ""))
        if kept.any():
            yield np.array([number for number, _ in batch], np.uint32)[kept], rows[kept]


def _codes(source: Delimited, rows: pd.DataFrame, call: list[int], vocabulary: Vocabulary) -> np.ndarray:
    """One code a genotype, whichever allele is written first, so that repeats can be compared."""
    which, distinct = pd.factorize(rows[call[0]].to_numpy())
    tokens = [clean(cell) for cell in distinct]
    if len(call) == 2:
        second, others = pd.factorize(rows[call[1]].to_numpy())
        which, pairs = pd.factorize(which * len(others) + second)
        tokens = [_joined(tokens[pair // len(others)], clean(others[pair % len(others)])) for pair in pairs]
    try:
        return vocabulary.encode([_in_order(token) for token in tokens])[which]
    except KeyError as error:
        raise InputError(
            f"{source.path}: over 255 different codes, such as {error}. Is {source.header[call[0]]!r} the calls?"
        ) from None


def _joined(first: str, second: str) -> str:
    alleles = ["-" if allele == "0" and not (first + second).isdigit() else allele for allele in (first, second)]
    return "" if all(map(is_missing, alleles)) else "/".join("-" if is_missing(one) else one for one in alleles)


def _in_order(token: str) -> str:
    if is_missing(token) or is_missing_call(token):
        return token
    if len(token) == 3 and SEPARATOR.fullmatch(token[1]):
        return token[1].join(sorted(token[::2]))
    return "".join(sorted(token)) if len(token) == 2 and token.isalpha() and token.isupper() else token


def _refuse_a_short_report(source: Delimited, rows: int) -> None:
    """GenomeStudio says above the table how many rows to expect, unless it wrote several files."""
    above = "\n".join(source.preamble)
    sizes = [re.search(rf"^Num {noun}\W+(\d{{1,9}})\b", above, re.MULTILINE) for noun in ("SNPs", "Samples")]
    if sizes[0] and sizes[1] and not re.search(r"^File\W+\d+ of (?!1\b)", above, re.MULTILINE):
        markers, samples = int(sizes[0][1]), int(sizes[1][1])
        if rows < markers * samples:
            raise InputError(
                f"{source.path} is cut short: it has {counted(rows, 'row')}, and its header promises {markers:,} SNPs "
                f"for {counted(samples, 'sample')}. Export it again or, if you removed rows, delete 'Num Samples'."
            )
