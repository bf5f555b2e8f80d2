"""Give each column of the phenotypes its role."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.genetic_map import natural_key
from qtlcli.data.notes import NOTES
from qtlcli.data.plots import Plots, present
from qtlcli.errors import InputError, counted, listing, suggest
from qtlcli.io.covariates import line_groups, line_labels, split_factors
from qtlcli.io.rows import Rows
from qtlcli.io.tables import headers
from qtlcli.io.tables.phenotypes import read_phenotypes, row_ids, trait_columns
from qtlcli.io.tables.table import Table, plain_name
from qtlcli.io.tables.tidying import plausible_numbers


def _join(table: Table, column: str, names: list[str], ids: list[str]) -> Rows:
    number = {name: index for index, name in enumerate(ids)}
    return Rows(table, column, np.array([number.get(name, -1) for name in names]))


def read_plots(table: Table, options: Data, group: str | None, genotyped: Collection[str] = ()) -> Plots:
    """TextEvery row of `table`. The `genotyped` ids show which column holds the ids, and how to spell them."""
    column, names = row_ids(table, options, genotyped, options.id)
    ids = sorted(set(names) - {""}, key=natural_key)
    plots, environment = _with_environment(_join(table, column, names, ids), options, group, len(ids))
    table = plots.table
    sources, covariates = [plots], list(options.covariates)
    if options.covariates_file:
        extra = read_phenotypes(options.covariates_file, options, "covariates")
        sources.append(_join(extra, *row_ids(extra, options, ids), ids))
        if (sources[1].line < 0).all():
            raise InputError(f"{extra.path} has no id in common with {table.path}. Use the same ids, or --aliases.")
        covariates = covariates or [
            n for n in extra.columns if n not in (sources[1].id_column, group and extra.find(group))
        ]
    roles = [_locate(sources, name, "covariate") for name in [*filter(None, [environment]), *covariates]]
    grouping = _locate(sources, group, "group") if group else None
    if grouping and any(source is grouping[0] and name == grouping[1] for source, name in roles):
        raise InputError(f"{group!r} cannot be both the group and a covariate: a held-out group's effect is unknown.")
    taken = [column, *(name for source, name in filter(None, [*roles, grouping]) if source is plots)]
    traits = {name: plausible_numbers(table, name) for name in trait_columns(table, options.traits, taken)}
    _require_labels(plots, traits, [column, *filter(None, [environment])])
    plot_factors, line_factors = split_factors(roles, plots, len(ids), options, environment)
    usable = np.logical_and.reduce([plots.line >= 0, *map(present, plot_factors.values())])
    fitted = f"least-squares means over {listing(plot_factors)}" if plot_factors else "means"
    NOTES.info(
        "Phenotypes: %s: %s of %s, with ids in column %r%s. Traits: %s.",
        *(table.path, counted(len(names), "row"), counted(len(ids), "line"), column),
        f"; line values are {fitted}" if len(names) > len(ids) else "",
        listing(traits, 20) or "none",
    )
    if (lost := int((~usable & (plots.line >= 0)).sum())) and len(plot_factors) > (environment in plot_factors):
        NOTES.info("Left out, with a covariate missing: %s.", counted(lost, "row"))
    groups = line_groups(*grouping, len(ids)) if grouping else None
    sex, direction = (line_labels(plots, own, list(traits), len(ids)) for own in (headers.PEOPLE["sex"], ("pgm",)))
    return Plots(ids, plots.line, traits, environment, plot_factors, line_factors, groups, sex, direction)


def _with_environment(plots: Rows, options: Data, group: str | None, lines: int) -> tuple[Rows, str | None]:
    """The environment column. Several, such as year and site, are joined into a new one."""
    table = plots.table
    parts = [table.require(name, "environment") for name in options.environment]
    if not parts and (named := table.find(*headers.ENVIRONMENT)):
        parts = [named]
    if not parts:
        spoken_for = {plain_name(name) for name in (*options.covariates, *options.traits, group or "")}
        found = (table.find(name) for name in headers.PARTS_OF_ENVIRONMENT if name not in spoken_for)
        parts = [name for name in found if name and plots.by_line(plots.factor(name, True), lines) is None]
    if len(parts) < 2:
        return plots, next(iter(parts), None)
    name, labels = (
        " x ".join(parts),
        ["\t".join(cells) if all(cells) else "" for cells in zip(*map(table.labels, parts))],
    )
    table = replace(table, columns=table.columns | {name: labels}, not_traits=(*table.not_traits, *parts))
    return replace(plots, table=table), name


def _locate(sources: list[Rows], name: str, role: str) -> tuple[Rows, str]:
    for source in sources:
        if name in source.table.columns or source.table.find(name):
            return source, source.table.require(name, role)
    columns = [column for source in sources for column in source.table.columns]
    raise InputError(f"{sources[0].table.path} has no {role} column {name!r}. {suggest(name, columns)}")


def _require_labels(plots: Rows, traits: dict[str, np.ndarray], columns: list[str]) -> None:
    measured = np.logical_or.reduce([np.zeros(len(plots.line), bool), *map(present, traits.values())])
    for column in columns:
        cells = plots.table.columns[column] if column == plots.id_column else plots.table.labels(column)
        if len(rows := np.flatnonzero(measured & (np.array(cells) == ""))):
            raise InputError(f"{plots.table.place(rows[0], column)}: empty, in a row that has values. Fill it in.")
