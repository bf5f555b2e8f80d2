"""PLINK's binary .bed, and its additive text export .raw."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.errors import InputError
from qtlcli.io.genotypes.formats.grid import read_grid
from qtlcli.io.genotypes.formats.raw import RawCalls, Request, check_size
from qtlcli.io.genotypes.genetic_map import plink_map
from qtlcli.io.tables.ids import within_families
from qtlcli.io.tables.table import plain_name
from qtlcli.io.tables.text import Delimited, clean, reading
from qtlcli.memory import require_memory

_RAW_COLUMN = re.compile(r"(.+)_([^_(]+)(?:\(/(.+)\))?")  # name_A, or name_A(/G)


def read_bed(path: Path, request: Request) -> RawCalls:
    from bed_reader import open_bed

    try:
        with reading(path), open_bed(path, num_threads=1) as bed:
            check_size(path, bed.iid_count, bed.sid_count)
            require_memory(2.0 * bed.iid_count * bed.sid_count, f"Thin the markers of {path}.")
            codes = bed.read(dtype="int8", order="F").T.view(np.uint8)
            markers = [
                f"{chromosome}_{at}" if name == "." else name
                for name, chromosome, at in zip(bed.sid.tolist(), bed.chromosome, bed.bp_position)
            ]
            # float32 holds 0.1 as 0.10000000149; its shortest text is what the file said.
            centimorgans = bed.cm_position.astype(str).astype(float)
            genetic_map: GeneticMap | None = plink_map(markers, bed.chromosome, centimorgans, bed.bp_position)
            alleles = np.column_stack([bed.allele_2, bed.allele_1])
            ids = within_families(bed.fid.tolist(), [clean(name) for name in bed.iid.tolist()])
    except (ValueError, IndexError, AssertionError) as error:
        raise InputError(f"Cannot read {path}: {error}. Are its .bed, .bim and .fam whole, and of one set?") from None
    np.minimum(codes, 3, out=codes)
    alleles[np.isin(alleles, ("0", "."))] = ""
    return RawCalls("PLINK .bed", ids, markers, codes, ["0/0", "0/1", "1/1", "./."], "alleles", alleles, genetic_map)


def recognises(source: Delimited) -> bool:
    return [plain_name(name) for name in source.header[:6]] == ["fid", "iid", "pat", "mat", "sex", "phenotype"]


def read(source: Delimited, request: Request) -> RawCalls:
    grid = read_grid(source, 6, markers_across=True)
    raw = grid.lines_in_rows("PLINK .raw", within_families(grid.column(0), grid.column(1)))
    additive = [row for row, name in enumerate(raw.markers) if not name.endswith("_HET")]
    parts = [
        match.groups("") if (match := _RAW_COLUMN.fullmatch(raw.markers[row])) else (raw.markers[row], "", "")
        for row in additive
    ]
    alleles = np.array([(other, "" if counted in "0." else counted) for _, counted, other in parts])
    codes = raw.codes if len(additive) == len(raw.markers) else raw.codes[additive]
    return replace(raw, markers=[name for name, _, _ in parts], codes=codes, coding="0/1/2", allele_names=alleles)
