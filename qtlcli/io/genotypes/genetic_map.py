"""Maps, from a file of their own or from columns of a genotype file."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.tables import headers
from qtlcli.io.tables.numbers import has_digits_only
from qtlcli.io.tables.table import Table, finish_table, make_table, open_table, plain_name, rows_of

_LONGEST_CM = 2_000  # no chromosome has a longer genetic map
_UNPLACED = re.compile(r"(chr)?(0|un|unk|unknown|unmapped)", re.IGNORECASE)


def read_map(path: str | Path, options: Data) -> GeneticMap:
    """Read marker, chromosome and position, by their headers or, with no header, in PLINK's or that order."""
    source = open_table(path, options, "map")
    if len(source.header) >= 3 and has_digits_only(source.header[2]):
        return _headerless(source.path, [(1, source.header), *rows_of(source)], options)
    table = finish_table(source, options)
    first, *others = table.columns
    marker = table.find(*headers.MARKER) or first
    if table.find(*headers.CHROMOSOME) and table.find(*headers.POSITION):
        return _from_table(table, marker, options)
    raise InputError(f"{path} needs the columns marker, chromosome and position. It has {listing([first, *others])}.")


def note_map(genetic_map: GeneticMap) -> None:
    markers, chromosomes = counted(int(genetic_map.placed.sum()), "marker"), len(genetic_map.chromosomes())
    NOTES.info(
        "Map: %s on %s, with positions taken as %s.", markers, counted(chromosomes, "chromosome"), genetic_map.unit
    )


def embedded_map(
    path: Path,
    header: list[str],
    rows: list[list[str]],
    lines: list[int],
    key: int,
    options: Data,
    physical: bool = False,
) -> GeneticMap | None:
    """The map in a genotype file's leading columns, if there is one. `physical` formats promise base pairs."""
    table = Table(path, {name: [cells[index] for cells in rows] for index, name in enumerate(header)}, lines, options)
    if table.find(*headers.CHROMOSOME) and table.find(*headers.POSITION) and not options.map:
        return _from_table(table, header[key], options, physical)
    return None


def plink_map(markers: list[str], chromosome: Sequence[str], genetic: np.ndarray, bp: np.ndarray) -> GeneticMap:
    """PLINK gives both kinds of position, with zeros for a kind that is unknown. Its genetic one may be in Morgans."""
    if not genetic.any() or genetic.max() > _LONGEST_CM:
        return _placed(markers, chromosome, bp.astype(float), "bp")
    in_morgans = genetic.max() < 6 and bp.max() > 2e7 and genetic.max() / bp.max() < 5e-8
    return _placed(markers, chromosome, genetic * (100 if in_morgans else 1), "cM")


def _headerless(path: Path, rows: list[tuple[int, list[str]]], options: Data) -> GeneticMap:
    width = len(rows[0][1])
    first, second = ({cells[index] for _, cells in rows if len(cells) > 1} for index in (0, 1))
    names = ["marker", "chromosome"] if len(first) > len(second) else ["chromosome", "marker"]
    header = [*names, "position", *(f"column {number}" for number in range(4, width + 1))]
    table = make_table(path, header, rows, options)
    if width in (4, 6) and names[0] == "chromosome":
        markers, chromosome = _unique_markers(table, "marker"), table.labels("chromosome")
        return plink_map(markers, chromosome, table.numbers("position"), table.numbers("column 4"))
    return _from_table(table, "marker", options)


def _unique_markers(table: Table, column: str) -> list[str]:
    markers = table.columns[column]
    if repeated := [name for name, count in Counter(markers).items() if count > 1]:
        raise InputError(
            f"{table.path}: duplicate markers {listing(map(repr, repeated))}. Rename or remove the copies."
        )
    return markers


def _from_table(table: Table, marker: str, options: Data, physical: bool = False) -> GeneticMap:
    column = table.find(*headers.POSITION) or ""
    position, name = table.numbers(column), plain_name(column)
    known = position[~np.isnan(position)]
    longest, whole = known.max(initial=0), bool((known % 1 == 0).all())
    if name in headers.MEGABASES + headers.KILOBASES:
        position, unit = np.rint(position * (1e6 if name in headers.MEGABASES else 1e3)), "bp"
    elif options.map_unit:
        unit = options.map_unit
    elif name in headers.BASE_PAIRS or (
        whole and name not in headers.CENTIMORGANS and (physical or longest > _LONGEST_CM)
    ):
        unit = "bp"
    else:
        unit = "cM"
    if unit == "cM" and longest > _LONGEST_CM:
        raise InputError(
            f"{table.place(int(np.nanargmax(position)), column)}: {longest:g} is too far to be in cM. "
            "Correct it, or use --set data.map_unit=bp."
        )
    chromosome = table.labels(table.find(*headers.CHROMOSOME) or "")
    return _placed(_unique_markers(table, marker), chromosome, position, unit)


def _placed(markers: list[str], chromosome: Sequence[str], position: np.ndarray, unit: str) -> GeneticMap:
    spelling: dict[str, str] = {}
    keys = {name: re.sub(r"^(chr(om)?_?)?0*", "", name.casefold()) for name in set(chromosome)}  # Chr01 is 1
    for name, _ in Counter(chromosome).most_common():
        spelling.setdefault(keys[name], "" if _UNPLACED.fullmatch(name) else name)
    names = np.array([spelling[keys[name]] for name in chromosome], dtype=str)
    names[np.isnan(position)] = ""
    return GeneticMap(markers, names, np.where(names == "", np.nan, position), unit)
