"""Maps, from a file of their own or from columns of a genotype file."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.genotypes.columns import find_column
from qtlcli.io.genotypes.formats.raw import Request
from qtlcli.io.genotypes.map_unit import is_in_megabases, looks_like_megabases
from qtlcli.io.tables import headers
from qtlcli.io.tables.numbers import has_digits_only
from qtlcli.io.tables.table import Row, Table, finish_table, make_table, open_table, plain_name, rows_of

_LONGEST_CM = 2_000  # no chromosome has a longer genetic map
_LONGEST_MORGANS = 6  # and few have a longer one than this
_UNPLACED = re.compile(r"(chr)?(0+|un|unk|unknown|unmapped|unplaced)", re.IGNORECASE)


def read_map(path: str | Path, options: Data) -> GeneticMap:
    """Read marker, chromosome and position, by their headers or, with no header, in PLINK's or that order."""
    source = open_table(path, options, "map")
    if len(source.header) >= 3 and has_digits_only(source.header[2]):
        return _placing_some(path, _headerless(source.path, [(1, source.header), *rows_of(source)], options))
    table = finish_table(source, options)
    first, *others = table.columns
    marker = table.find(*headers.MARKER) or first
    if table.find(*headers.CHROMOSOME) and table.find(*headers.POSITION):
        return _placing_some(path, _from_table(table, marker, options))
    raise InputError(f"{path} needs the columns marker, chromosome and position. It has {listing([first, *others])}.")


def _placing_some(path: str | Path, genetic_map: GeneticMap) -> GeneticMap:
    if not genetic_map.placed.any():
        raise InputError(
            f"{path} places no marker: its positions or its chromosomes are all empty or unknown. "
            "Fill them in, or leave out --map."
        )
    return genetic_map


def note_map(genetic_map: GeneticMap) -> None:
    markers, chromosomes = counted(int(genetic_map.placed.sum()), "marker"), len(genetic_map.chromosomes())
    NOTES.info(
        "Map: %s on %s, with positions taken as %s.", markers, counted(chromosomes, "chromosome"), genetic_map.unit
    )


def embedded_map(
    path: Path, header: list[str], rows: Iterable[Row], key: int, request: Request, physical: bool = False
) -> GeneticMap | None:
    """The map in a genotype file's leading columns, if there is one. `physical` formats promise base pairs."""
    names = [plain_name(name) for name in header]
    chromosome, position = (find_column(names, kind) for kind in (headers.CHROMOSOME, headers.POSITION))
    if chromosome is None or position is None or not request.wants_map:
        return None
    rows = ((number, [cells[key], cells[chromosome], cells[position]]) for number, cells in rows)
    table = make_table(path, ["marker", header[chromosome], header[position]], rows, request.options)
    return _from_table(table, "marker", request.options, physical)


def plink_map(
    path: Path, markers: list[str], chromosome: Sequence[str], genetic: np.ndarray, bp: np.ndarray, options: Data
) -> GeneticMap:
    """PLINK gives both kinds of position, with 0 for one that is unknown. Its genetic one may be in Morgans."""
    genetic, bp = np.nan_to_num(genetic), np.nan_to_num(bp)
    if not genetic.any() or genetic.max() > _LONGEST_CM or (options.map_unit in ("bp", "Mb") and bp.any()):
        return placed(markers, chromosome, np.where(bp < 0, np.nan, bp), "bp")
    chromosomes = list(placed(markers, chromosome, bp, "bp").chromosomes().values())
    for rows in chromosomes:
        genetic[rows[_dummy_zeros(genetic[rows], bp[rows])]] = np.nan
    known = [rows[~np.isnan(genetic[rows])] for rows in chromosomes]
    length, megabases = (sum(np.ptp(at[rows]) for rows in known if len(rows)) for at in (genetic, bp / 1e6))
    unit, longest = options.map_unit, np.nan_to_num(genetic).max()
    if unit is None and longest < _LONGEST_MORGANS:
        if megabases > 20 and length < 0.05 * megabases:  # too little recombination to be cM
            unit = "M"
        elif length < 0.5 * megabases or len(markers) >= 20:
            raise InputError(
                f"{path}: its genetic positions reach only {longest:g}, and PLINK allows Morgans or centimorgans. "
                "Say which: --set data.map_unit=M or --set data.map_unit=cM."
            )
    return placed(markers, chromosome, genetic * (100 if unit == "M" else 1), "cM")


def _dummy_zeros(genetic: np.ndarray, bp: np.ndarray) -> np.ndarray:
    """Which zeros of one chromosome, in physical order, mean 'unknown'. A true zero lies at the start of its map."""
    zero = genetic == 0
    if bp[0] == bp[-1] or not zero.any():
        return np.zeros(len(zero), bool)
    if zero.all():
        return zero
    known, at = genetic[~zero], bp[~zero]
    if known[-1] < known[0]:  # the two maps run opposite ways
        known, at, bp = known[::-1], -at[::-1], -bp
    if known.min() < 0:
        return zero & (np.abs(np.interp(bp, at, known)) > 1)
    # Before the first known position, a zero must be within reach at many times the chromosome's rate.
    rate = (known[-1] - known[0]) / max(at[-1] - at[0], 1)
    out_of_reach = (rate > 0) & (known[0] > 10) & (known[0] > 20 * rate * (at[0] - bp))
    return zero & ((bp > at[0]) | out_of_reach)


def _headerless(path: Path, rows: list[tuple[int, list[str]]], options: Data) -> GeneticMap:
    width = len(rows[0][1])
    first, second = ({cells[index] for _, cells in rows if len(cells) > 1} for index in (0, 1))
    names = ["marker", "chromosome"] if len(first) > len(second) else ["chromosome", "marker"]
    header = [*names, "position", *(f"column {number}" for number in range(4, width + 1))]
    table = make_table(path, header, rows, options)
    if width in (4, 6) and names[0] == "chromosome":
        markers, chromosome = _unique_markers(table, "marker"), table.labels("chromosome")
        return plink_map(path, markers, chromosome, table.numbers("position"), table.numbers("column 4"), options)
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
    if name in headers.MEGABASES + headers.KILOBASES or options.map_unit == "Mb":
        position, unit = np.rint(position * (1e3 if name in headers.KILOBASES else 1e6)), "bp"
    elif options.map_unit == "M":
        position, longest, unit = 100 * position, 100 * longest, "cM"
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
    places = placed(_unique_markers(table, marker), chromosome, position, unit)
    if unit != "cM" or options.map_unit or name in headers.CENTIMORGANS:
        return places
    if is_in_megabases(table.path, places):
        NOTES.info("%s: its positions are in Mb. If they are in cM, set data.map_unit=cM.", table.path)
        return replace(places, position=np.rint(1e6 * places.position), unit="bp")
    if looks_like_megabases(table.path, places):
        NOTES.warning(
            "%s: its positions have no unit, and are taken as cM, but have six decimals as Mb do. "
            "Say which they are: --set data.map_unit=Mb or --set data.map_unit=cM.",
            table.path,
        )
    return replace(places, is_unit_assumed=True)


def placed(markers: list[str], chromosome: Sequence[str], position: np.ndarray, unit: str) -> GeneticMap:
    """A map with one spelling of each chromosome, on which markers with no position or on `0` or `Un` are unplaced."""
    spelling: dict[str, str] = {}
    chromosome = [name[:-2] if name.endswith(".0") and name[:-2].isdigit() else name for name in chromosome]
    keys = {name: re.sub(r"^(chr(om)?_?)?0*", "", name.casefold()) for name in set(chromosome)}  # Chr01 is 1
    for name, _ in Counter(chromosome).most_common():
        spelling.setdefault(keys[name], "" if _UNPLACED.fullmatch(name) else name)
    names = np.array([spelling[keys[name]] for name in chromosome], dtype=str)
    names[np.isnan(position)] = ""
    return GeneticMap(markers, names, np.where(names == "", np.nan, position), unit)
