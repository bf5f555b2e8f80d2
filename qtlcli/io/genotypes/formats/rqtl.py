"""R/qtl's csv and csvr, and the genotype halves of csvs and csvsr. Phenotypes are the entries with no chromosome."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from os.path import realpath
from pathlib import Path

from qtlcli.errors import InputError, listing
from qtlcli.io.genotypes import columns
from qtlcli.io.genotypes.formats.grid import read_grid
from qtlcli.io.genotypes.formats.raw import RawCalls, Request
from qtlcli.io.genotypes.genetic_map import embedded_map
from qtlcli.io.tables.headers import PEOPLE
from qtlcli.io.tables.numbers import has_digits_only, is_missing
from qtlcli.io.tables.table import Table, make_table, plain_name
from qtlcli.io.tables.text import Delimited, TextLine, clean, is_blank, is_number, split


def recognises(source: Delimited) -> bool:
    return _is_rotated(source) or _has_chromosome_row(source)


def read(source: Delimited, request: Request) -> RawCalls:
    raw = (_read_rotated if _is_rotated(source) else _read_upright)(source, request)
    return replace(raw, sex=_labels(raw, *PEOPLE["sex"]), direction=_labels(raw, "pgm"))


def _labels(raw: RawCalls, *names: str) -> dict[str, str] | None:
    """By id, the phenotype column that has one of these names."""
    table = raw.phenotypes
    if table is None or not (column := table.find(*names)):
        return None
    return dict(zip(raw.ids, map(str.casefold, table.labels(column))))


def _is_rotated(source: Delimited) -> bool:
    header, sample = source.header, source.sample
    if len(header) < 4 or not header[0] or header[1]:
        return False
    # The sample may end before the traits do. They then have no position either.
    return any(any(row[1:2]) for row in sample) or (
        len(sample) > 20 and not any(any(r[1:3]) for r in [header, *sample])
    )


def _has_chromosome_row(source: Delimited) -> bool:
    row = source.sample[0] if source.sample else [""]
    chromosomes = [cell for cell in row if cell]
    is_units = (
        not any(cell[:1].isalnum() for cell in chromosomes) or len({below[-1] for below in source.sample[2:]}) > 8
    )
    return not row[0] and len(set(chromosomes)) < len(chromosomes) and len(source.sample) > 1 and not is_units


def _read_upright(source: Delimited, request: Request) -> RawCalls:
    lead = next(index for index, cell in enumerate(source.sample[0]) if cell)
    about = source.sample[: 1 if any(source.sample[1][:lead]) else 2]
    numbers = [number for number, _ in islice((line for line in source.lines if not is_blank(line[1])), len(about))]
    grid = read_grid(source, lead, markers_across=True)
    ids, table = _phenotypes(source, source.header[:lead], grid.leading, grid.lines, request)
    if any(len(row) < lead + len(grid.names) for row in about):
        raise InputError(f"{source.path}: a row of the map is shorter than the header. Complete it.")
    rows = [(numbers[-1], list(cells)) for cells in zip(grid.names, *(row[lead:] for row in about))]
    header = ["marker", "chromosome", "position"][: len(about) + 1]
    genetic_map = embedded_map(source.path, header, rows, 0, request)
    return replace(grid.lines_in_rows("R/qtl csv", ids), map=genetic_map, phenotypes=table)


def _read_rotated(source: Delimited, request: Request) -> RawCalls:
    # Positions are optional. Without them the third cell is a value, which may be missing in the first row.
    markers = [row for row in source.sample if len(row) > 2 and row[1]]
    lead = 2 if source.header[2] or (markers and all(row[2].isalpha() and row[2] != "NA" for row in markers)) else 3
    traits = [source.header]

    def marker_lines() -> Iterator[TextLine]:
        for number, line in source.lines:
            if is_blank(line) or line.split(source.delimiter, 2)[1:2] not in ([""], ['""'], [" "]):
                yield number, line
            else:
                traits.append([clean(cell) for cell in split(line, source.delimiter)])

    # The first row need not be the ids: it may be a trait, with missing values.
    width = max(index + 1 for row in (source.header, *source.sample) for index, cell in enumerate(row) if cell)
    grid = read_grid(replace(source, header=["?"] * width), lead, marker_lines())
    rows = [[row[index] if index < len(row) else "" for row in traits] for index in range(lead, width)]
    ids, table = _phenotypes(source, [row[0] for row in traits], rows, [1] * len(rows), request)
    header = ["marker", "chromosome", "position"][:lead]
    genetic_map = embedded_map(source.path, header, grid.rows(), 0, request)
    raw = grid.lines_in_columns("R/qtl csvr", grid.column(0))
    return replace(raw, ids=ids, map=genetic_map, phenotypes=table)


def _phenotypes(
    source: Delimited, names: list[str], rows: list[list[str]], lines: list[int], request: Request
) -> tuple[list[str], Table]:
    """The ids, and the phenotype columns. R/qtl numbers the individuals where the file does not name them."""
    key = _id_column(names, rows, request)
    if key is None:
        _refuse_a_join(source.path, names, request)
        key, names, rows = 0, ["id", *names], [[str(number), *cells] for number, cells in enumerate(rows, 1)]
    names = [*names[:key], columns.id_header(names[key], request.options), *names[key + 1 :]]
    return [cells[key] for cells in rows], make_table(source.path, names, zip(lines, rows), request.options)


def _id_column(names: list[str], rows: list[list[str]], request: Request) -> int | None:
    folded = [plain_name(name) for name in names]
    if (stated := columns.find_column(folded, (plain_name(request.options.id or "id"), "id"))) is not None:
        return stated
    distinct = {index: cells for index, cells in enumerate(map(set, zip(*rows))) if len(cells - {""}) == len(rows)}
    named = [
        index
        for title in (*columns.IDS, *columns.INDIVIDUALS)
        for index, cells in distinct.items()
        if folded[index] == title and not any(is_number(cell) and not cell.isdigit() for cell in cells)
    ]
    text = [
        index
        for index, cells in distinct.items()
        if folded[index] not in columns.ABOUT_LINES and sum(map(_is_value, cells)) < len(cells) / 2
    ]
    matches = {index: sum(cell in request.ids for cell in cells) for index, cells in distinct.items()}
    # In csvs the one column is the ids, whatever its name. Here it could be a trait, unless the other file agrees.
    confirmed = [0] if len(names) == 1 and matches.get(0, 0) > 0.9 * max(len(rows), len(request.ids)) else []
    candidates = [*named, *text, *confirmed]
    return max(candidates, key=lambda index: matches[index] > 0) if candidates else None


def _is_value(cell: str) -> bool:
    return has_digits_only(cell) or is_missing(cell)


def _refuse_a_join(path: Path, names: list[str], request: Request) -> None:
    """Row numbers name nobody outside this file."""
    options = request.options
    inputs = filter(None, (options.genotypes, *options.phenotypes, options.covariates_file))
    others = [other for other in inputs if realpath(other) != realpath(path)]
    if others and not request.expected:
        raise InputError(
            f"{path} has no column of ids, so its rows cannot be joined to {others[-1]}. Add a column 'id', or if "
            f"one of {listing(map(repr, names))} holds the ids, name it with --set data.id=NAME."
        )
