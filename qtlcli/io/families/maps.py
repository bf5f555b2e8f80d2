"""Maps under MERLIN's headers."""

import msgspec

from qtlcli.config.schema import Data
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.notes import NOTES
from qtlcli.io.genotypes.formats.raw import Request
from qtlcli.io.genotypes.genetic_map import embedded_map, read_map
from qtlcli.io.tables.table import open_table, plain_name, rows_of

_CHROMOSOME, _MARKER = ("chr", "chromosome"), ("marker", "markername", "mrk")
_CENTIMORGANS = ("kosambi", "haldane", "sexaveragedpos")


def read_family_map(path: str, options: Data) -> GeneticMap:
    """Any map that other commands read, and those with headers that only MERLIN has."""
    source = open_table(path, options, "map")
    chromosome, marker, position = map(plain_name, [*source.header, "", "", ""][:3])
    is_merlins = position in _CENTIMORGANS or (position == "location" and len(source.header) in (3, 5))
    if chromosome in _CHROMOSOME and marker in _MARKER and (is_merlins or marker == "mrk"):
        header = ["chromosome", "marker", "cM" if position in _CENTIMORGANS else "position" if is_merlins else position]
        rows = ((number, [*cells, "", ""]) for number, cells in rows_of(source))
        if found := embedded_map(source.path, header, rows, 1, Request(msgspec.structs.replace(options, map=None))):
            if len(source.header) == 5:
                NOTES.info("%s: the sex-averaged positions are used.", path)
            return found
    return read_map(path, options)
