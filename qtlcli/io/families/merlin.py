"""Pedigree files in the LINKAGE layout, with MERLIN's .dat and .freq."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.alleles import Alleles
from qtlcli.data.genetic_map import GeneticMap, natural_key
from qtlcli.data.notes import NOTES
from qtlcli.data.pedigree import Pedigree, Person, checked_pedigree
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.families.pedigree import is_placeholder
from qtlcli.io.tables.ids import as_ids
from qtlcli.io.tables.numbers import is_missing
from qtlcli.io.tables.table import Table
from qtlcli.io.tables.text import is_number, read_lines

_UNTYPED = re.compile(r"[xn]|0+(\.0*)?|-\d+(\.\d*)?", re.IGNORECASE)
_NO_VALUE = ("x", "X", "-99.999")
_BASES = {"A": "1", "C": "2", "G": "3", "T": "4"}  # how MERLIN numbers them in a list of frequencies


@dataclass(frozen=True)
class PedFile:
    pedigree: Pedigree
    alleles: Alleles
    values: Table  # traits, covariates and affection status, in the pedigree's order; and sex
    kinds: dict[str, str]  # T, A or C
    sexes: list[str]
    twins: list[tuple[int, int]]  # the rows of those whom the file calls identical


def _entries(path: str) -> Iterator[tuple[int, str]]:
    for number, line in read_lines(Path(path)):
        if line.strip().casefold() == "end":
            return
        if line.strip() and not line.lstrip().startswith("#"):
            yield number, line


def _read_dat(path: str) -> tuple[dict[str, tuple[str, int]], int]:
    """Each item's kind and first column after the five of the pedigree, and the number of those columns."""
    items: dict[str, tuple[str, int]] = {}
    width = 0
    for number, line in _entries(path):
        kind, *words = line.split()
        kind, name = kind.upper(), " ".join(words)
        if kind == "E":
            break
        if skip := re.fullmatch(r"S(\d{0,6})", kind):
            width += int(skip[1] or 1)
            continue
        if kind not in ("M", "T", "A", "C", "Z") or not name:
            raise InputError(
                f"{path}, line {number}: expected M, T, A, C or S and a name, as in `M rs123`. "
                "A LINKAGE parameter file must be rewritten in that form, with its distances in --map."
            )
        if name in items:
            raise InputError(f"{path}, line {number}: {name!r} is listed twice. Rename one.")
        items[name] = kind, width
        width += 2 if kind == "M" else 1
    return items, width


def read_ped(path: str, dat: str, genetic_map: GeneticMap, options: Data) -> PedFile:
    items, width = _read_dat(dat)
    markers = {name: column for name, (kind, column) in items.items() if kind == "M"}
    others = {name: column for name, (kind, column) in items.items() if kind in "TACZ"}
    if not markers:
        raise InputError(f"{dat} lists no marker. Add a line such as `M rs123` for each.")
    code: dict[str, int] = defaultdict(count(1).__next__, {"0": 0})
    columns = np.add.outer(list(markers.values()), [0, 1])
    not_calls = np.setdiff1d(np.arange(width), columns, assume_unique=True).tolist()
    names, lines, calls, values = [], [], [], []
    for number, line in _entries(path):
        *fields, rest = line.split(None, 5)
        cells = rest.replace("/", " ").split()
        if len(fields) < 5 or len(cells) != width:
            raise InputError(
                f"{path}, line {number}: {len(fields) + len(cells)} fields, where {dat} calls for {5 + width}. "
                "Each line needs family, id, father, mother and sex, then every item, with two alleles a marker."
            )
        names.append(fields)
        lines.append(number)
        values.append([cells[column] for column in others.values()])
        for column in not_calls:
            cells[column] = "0"
        calls.append(np.fromiter(map(code.__getitem__, cells), np.int32, width)[columns])
    if not names:
        raise InputError(f"{path} is empty.")
    families, ids, fathers, mothers, sexes = map(as_ids, zip(*names))
    known = set(zip(families, ids))
    people = [
        Person(family, name, *("" if _is_nobody(p, (family, p) in known) else p for p in parents))
        for family, name, *parents in zip(families, ids, fathers, mothers)
    ]
    pedigree, order = checked_pedigree(people, path, lines)
    alleles = _by_marker(
        np.stack([calls[row] for row in order], axis=1), code, genetic_map.aligned(list(markers)), path
    )
    cells_of = {
        name: [_value(values[row][index], items[name][0]) for row in order] for index, name in enumerate(others)
    }
    number = len(set(families))
    size = f"{len(people)} people in {number} famil{'y' if number == 1 else 'ies'}"
    NOTES.info("Pedigrees: %s, %s, %s.", path, size, counted(len(markers), "marker"))
    kinds = {name: items[name][0] for name in others}
    twins = [pair for name in others if kinds[name] == "Z" for pair in _twins(pedigree, cells_of.pop(name))]
    sexes = [sexes[row] for row in order]
    if "sex" not in map(str.casefold, cells_of):
        cells_of["sex"] = ["" if cell in ("0", "x", "X") else cell for cell in sexes]
    table = Table(Path(path), cells_of, [lines[row] for row in order], options)
    return PedFile(pedigree, alleles, table, {name: kinds[name] for name in kinds if name in cells_of}, sexes, twins)


def _is_nobody(parent: str, has_row: bool) -> bool:
    return parent == "0" or (not has_row and (parent in ("x", "X") or is_missing(parent) or is_placeholder(parent)))


def _twins(pedigree: Pedigree, zygosity: list[str]) -> Iterator[tuple[int, int]]:
    """Sibs who have the same odd number, or MZ, are identical."""
    first: dict[tuple[str, ...], int] = {}
    for row, (person, cell) in enumerate(zip(pedigree.people, zygosity)):
        code = "1" if cell[:1] in ("M", "m") else cell
        is_identical = code.isdecimal() and code[-1] in "13579" and not person.is_founder
        if is_identical and (other := first.setdefault((person.family, *person[2:], code), row)) != row:
            yield other, row


def _allele_name(cell: str) -> str:
    """One spelling for a and A, and for 098 and 98; and '' for every way to write a missing allele."""
    if is_missing(cell) or _UNTYPED.fullmatch(cell):
        return ""
    return cell.upper() if cell.upper() in _BASES else cell.lstrip("0") if cell.isdecimal() else cell


def _value(cell: str, kind: str) -> str:
    if kind == "A":
        return {"0": "", "X": "", "U": "1", "N": "1", "A": "2", "D": "2", "Y": "2", "-9": ""}.get(cell.upper(), cell)
    return "" if cell in _NO_VALUE else cell


def _by_marker(codes: np.ndarray, code: dict[str, int], where: GeneticMap, path: str) -> Alleles:
    """Number each marker's own alleles from 1, in the order of their names."""
    spelling = list(map(_allele_name, code))
    names = ["", *sorted(set(spelling) - {""}, key=natural_key)]
    rank = {name: index for index, name in enumerate(names)}
    codes = np.array([rank[name] for name in spelling], np.min_scalar_type(len(names)))[codes]
    if halves := np.count_nonzero(half := (codes[..., 0] == 0) != (codes[..., 1] == 0)):
        NOTES.warning("Blanked %s with only one allele.", counted(int(halves), "call"))
        codes[half] = 0
    calls, own_names = np.empty(codes.shape, np.uint8), []
    for row, marker in enumerate(codes):
        ranks = np.flatnonzero(np.bincount(marker.ravel(), minlength=len(names))[1:]) + 1
        if len(ranks) > 255:
            raise InputError(f"{path}: {where.markers[row]!r} has {len(ranks)} alleles. Is it really a marker?")
        number = np.zeros(len(names), np.uint8)
        number[ranks] = np.arange(1, len(ranks) + 1)
        calls[row] = number.take(marker)
        own_names.append(["", *(names[rank] for rank in ranks)])
    most = max(map(len, own_names))
    return Alleles(where, calls, np.array([own + [""] * (most - len(own)) for own in own_names]))


def read_frequencies(path: str, alleles: Alleles) -> np.ndarray:
    """Frequencies shaped like the alleles' labels, and NaN for a marker that the file lacks."""
    listed: dict[str, dict[str, float]] = {}
    current = None
    for number, line in _entries(path):
        kind, *words = line.split()
        kind = kind.upper()
        shares = words[1:] if kind == "A" else words
        if kind == "M" and words:
            current = listed[" ".join(words)] = {}
        elif current is not None and kind in ("A", "F") and shares and all(map(_is_share, shares)):
            names = [_allele_name(words[0])] if kind == "A" else map(str, count(len(current) + 1))
            current.update(zip(names, (float(share.replace(",", ".")) for share in shares)))
        else:
            raise InputError(
                f"{path}, line {number}: expected `M marker`, then `F 0.3 0.7` or `A allele 0.3`, with frequencies "
                "from 0 to 1."
            )
    frequencies = np.zeros(alleles.labels.shape)
    seen = alleles.counts() > 0
    for row, (marker, labels) in enumerate(zip(alleles.map.markers, alleles.labels.tolist())):
        if not (known := listed.get(marker)):
            frequencies[row] = np.nan
            continue
        if abs((total := sum(known.values())) - 1) > 0.05:
            raise InputError(f"{path}: the frequencies of {marker!r} add up to {total:g}. They must add up to 1.")
        for column in np.flatnonzero(seen[row]):
            if not (share := known.get(labels[column]) or known.get(_BASES.get(labels[column], ""))):
                raise InputError(
                    f"{path}: {marker!r} has no frequency above 0 for the allele {labels[column]!r}, which the "
                    "genotypes show. Add it, or leave out --freq."
                )
            frequencies[row, column] = share / total
    if absent := [marker for marker in alleles.map.markers if not listed.get(marker)]:
        NOTES.warning(
            "%s lacks %s, whose alleles are counted: %s.", path, counted(len(absent), "marker"), listing(absent)
        )
    NOTES.info("Allele frequencies: %s.", path)
    return frequencies


def _is_share(cell: str) -> bool:
    return is_number(cell) and 0 <= float(cell.replace(",", ".")) <= 1
