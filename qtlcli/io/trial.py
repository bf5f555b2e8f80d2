"""From phenotype rows to one row a line: trait values, covariates and groups."""

import logging
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.cohort import Trial
from qtlcli.data.genetic_map import natural_key
from qtlcli.data.line_values import indicators, line_values
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing, suggest
from qtlcli.io import headers
from qtlcli.io.ids import read_aliases, respell, within_families
from qtlcli.io.phenotypes import id_column, read_phenotypes, trait_columns
from qtlcli.io.table import Table, fold

log = logging.getLogger(__name__)
_LABELS = {*headers.PEDIGREE, *headers.DESIGN, *headers.ENVIRONMENT}  # categorical, even where written as numbers


@dataclass(frozen=True)
class Plots:
    """A table whose rows are joined to lines."""

    table: Table
    id_column: str
    line: np.ndarray  # each row's line, or -1

    def factor(self, column: str, categorical: bool) -> np.ndarray:
        """Floats, or labels with '' for missing."""
        if categorical or not self.table.is_numeric(column):
            return np.array([label.casefold() for label in self.table.labels(column)])
        return self.table.numbers(column)

    def by_line(self, factor: np.ndarray, lines: int) -> np.ndarray | None:
        """Each line's value, or None if the rows of some line disagree."""
        rows = np.flatnonzero(_present(factor) & (self.line >= 0))
        result = np.full(lines, np.nan if factor.dtype == float else "", factor.dtype)
        result[self.line[rows]] = factor[rows]
        return result if (result[self.line[rows]] == factor[rows]).all() else None


def _present(factor: np.ndarray) -> np.ndarray:
    return ~np.isnan(factor) if factor.dtype == float else factor != ""


def row_ids(table: Table, options: Data, known: Collection[str], stated: str | None = None) -> tuple[str, list[str]]:
    """The id column, and its ids after aliases, spelt as in `known`."""
    aliases = read_aliases(options)
    column = id_column(table, stated, {*known, *aliases})
    names = table.columns[column]
    if family := table.find(*headers.FAMILY):
        names = within_families(table.labels(family), names)
    return column, respell([aliases.get(name, name) for name in names], known)


def _join(table: Table, column: str, names: list[str], ids: list[str]) -> Plots:
    number = {name: index for index, name in enumerate(ids)}
    return Plots(table, column, np.array([number.get(name, -1) for name in names]))


def build_trial(table: Table, options: Data, group: str | None, genotyped: Collection[str] = ()) -> Trial:
    """Line values for every line in `table`. Lines without genotypes still help to estimate the environments."""
    column, names = row_ids(table, options, genotyped, options.id)
    ids = sorted(set(names) - {""}, key=natural_key)
    plots = _join(table, column, names, ids)
    sources, covariates = [plots], list(options.covariates)
    if options.covariates_file:
        extra = read_phenotypes(options.covariates_file, options)
        sources.append(_join(extra, *row_ids(extra, options, ids), ids))
        if (sources[1].line < 0).all():
            raise InputError(f"{extra.path} has no id in common with {table.path}. Use the same ids, or --aliases.")
        covariates = covariates or [
            n for n in extra.columns if n not in (sources[1].id_column, group and extra.find(group))
        ]
    environment = (
        table.require(options.environment, "environment") if options.environment else table.find(*headers.ENVIRONMENT)
    )
    roles = [_locate(sources, name, "covariate") for name in [*filter(None, [environment]), *covariates]]
    grouping = _locate(sources, group, "group") if group else None
    if grouping and any(source is grouping[0] and name == grouping[1] for source, name in roles):
        raise InputError(f"{group!r} cannot be both the group and a covariate: a held-out group's effect is unknown.")
    taken = [column, *(name for source, name in filter(None, [*roles, grouping]) if source is plots)]
    traits = {name: table.numbers(name) for name in trait_columns(table, options.traits, taken)}
    _require_labels(plots, traits, [column, *filter(None, [environment])])
    plot_factors, line_factors = _factors(roles, plots, len(ids), options, environment)
    values = {}
    usable = np.logical_and.reduce([plots.line >= 0, *map(_present, plot_factors.values())])
    for name, plot_values in traits.items():
        values[name], connected = line_values(
            plots.line, len(ids), np.where(usable, plot_values, np.nan), list(plot_factors.values())
        )
        if not connected and environment in plot_factors:
            log.warning("%s: some environments share no line with the rest, so their effects stay in the values.", name)
    fitted = f"least-squares means over {listing(plot_factors)}" if plot_factors else "means"
    NOTES.info(
        "Phenotypes: %s: %s of %s, with ids in column %r%s. Traits: %s.",
        *(table.path, counted(len(names), "row"), counted(len(ids), "line"), column),
        f"; line values are {fitted}" if len(names) > len(ids) else "",
        listing(traits, 20) or "none",
    )
    if (lost := int((~usable & (plots.line >= 0)).sum())) and len(plot_factors) > (environment in plot_factors):
        NOTES.info("Left out, with a covariate missing: %s.", counted(lost, "row"))
    design, kept = _design(line_factors, values, len(ids))
    groups = _groups(*grouping, len(ids)) if grouping else None
    return Trial(ids, values, design, kept, groups, _sex(plots, [*kept, *traits], len(ids)))


def _locate(sources: list[Plots], name: str, role: str) -> tuple[Plots, str]:
    for source in sources:
        if name in source.table.columns or source.table.find(name):
            return source, source.table.require(name, role)
    columns = [column for source in sources for column in source.table.columns]
    raise InputError(f"{sources[0].table.path} has no {role} column {name!r}. {suggest(name, columns)}")


def _require_labels(plots: Plots, traits: dict[str, np.ndarray], columns: list[str]) -> None:
    measured = np.logical_or.reduce([np.zeros(len(plots.line), bool), *map(_present, traits.values())])
    for column in columns:
        cells = plots.table.columns[column] if column == plots.id_column else plots.table.labels(column)
        if len(rows := np.flatnonzero(measured & (np.array(cells) == ""))):
            raise InputError(f"{plots.table.place(rows[0], column)}: empty, in a row that has values. Fill it in.")


def _factors(
    roles: list[tuple[Plots, str]], plots: Plots, lines: int, options: Data, environment: str | None
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """What varies between a line's plots is fitted with the line values; the rest within each training set."""
    within, between = {}, {}
    labels = _LABELS | {fold(name) for name in options.categorical}
    for source, name in roles:
        factor = source.factor(name, name == environment or fold(name) in labels)
        if (per_line := source.by_line(factor, lines)) is not None:
            if name != environment or len(set(per_line) - {""}) > 1:
                between[name] = per_line
        elif source is plots:
            if name != environment:
                _refuse_a_slip(plots, name, factor)
            within[name] = factor
        else:
            raise InputError(f"{source.table.path}: an id has two values of {name!r}. Give each id one row.")
    return within, between


def _refuse_a_slip(plots: Plots, name: str, factor: np.ndarray) -> None:
    """If a covariate differs within only a few lines, its effect would be estimated from those few, for all."""
    first: dict[int, int] = {}
    replicated, differing = set(), {}
    for row in np.flatnonzero(_present(factor) & (plots.line >= 0)).tolist():
        if (earlier := first.setdefault(plots.line[row], row)) != row:
            replicated.add(earlier)
            if factor[row] != factor[earlier]:
                differing[earlier] = row
    if 4 * len(differing) < len(replicated):
        earlier, row = next(iter(differing.items()))
        raise InputError(
            f"{plots.table.place(row, name)}: differs from line {plots.table.lines[earlier]}, which has the same id, "
            f"though {name!r} is the same in all rows of most ids. Make the two agree."
        )


def _design(factors: dict[str, np.ndarray], values: dict[str, np.ndarray], lines: int) -> tuple[np.ndarray, list[str]]:
    """The covariates' columns, less those that add nothing. Lines that lack a covariate lose their values."""
    complete = np.logical_and.reduce([np.ones(lines, bool), *map(_present, factors.values())])
    if not complete.any():
        raise InputError(f"No line has a value for all of the covariates {listing(factors)}. Drop some.")
    if not complete.all():
        NOTES.info("Left out, with a covariate missing: %s.", counted(int((~complete).sum()), "line"))
    for trait in values.values():
        trait[~complete] = np.nan
    design, kept = np.ones((int(complete.sum()), 1)), []
    for name, factor in factors.items():
        block = factor[complete, None] if factor.dtype == float else indicators(factor[complete])
        centred = (block - block.mean(axis=0)) / (block.std() or 1)
        scaled = design / np.abs(design).max(axis=0)
        left = centred - scaled @ np.linalg.lstsq(scaled, centred, rcond=None)[0]
        # Shares that are rounded to three decimals sum to 1 only roughly, so the test is loose.
        if not centred.any() or (left**2).sum() < 1e-3 * (centred**2).sum():
            log.warning("Dropped the covariate %r: it is constant, or follows from the covariates before it.", name)
            continue
        if design.shape[1] + block.shape[1] > len(design) / 2:
            raise InputError(f"With {name!r} there are too many covariates or levels for {len(design)} lines. Drop it.")
        design = np.column_stack([design, block])
        kept.append(name)
        NOTES.info("Covariate %r: %s.", name, "numeric" if factor.dtype == float else counted(block.shape[1], "level"))
    result = np.zeros((lines, design.shape[1] - 1))
    result[complete] = design[:, 1:]
    return result, kept


def _sex(plots: Plots, used: list[str], lines: int) -> np.ndarray | None:
    column = plots.table.find(*headers.PEOPLE["sex"])
    labels = plots.by_line(plots.factor(column, categorical=True), lines) if column and column not in used else None
    return indicators(labels) if labels is not None and 2 <= len(set(labels) - {""}) <= 4 else None


def _groups(source: Plots, column: str, lines: int) -> np.ndarray:
    groups = source.by_line(source.factor(column, categorical=True), lines)
    if groups is None:
        raise InputError(
            f"{source.table.path}: a line is in two groups of {column!r}. Group by a column that is fixed."
        )
    return groups
