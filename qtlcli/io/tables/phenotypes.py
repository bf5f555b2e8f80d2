"""Phenotype tables: which column is the id, and which are traits."""

import re
from collections.abc import Collection
from dataclasses import replace

from qtlcli.config.schema import Data
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError
from qtlcli.io.genotypes.formats import rqtl
from qtlcli.io.genotypes.formats.raw import Request
from qtlcli.io.tables import headers
from qtlcli.io.tables.cells import read_cells, rows_of
from qtlcli.io.tables.exports import bookkeeping_columns, with_gps_named
from qtlcli.io.tables.header_checks import require_header
from qtlcli.io.tables.id_choice import choose_id, numbers_the_rows
from qtlcli.io.tables.ids import as_ids, line_names, read_aliases, respell
from qtlcli.io.tables.numbers import has_digits_only, is_missing
from qtlcli.io.tables.rotated import has_traits_in_rows, turned
from qtlcli.io.tables.spreadsheet import Role
from qtlcli.io.tables.table import Table, finish_table, name_columns, open_table, plain_name
from qtlcli.io.tables.text import Delimited
from qtlcli.io.tables.tidying import one_column_a_trait, warn_of_respellings, without_margins

_TASSEL_ROLES = {"taxa", "data", "factor", "covariate"}
_CHROMOSOME = re.compile(r"[a-z_]*\d{1,3}[\w.]{0,3}|[xyzw]|[ivx]+|un|mt", re.IGNORECASE)
_NUMERIC_CALL = re.compile(r"-?[0-59]|[12][12]|[01]\.\d+|2\.0+")


def read_phenotypes(path: str, options: Data, role: Role = "phenotypes") -> Table:
    """A plain, rotated, Breedbase, Field Book or TASSEL table, or the phenotypes inside an R/qtl file."""
    source = open_table(path, options, role)
    if rqtl.recognises(source) and _has_calls(source) and (table := rqtl.read(source, Request(options)).phenotypes):
        return table
    tags = " ".join(source.preamble).casefold()
    if "<phenotype>" in tags and set(map(plain_name, source.header)) <= _TASSEL_ROLES:
        # TASSEL 5 gives each column's role in a row above the names.
        roles, names = source.header, next((cells for _, cells in rows_of(source) if any(cells)), source.header)
        table = finish_table(replace(source, header=names), options)
        return replace(table, not_traits=tuple(name for name, role in zip(names, roles) if plain_name(role) != "data"))
    cells = read_cells(source)
    if has_traits_in_rows(cells, options):
        table = turned(cells, options)
        if source.preamble:  # a first trait with few values looks like a title
            NOTES.warning("%s: %r is passed over. If it is a trait, move it down.", path, source.preamble[-1][:40])
    else:
        require_header(cells, source.preamble, options)
        table = name_columns(with_gps_named(cells), options)
    table = one_column_a_trait(without_margins(table, (options.id and table.find(options.id)) or choose_id(table)[0]))
    for name in (name for name in table.columns if plain_name(name) in {*headers.ENVIRONMENT, *headers.DESIGN}):
        warn_of_respellings(table, name, [label.casefold() for label in table.labels(name)])
    others = table.columns if "<covariate>" in tags else (*table.not_traits, *bookkeeping_columns(table))
    return replace(table, not_traits=tuple(dict.fromkeys(others)))


def _has_calls(source: Delimited) -> bool:
    """Units, or a second row of the header, start with an empty cell as R/qtl's chromosomes do. No calls are below."""
    if source.sample and not source.sample[0][0]:
        chromosomes = source.sample[0]
        cells = [cell for row in source.sample[2:] for above, cell in zip(chromosomes, row) if above]
    else:  # csvr, whose second column holds the chromosomes
        markers = [row for row in source.sample if any(row[1:2])]
        chromosomes, cells = [row[1] for row in markers], [cell for row in markers for cell in row[3:]]
    cells = [cell for cell in cells if not is_missing(cell)]
    numbers = [cell for cell in cells if has_digits_only(cell)]
    if 10 * len(numbers) > len(cells) and not all(map(_NUMERIC_CALL.fullmatch, numbers)):
        return False
    return len(numbers) < len(cells) or not cells or any(map(_CHROMOSOME.fullmatch, chromosomes))


def id_column(table: Table, stated: str | None, known: Collection[str] = ()) -> str:
    """The stated column, or else the likeliest. Only `row_ids` insists that the choice is beyond doubt."""
    return table.require(stated, "id") if stated else choose_id(table, known)[0]


def may_be_trait(table: Table, name: str) -> bool:
    """Whether the column is numeric, and neither its name nor the file gives it another role."""
    is_free = bool(name) and plain_name(name) not in headers.NOT_TRAITS and name not in table.not_traits
    return is_free and table.is_numeric(name) and not numbers_the_rows(table, name)


def row_ids(table: Table, options: Data, known: Collection[str], stated: str | None = None) -> tuple[str, list[str]]:
    """The id column, and its ids after aliases, spelt as in `known`."""
    aliases = read_aliases(options)
    others = {*known, *aliases}
    column, doubt = (table.require(stated, "id"), None) if stated else choose_id(table, others, bool(known))
    if doubt:
        # A covariates or folds file need not have the column that data.id names, but may.
        if not (named := options.id and table.find(options.id)):
            raise InputError(f"{table.path}: {doubt}")
        column = named
    if column in known and plain_name(column) not in headers.ID:
        raise InputError(f"{table.path}: the first row holds the id {column!r}, not names. Add a header row.")
    names = as_ids(table.columns[column])
    if (family := table.find(*headers.FAMILY)) and family != column:
        names = line_names(as_ids(table.labels(family)), names, others, are_people=plain_name(column) == "iid")
    names = respell([aliases.get(name, name) for name in names], known)
    warn_of_respellings(table, column, names)
    return column, names
