"""DArT reports. In the one-row SNP report, 0 and 1 are the homozygotes and 2 is the heterozygote."""

import re
from dataclasses import replace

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
    # The rows above the header have a star over each column that describes the markers.
    stars = [cell.strip() == "*" for cell in split(source.preamble[-1], source.delimiter)] if source.preamble else []
    about = stars if any(stars) else [bool(_ABOUT_MARKERS.fullmatch(name)) for name in names]
    lead = [*about, False].index(False)
    grid = read_grid(source, lead)
    key = next(names.index(name) for name in _KEYS if name in names)
    return replace(grid.lines_in_columns("a DArT report", grid.column(key)), coding="dart")
