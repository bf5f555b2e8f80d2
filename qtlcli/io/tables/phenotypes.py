"""Phenotype tables: which column is the id, and which are traits."""

from collections.abc import Collection
from dataclasses import replace

from qtlcli.config.schema import Data
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, listing
from qtlcli.io.genotypes.formats import rqtl
from qtlcli.io.genotypes.formats.raw import Request
from qtlcli.io.tables import headers
from qtlcli.io.tables.ids import read_aliases, respell, within_families
from qtlcli.io.tables.table import Table, finish_table, open_table, plain_name, rows_of
from qtlcli.io.tables.tidying import one_column_a_trait, without_margins

_TASSEL_ROLES = {"taxa", "data", "factor", "covariate"}


def read_phenotypes(path: str, options: Data) -> Table:
    """A plain or TASSEL table, or the phenotypes inside an R/qtl file."""
    source = open_table(path, options)
    if rqtl.recognises(source) and (table := rqtl.read(source, Request(options)).phenotypes):
        return table
    if {plain_name(name) for name in source.header} <= _TASSEL_ROLES and any(
        "<Phenotype>" in t for t in source.preamble
    ):
        # TASSEL 5 gives each column's role in a row above the names.
        roles, names = source.header, next(cells for _, cells in rows_of(source) if any(cells))
        table = finish_table(replace(source, header=names), options)
        return replace(table, not_traits=tuple(name for name, role in zip(names, roles) if plain_name(role) != "data"))
    table = one_column_a_trait(without_margins(finish_table(source, options)))
    is_covariates = any("<covariate>" in line.casefold() for line in source.preamble)
    return replace(table, not_traits=tuple(table.columns)) if is_covariates else table


def id_column(table: Table, stated: str | None, known: Collection[str] = ()) -> str:
    """The stated column; else the one named like an id, or the first, that matches most `known` ids."""
    if stated:
        return table.require(stated, "id")
    first = next(iter(table.columns))
    named = [column for name in headers.ID if (column := table.find(name)) is not None]
    # Any column could be called 'trait'; only TASSEL's <Trait> heads the ids.
    named = [column for column in named if plain_name(column) != "trait" or column.startswith("<")]
    if named and not known:
        return named[0]
    candidates = [*named, *(name for name in table.columns if not table.is_numeric(name)), first]
    if not known:
        return first or candidates[0]
    folded = {name.casefold() for name in known}
    matches = {
        name: len(folded & {cell.casefold() for cell in table.columns[name]}) for name in dict.fromkeys(candidates)
    }
    # Row and plot numbers can match numbered lines by chance, so a column named like an id comes first if it matches.
    return max([name for name in named if matches[name]] or matches, key=lambda name: matches[name])


def trait_columns(table: Table, stated: Collection[str], taken: Collection[str | None]) -> list[str]:
    """The stated traits, or else every numeric column that has no other role."""
    if stated:
        columns = list(dict.fromkeys(table.require(name, "trait") for name in stated))
        if clash := [column for column in columns if column in taken]:
            raise InputError(f"{table.path}: {listing(clash)} is an id, environment, group or covariate, not a trait.")
        return columns
    others = {*headers.ID, *headers.ENVIRONMENT, *headers.PEDIGREE, *headers.DESIGN, ""}
    others |= {name + suffix for name in others if name for suffix in ("no", "nr", "num", "number", "id", "code")}
    candidates = [name for name in table.columns if name and name not in taken]
    columns = [
        n for n in candidates if plain_name(n) not in others and n not in table.not_traits and table.is_numeric(n)
    ]
    if skipped := [name for name in candidates if name not in columns]:
        NOTES.info("Not taken as traits: %s.", listing(skipped, 20))
    return columns


def row_ids(table: Table, options: Data, known: Collection[str], stated: str | None = None) -> tuple[str, list[str]]:
    """The id column, and its ids after aliases, spelt as in `known`."""
    aliases = read_aliases(options)
    column = id_column(table, stated, {*known, *aliases})
    names = table.columns[column]
    if family := table.find(*headers.FAMILY):
        names = within_families(table.labels(family), names)
    return column, respell([aliases.get(name, name) for name in names], known)
