"""Covariates, sex and groups, from columns of plots to one row a line."""

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.plots import present
from qtlcli.errors import InputError
from qtlcli.io.rows import Rows
from qtlcli.io.tables import headers
from qtlcli.io.tables.table import plain_name

_LABELS = {*headers.PEDIGREE, *headers.DESIGN, *headers.ENVIRONMENT}  # categorical, even where written as numbers


def split_factors(
    roles: list[tuple[Rows, str]], plots: Rows, lines: int, options: Data, environment: str | None
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """What varies between a line's plots is fitted with the line values; the rest within each training set."""
    within, between = {}, {}
    labels = _LABELS | {plain_name(name) for name in options.categorical}
    for source, name in roles:
        factor = source.factor(name, name == environment or plain_name(name) in labels)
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


def _refuse_a_slip(plots: Rows, name: str, factor: np.ndarray) -> None:
    """If a covariate differs within only a few lines, its effect would be estimated from those few, for all."""
    first: dict[int, int] = {}
    replicated, differing = set(), {}
    for row in np.flatnonzero(present(factor) & (plots.line >= 0)).tolist():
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


def line_labels(plots: Rows, names: tuple[str, ...], traits: list[str], lines: int) -> np.ndarray | None:
    """Each line's label in the column with one of these names, if there is one that is fixed for a line."""
    column = plots.table.find(*names)
    return plots.by_line(plots.factor(column, categorical=True), lines) if column and column not in traits else None


def line_groups(source: Rows, column: str, lines: int) -> np.ndarray:
    groups = source.by_line(source.factor(column, categorical=True), lines)
    if groups is None:
        raise InputError(
            f"{source.table.path}: a line is in two groups of {column!r}. Group by a column that is fixed."
        )
    return groups
