"""PLINK's binary .bed, and its additive text export .raw."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.genotypes.formats.grid import read_grid
from qtlcli.io.genotypes.formats.raw import RawCalls, Request, check_size, site_names
from qtlcli.io.genotypes.genetic_map import plink_map
from qtlcli.io.genotypes.source import named_in_utf8
from qtlcli.io.tables.ids import within_families
from qtlcli.io.tables.table import plain_name
from qtlcli.io.tables.text import Delimited, clean, read_lines, reading
from qtlcli.memory import require_memory

_RAW_COLUMN = re.compile(r"(.+)_([^_(]+)(?:\(/(.+)\))?")  # name_A, or name_A(/G)
_NO_ALLELE = ("0", ".")
_SEXES = {"1": "male", "2": "female"}


def companions(path: Path) -> list[Path]:
    """The .bim and the .fam of a .bed."""
    return [path.with_suffix(end) for end in (".bim", ".fam")]


def read_bed(path: Path, request: Request) -> RawCalls:
    from bed_reader import open_bed

    bim, fam = companions(path)
    families, names, _, _, sex, _ = _fields(fam, (6,))
    chromosome, given, *positions, first, second = _fields(bim, (6, 5))  # PLINK 2 may leave out the genetic position
    check_size(path, len(names), len(given))
    require_memory(2.0 * len(names) * len(given), f"Thin the markers of {path}.")
    bp = _numbers(bim, positions[-1])
    genetic = _numbers(bim, positions[0]) if len(positions) == 2 else np.zeros(len(bp))
    kept = np.flatnonzero(bp >= 0)
    if len(kept) < len(bp):
        excluded = [given[row] for row in np.flatnonzero(bp < 0)]
        NOTES.info("Excluded by a negative position: %s (%s).", counted(len(excluded), "marker"), listing(excluded))
    if not len(kept):
        raise InputError(f"{bim}: every position is negative, which excludes a marker. Write 0 for an unknown one.")
    try:
        with (
            reading(path),
            named_in_utf8(path) as name,
            open_bed(Path(name), len(names), len(given), num_threads=1) as bed,
        ):
            codes = bed.read(np.s_[:, kept], dtype="int8", order="F").T.view(np.uint8)
    except ValueError as error:
        raise InputError(f"Cannot read {path}: {error}. Are its .bed, .bim and .fam whole, and of one set?") from None
    np.minimum(codes, 3, out=codes)
    alleles, chromosomes = np.array([second, first], dtype=object).T[kept], [chromosome[row] for row in kept]
    named = ["" if given[row] == "." else given[row] for row in kept]
    markers = site_names(zip(named, chromosomes, map(int, bp[kept]), alleles.tolist()))
    alleles[np.isin(alleles, _NO_ALLELE)] = ""
    ids = within_families(list(families), [clean(name) for name in names])
    raw = RawCalls("PLINK .bed", ids, markers, codes, ["0/0", "0/1", "1/1", "./."], "alleles", alleles, settled=True)
    raw = replace(raw, sex=_sexes(ids, sex))
    if not request.wants_map:
        return raw
    return replace(raw, map=plink_map(bim, markers, chromosomes, genetic[kept], bp[kept], request.options))


def _sexes(ids: list[str], codes: Sequence[str]) -> dict[str, str] | None:
    """None unless both occur: for plants, one code is often filled in for all."""
    names = [_SEXES.get(code, "") for code in codes]
    return dict(zip(ids, names)) if set(_SEXES.values()) <= set(names) else None


def _fields(path: Path, widths: tuple[int, ...]) -> list[tuple[str, ...]]:
    """The columns of a .bim or .fam. Any white space parts them, unless tabs alone give the right number."""
    rows: list[list[str]] = []
    for number, line in read_lines(path):
        cells = line.split()
        if len(cells) > widths[0] and line.count("\t") == widths[0] - 1:
            cells = line.split("\t")
        if not cells:
            continue
        cells = cells[: widths[0]]  # GEMMA adds phenotypes to a .fam
        if len(cells) not in ((len(rows[0]),) if rows else widths):
            raise InputError(
                f"{path}, line {number}: {counted(len(cells), 'field')}, not {widths[0]}. Export it again."
            )
        rows.append(cells)
    if not rows:
        raise InputError(f"{path} is empty.")
    return list(zip(*rows))


def _numbers(path: Path, cells: tuple[str, ...]) -> np.ndarray:
    values = pd.to_numeric(np.array(cells, dtype=object), errors="coerce").astype(float)
    if len(bad := np.flatnonzero(~(np.abs(values) < 1e15))):
        raise InputError(f"{path}, row {bad[0] + 1}: {cells[bad[0]]!r} is not a position. Write 0 for an unknown one.")
    return np.array(cells, dtype=float)


def recognises(source: Delimited) -> bool:
    return [plain_name(name) for name in source.header[:6]] == ["fid", "iid", "pat", "mat", "sex", "phenotype"]


def read(source: Delimited, request: Request) -> RawCalls:
    grid = read_grid(source, 6, markers_across=True)
    raw = grid.lines_in_rows("PLINK .raw", within_families(grid.column(0), grid.column(1)))
    raw = replace(raw, sex=_sexes(raw.ids, grid.column(4)))
    parts = {
        row: match.groups("") if (match := _RAW_COLUMN.fullmatch(name)) else (name, "", "")
        for row, name in enumerate(raw.markers)
        if not name.endswith("_HET")
    }
    # Where a file shows one allele, PLINK 1.9 writes NAME_0 and zeros, without saying which allele that is.
    unnamed = [row for row, (_, allele, other) in parts.items() if allele in _NO_ALLELE and not other]
    if request.expected and unnamed:
        NOTES.warning(
            "Counted as absent: %s whose .raw column names no allele (%s). Use `--recode A include-alt`, or a .bed.",
            *(counted(len(unnamed), "marker"), listing(raw.markers[row] for row in unnamed)),
        )
        for row in unnamed:
            del parts[row]
    if not parts:
        raise InputError(f"{source.path} has no column that counts a named allele. Use `--recode A include-alt`.")
    alleles = np.array([(other, allele) for _, allele, other in parts.values()], dtype=object)
    alleles[np.isin(alleles, _NO_ALLELE)] = ""
    codes = raw.codes if len(parts) == len(raw.markers) else raw.codes[list(parts)]
    markers = [name for name, _, _ in parts.values()]
    return replace(raw, markers=markers, codes=codes, coding="0/1/2", allele_names=alleles, settled=True)
