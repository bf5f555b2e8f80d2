"""R/qtl's csv and csvr, and the genotype halves of csvs and csvsr. Phenotypes are the entries with no chromosome."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from qtlcli.config.schema import Data
from qtlcli.io.genotypes.formats.grid import read_grid
from qtlcli.io.genotypes.formats.raw import RawCalls, Request
from qtlcli.io.genotypes.genetic_map import embedded_map
from qtlcli.io.tables.table import Table, make_table, plain_name
from qtlcli.io.tables.text import Delimited, TextLine, clean, is_blank, split


def recognises(source: Delimited) -> bool:
    return _is_rotated(source) or _has_chromosome_row(source)


def read(source: Delimited, request: Request) -> RawCalls:
    return (_read_rotated if _is_rotated(source) else _read_upright)(source, request.options)


def _is_rotated(source: Delimited) -> bool:
    header = source.header
    return len(header) > 3 and bool(header[0]) and not header[1] and any(any(row[1:2]) for row in source.sample)


def _has_chromosome_row(source: Delimited) -> bool:
    row = source.sample[0] if source.sample else [""]
    chromosomes = [cell for cell in row if cell]
    is_units = not any(cell[:1].isalnum() for cell in chromosomes) or len({below[-1] for below in source.sample}) > 8
    return not row[0] and len(set(chromosomes)) < len(chromosomes) and len(source.sample) > 1 and not is_units


def _read_upright(source: Delimited, options: Data) -> RawCalls:
    lead = next(index for index, cell in enumerate(source.sample[0]) if cell)
    about = source.sample[: 1 if any(source.sample[1][:lead]) else 2]
    numbers = [number for number, _ in islice(source.lines, len(about))]
    grid = read_grid(source, lead, markers_across=True)
    table = _phenotypes(source, source.header[:lead], grid.leading, grid.lines, options)
    rows = [list(cells) for cells in zip(grid.names, *(row[lead:] for row in about))]
    header = ["marker", "chromosome", "position"][: len(about) + 1]
    genetic_map = embedded_map(source.path, header, rows, numbers[-1:] * len(rows), 0, options)
    return replace(grid.lines_in_rows("R/qtl csv", table.columns["id"]), map=genetic_map, phenotypes=table)


def _read_rotated(source: Delimited, options: Data) -> RawCalls:
    lead = 2 if source.header[2] else 3
    traits = [source.header]

    def marker_lines() -> Iterator[TextLine]:
        for number, line in source.lines:
            if is_blank(line) or line.split(source.delimiter, 2)[1:2] not in ([""], ['""'], [" "]):
                yield number, line
            else:
                traits.append([clean(cell) for cell in split(line, source.delimiter)])

    # The first row need not be the ids: it may be a trait, with gaps.
    width = max(index + 1 for row in (source.header, *source.sample) for index, cell in enumerate(row) if cell)
    grid = read_grid(replace(source, header=["?"] * width), lead, marker_lines())
    rows = [[row[index] if index < len(row) else "" for row in traits] for index in range(lead, width)]
    table = _phenotypes(source, [row[0] for row in traits], rows, [1] * len(rows), options)
    header = ["marker", "chromosome", "position"][:lead]
    genetic_map = embedded_map(source.path, header, grid.leading, grid.lines, 0, options)
    raw = grid.lines_in_columns("R/qtl csvr", grid.column(0))
    return replace(raw, ids=table.columns["id"], map=genetic_map, phenotypes=table)


def _phenotypes(source: Delimited, names: list[str], rows: list[list[str]], lines: list[int], options: Data) -> Table:
    """The phenotype columns, with an `id`: R/qtl numbers the individuals where the file does not name them."""
    names = ["id" if plain_name(name) == plain_name(options.id or "id") else name for name in names]
    if "id" not in names:
        names, rows = ["id", *names], [[str(number), *cells] for number, cells in enumerate(rows, 1)]
    return make_table(source.path, names, zip(lines, rows), options)
