"""Tables from SNP arrays, with a row for each marker: Axiom's, and GenomeStudio's matrix and full data table."""

import re
from collections.abc import Iterator
from dataclasses import replace

from qtlcli.io.genotypes import columns
from qtlcli.io.genotypes.formats.grid import ragged, read_grid
from qtlcli.io.genotypes.formats.raw import RawCalls, Request
from qtlcli.io.genotypes.genetic_map import embedded_map
from qtlcli.io.tables.table import Row, plain_name
from qtlcli.io.tables.text import Delimited, TextLine, clean, is_blank, split

# A sample may have several columns. These head its calls, best first; the group is its id.
_CALLS = [re.compile(end, re.IGNORECASE) for end in (r"(.+)_call_code", r"(.+\.CEL)", r"(.+)\.GType")]
_SYNONYMS = {"chrid": "chromosome", "start": "position", "chromosomestart": "position"}
_ANNOTATIONS = {*columns.ABOUT_MARKERS, *_SYNONYMS, "affysnpid", "dbsnprsid", "stop", "cr", "conversiontype"}
_SCORE = re.compile(r"\|[\d.]+|\|NaN")  # a matrix may have GenCall scores, as in AB|0.87
_NO_CALL = ("-1", "-2")  # Axiom's numbers for no call, and for an off-target variant


def recognises(source: Delimited) -> bool:
    is_matrix = bool(source.preamble) and "[Data]" in source.preamble[-1]
    return is_matrix or _is_axiom(source) or any(name.endswith(".GType") for name in source.header[:60])


def read(source: Delimited, request: Request) -> RawCalls:
    header, axiom = source.header, _is_axiom(source)
    names = [plain_name(name) for name in header]
    key = columns.find_column(names[:3], ("probesetid", "name", "snpname")) or 0
    marked = ({at: found[1] for at, name in enumerate(header) if (found := end.fullmatch(name))} for end in _CALLS)
    others = {at: header[at] for at, name in enumerate(names) if at > key and name and name not in _ANNOTATIONS}
    samples = next(filter(None, marked), others)
    about = [key, *(at for at, name in enumerate(names) if name in _ANNOTATIONS)]
    leading: list[Row] = []

    def calls() -> Iterator[TextLine]:
        for number, line in source.lines:
            if is_blank(line) or line.startswith("#"):
                continue
            cells = split(_SCORE.sub("", line) if "|" in line and not axiom else line, source.delimiter)
            if len(cells) <= max([*samples, *about]) or any(cells[len(header) :]):
                raise ragged(source.path, number, len(cells), len(header))
            leading.append((number, [clean(cells[at]) for at in about]))
            yield number, "\t".join(["row", *[cells[at] for at in samples]])

    grid = read_grid(replace(source, delimiter="\t", header=["row", *samples.values()]), 1, calls())
    layout = "an Axiom table" if axiom else "a GenomeStudio matrix"
    raw = grid.lines_in_columns(layout, [cells[0] for _, cells in leading])
    titles = ["marker", *(_SYNONYMS.get(names[at], header[at]) for at in about[1:])]
    raw = replace(raw, map=embedded_map(source.path, titles, leading, 0, request, physical=True))
    if axiom and not request.options.coding:
        return replace(raw, coding="0/1/2", tokens=["" if token in _NO_CALL else token for token in raw.tokens])
    return raw


def _is_axiom(source: Delimited) -> bool:
    """Unless someone has turned it round."""
    return plain_name(source.header[0]) == "probesetid" and not any(map(columns.PROBESET.fullmatch, source.header[:3]))
