"""DArT reports. In the one-row SNP report, 0 and 1 are the homozygotes and 2 is the heterozygote."""

import re
from dataclasses import replace

from qtlcli.io.genotypes.formats import plain
from qtlcli.io.genotypes.formats.grid import read_grid
from qtlcli.io.genotypes.formats.raw import RawCalls, Request
from qtlcli.io.tables.table import plain_name
from qtlcli.io.tables.text import Delimited, split

MARKER_NAME = re.compile(r"X?\d+[|.]F[|.]\d")
_KEYS = ("alleleid", "markername", "cloneid")
_ABOUT_MARKERS = re.compile(
    "alleleid|markername|cloneid|clusteridx|snp|snpposition|callrate|pic|repavg|reproducibility|rdepth|qpmr"
    "|(allele|trimmed|cluster|chrom|aln|strand|oneratio|freqh|pic|avg|stdev).*"
)


def recognises(source: Delimited) -> bool:
    return bool({"alleleid", "cloneid"} & {plain_name(name) for name in source.header[:3]})


def read(source: Delimited, request: Request) -> RawCalls:
    names = [plain_name(name) for name in source.header]
    key = next(names.index(name) for name in _KEYS if name in names)
    if _are_clones(source, key, request):
        return plain.read(source, request)
    # The rows above the header have a star over the columns that describe the markers, though not over every one.
    above = [[cell.strip() for cell in split(line, source.delimiter)] for line in source.preamble]
    starred = max((index + 1 for cells in above for index, cell in enumerate(cells) if cell == "*"), default=0)
    labelled = {index for cells in above if starred for index, cell in enumerate(cells) if cell}
    about = [
        index < starred or (index not in labelled and bool(_ABOUT_MARKERS.fullmatch(name)))
        for index, name in enumerate(names)
    ]
    grid = read_grid(source, max(key + 1, [*about, False].index(False)))
    return replace(grid.lines_in_columns("a DArT report", grid.column(key)), coding="dart")


def _are_clones(source: Delimited, key: int, request: Request) -> bool:
    """In a clonal crop, CloneID may head the lines."""
    if request.options.layout:
        return request.options.layout == "lines-in-rows"
    down = {row[key] for row in source.sample if len(row) > key}
    as_rows = any(name in request.ids for name in down) or any(name in request.markers for name in source.header)
    return as_rows and not any(name in request.ids for name in source.header) and not down & set(request.markers)
