"""Read genotypes in any format."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import MISSING, Genotypes
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.genotypes.decode import Expected, decode
from qtlcli.io.genotypes.formats import arrays, dart, frame, hapmap, long, plain, plink, qtl2, rqtl, unread, vcf
from qtlcli.io.genotypes.formats.qtl2_control import SUFFIXES, named_files
from qtlcli.io.genotypes.formats.raw import RawCalls, Request
from qtlcli.io.genotypes.genetic_map import note_map, read_map
from qtlcli.io.genotypes.map_unit import confirm_centimorgans
from qtlcli.io.genotypes.names import check_names, without_control_wells
from qtlcli.io.genotypes.source import first_lines, is_pipe, open_calls, whole_file
from qtlcli.io.tables.frame import Frame
from qtlcli.io.tables.ids import as_ids, read_aliases, respell
from qtlcli.io.tables.table import Table, plain_name
from qtlcli.io.tables.text import Delimited, reading

BY_SUFFIX = {".bed": plink.read_bed, ".vcf": vcf.read, ".bcf": vcf.read} | dict.fromkeys(SUFFIXES, qtl2.read)
BY_HEADER = (hapmap, plink, dart, long, arrays, rqtl)  # anything else is a plain table


def read_genotypes(
    path: str | Path, options: Data, ids: Collection[str] = (), expected: Expected | None = None
) -> Genotypes:
    """Calls, with aliases applied and the map attached. `ids` from the phenotypes show which way round a table is."""
    source, path = path, Path(path)
    genetic_map = read_map(options.map, options) if options.map else None
    aliases = read_aliases(options)
    markers = expected.alleles if expected else set(genetic_map.markers if genetic_map else ())
    raw = _read_raw(source, Request(options, {*ids, *aliases}, markers, expected))
    raw = without_control_wells(raw)
    sex, direction = (
        np.array([own.get(name, "") for name in raw.ids]) if own else None for own in (raw.sex, raw.direction)
    )
    raw = replace(raw, ids=[aliases.get(name, name) for name in as_ids(raw.ids)])
    if expected:
        raw = replace(raw, markers=respell(raw.markers, markers, plain_name))
    check_names(path, raw)
    genotypes = replace(decode(path, raw, options, expected), sex=sex, direction=direction)
    missing = sum(
        np.count_nonzero(genotypes.calls[row : row + 1024] == MISSING) for row in range(0, len(raw.markers), 1024)
    )
    NOTES.info(
        "Genotypes: %s, read as %s: %s x %s, coded as %s%s, %.1f%% missing.",
        *(path, raw.layout, counted(len(raw.ids), "line"), counted(len(raw.markers), "marker"), genotypes.coding),
        f" of ploidy {genotypes.ploidy}" if genotypes.ploidy > 2 else "",
        100 * missing / genotypes.calls.size,
    )
    genetic_map = genetic_map or raw.map
    places = _attached(genetic_map, raw.markers, options) if genetic_map and not expected else None
    if places and places.is_unit_assumed:
        confirm_centimorgans(options.map or path, places, genotypes.calls)
    return replace(genotypes, map=places)


def embedded_phenotypes(path: str, options: Data) -> Table | None:
    """The phenotypes inside a genotype file, if its format holds any. A pipe is left unread."""
    file = Path(path)
    if isinstance(path, Frame):
        source = frame.as_table(path, Request(options))
    elif is_pipe(file):
        NOTES.info("%s is a pipe, which can be read only once, so no phenotypes are looked for in it.", path)
        return None
    elif _suffix(file) in SUFFIXES:
        return qtl2.phenotypes(file, options)
    elif _suffix(file) in BY_SUFFIX or (opened := _open(file, options)) is None:
        return None
    else:
        source = opened
    table = rqtl.read(source, Request(options)).phenotypes if _reader(source) is rqtl else None
    return table if table and len(table.columns) > 1 else None


def companions(path: Path) -> list[Path]:
    """The other files that a genotype file stands for."""
    return plink.companions(path) if _suffix(path) == ".bed" else named_files(path)


def _suffix(path: Path) -> str:
    return Path(path.name.casefold().removesuffix(".gz").removesuffix(".bgz")).suffix


def _read_raw(given: str | Path, request: Request) -> RawCalls:
    if isinstance(given, Frame):
        table = frame.as_table(given, request)
        return _reader(table).read(table, request)
    with whole_file(Path(given)) as path:
        if _suffix(path) in BY_SUFFIX:
            return BY_SUFFIX[_suffix(path)](path, request)
        if source := _open(path, request.options):
            with reading(path):
                return _reader(source).read(replace(source, path=Path(given)), request)
        return vcf.read(path, request)


def _open(path: Path, options: Data) -> Delimited | None:
    """The file's table, or None if it is a VCF under another name."""
    unread.refuse_by_suffix(path, _suffix(path))
    lines = first_lines(path)
    if any(line.startswith("##fileformat=VCF") for line in lines):
        return None
    unread.refuse_by_content(path, lines)
    return open_calls(path, options)


def _reader(source: Delimited) -> ModuleType:
    return next((reader for reader in BY_HEADER if reader.recognises(source)), plain)


def _attached(genetic_map: GeneticMap, markers: list[str], options: Data) -> GeneticMap | None:
    genetic_map = replace(genetic_map, markers=respell(genetic_map.markers, markers, plain_name))
    aligned = genetic_map.aligned(markers)
    unplaced = [markers[row] for row in np.flatnonzero(~aligned.placed)]
    if len(unplaced) == len(markers):
        if options.map and set(markers) & set(genetic_map.markers):
            raise InputError(
                f"{options.map} gives no position to the markers of the genotypes, such as {listing(markers, 3)}. "
                "Fill in their chromosomes and positions, or leave out --map."
            )
        if options.map:
            raise InputError(
                f"{options.map} places none of the markers: it has {listing(genetic_map.markers, 3)}, "
                f"and the genotypes have {listing(markers, 3)}. Use the same names in both."
            )
        return None
    note_map(aligned)
    if unplaced:
        note = NOTES.warning if 2 * len(unplaced) > len(markers) else NOTES.info
        note("Kept, with no place on the map: %s (%s).", counted(len(unplaced), "marker"), listing(unplaced))
    return aligned
