"""Read genotypes in any format."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import MISSING, Genotypes
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.genotypes.decode import Expected, decode
from qtlcli.io.genotypes.formats import dart, frame, hapmap, plain, plink, rqtl, vcf
from qtlcli.io.genotypes.formats.raw import RawCalls, Request
from qtlcli.io.genotypes.genetic_map import note_map, read_map
from qtlcli.io.tables import headers
from qtlcli.io.tables.frame import Frame
from qtlcli.io.tables.ids import read_aliases, respell
from qtlcli.io.tables.table import Table, open_table, plain_name

BY_SUFFIX = {".bed": plink.read_bed, ".vcf": vcf.read, ".bcf": vcf.read}
_ALLELE_COLUMNS = re.compile(r"(.+)[._-][1aA]\t\1[._-][2bB]|(.+)\t\2[._]1")
_ALSO_NAMES = {"ref", "alt", "cm", "bp", "mb", "kb", "lg"}  # too short to rule out as a line's name
BY_HEADER = (hapmap, plink, dart, rqtl)  # anything else is a plain table


def read_genotypes(
    path: str | Path, options: Data, ids: Collection[str] = (), expected: Expected | None = None
) -> Genotypes:
    """Calls, with aliases applied and the map attached. `ids` from the phenotypes show which way round a table is."""
    source, path = path, Path(path)
    genetic_map = read_map(options.map, options) if options.map else None
    aliases = read_aliases(options)
    markers = expected.alleles if expected else set(genetic_map.markers if genetic_map else ())
    raw = _read_raw(source, Request(options, {*ids, *aliases}, markers))
    raw = replace(raw, ids=[aliases.get(name, name) for name in raw.ids])
    if expected:
        raw = replace(raw, markers=respell(raw.markers, markers, plain_name))
    _check_names(path, raw)
    genotypes = decode(path, raw, options, expected)
    gaps = sum(
        np.count_nonzero(genotypes.calls[row : row + 1024] == MISSING) for row in range(0, len(raw.markers), 1024)
    )
    NOTES.info(
        "Genotypes: %s, read as %s: %s x %s, coded as %s%s, %.1f%% missing.",
        *(path, raw.layout, counted(len(raw.ids), "line"), counted(len(raw.markers), "marker"), genotypes.coding),
        f" of ploidy {genotypes.ploidy}" if genotypes.ploidy > 2 else "",
        100 * gaps / genotypes.calls.size,
    )
    genetic_map = genetic_map or raw.map
    return replace(
        genotypes, map=_attached(genetic_map, raw.markers, options) if genetic_map and not expected else None
    )


def _check_names(path: Path, raw: RawCalls) -> None:
    for noun, names, others in (("ids", raw.ids, headers.ABOUT_MARKERS), ("markers", raw.markers, headers.ABOUT_LINES)):
        if "" in names:
            raise InputError(f"{path}: number {names.index('') + 1} of the {noun} has no name. Name it or remove it.")
        if len(set(names)) < len(names):
            repeated = [repr(name) for name, count in Counter(names).items() if count > 1]
            layout = " The table must be lines by markers, with the names first." * (2 * len(set(names)) <= len(names))
            raise InputError(f"{path}: duplicate {noun} {listing(repeated)}. Rename or remove the copies.{layout}")
        if raw.line_of and (
            strays := [name for name in names[:20] + names[-20:] if plain_name(name) in others - _ALSO_NAMES]
        ):
            raise InputError(f"{path}: {strays[0]!r} stands among the {noun}. Remove it, or make it a leading column.")
    pairs = zip(raw.markers[::2], raw.markers[1::2])
    if len(raw.markers) > 5 and all(_ALLELE_COLUMNS.fullmatch(f"{first}\t{second}") for first, second in pairs):
        raise InputError(f"{path} seems to have a column for each allele. Join each pair into one call, such as A/G.")


def embedded_phenotypes(path: str, options: Data) -> Table | None:
    """The phenotypes inside a genotype file, if its format holds any."""
    if isinstance(path, Frame) or _suffix(Path(path)) in BY_SUFFIX:
        return None
    source = open_table(path, options)
    return rqtl.read(source, Request(options)).phenotypes if rqtl.recognises(source) else None


def companions(path: Path) -> list[Path]:
    """The other files that a genotype file stands for."""
    return [path.with_suffix(end) for end in (".bim", ".fam")] if path.suffix == ".bed" else []


def _suffix(path: Path) -> str:
    return Path(path.name.casefold().removesuffix(".gz").removesuffix(".bgz")).suffix


def _read_raw(given: str | Path, request: Request) -> RawCalls:
    if isinstance(given, Frame):
        return frame.read(given, request)
    path = Path(given)
    suffix = _suffix(path)
    if suffix in BY_SUFFIX:
        return BY_SUFFIX[suffix](path, request)
    if suffix == ".zip":
        raise InputError(f"{path} is a zip archive. Unpack it; gzip is read as it is.")
    if suffix in (".bim", ".fam", ".ped"):
        raise InputError(f"{path} is not read as --genotypes. Name a PLINK .bed, or give `linkage` a .ped with --ped.")
    source = open_table(path, request.options)
    if any(line.startswith("##fileformat=VCF") for line in (*source.preamble, source.header[0])):
        return vcf.read(path, request)
    return next((reader for reader in BY_HEADER if reader.recognises(source)), plain).read(source, request)


def _attached(genetic_map: GeneticMap, markers: list[str], options: Data) -> GeneticMap | None:
    aligned = replace(genetic_map, markers=respell(genetic_map.markers, markers, plain_name)).aligned(markers)
    unplaced = [markers[row] for row in np.flatnonzero(~aligned.placed)]
    if len(unplaced) == len(markers):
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
