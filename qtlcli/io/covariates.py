"""Covariates, sex and groups, from columns of plots to one row a line."""

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.line_values import indicators
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.plots import Plots, present
from qtlcli.io.tables import headers
from qtlcli.io.tables.table import plain_name

_LABELS = {*headers.PEDIGREE, *headers.DESIGN, *headers.ENVIRONMENT}  # categorical, even where written as numbers


def split_factors(
    roles: list[tuple[Plots, str]], plots: Plots, lines: int, options: Data, environment: str | None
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


def _refuse_a_slip(plots: Plots, name: str, factor: np.ndarray) -> None:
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


def covariate_design(
    factors: dict[str, np.ndarray], values: dict[str, np.ndarray], ids: list[str]
) -> tuple[np.ndarray, list[str]]:
    """The covariates' columns, less those that add nothing. Lines that lack a covariate lose their values."""
    complete = np.logical_and.reduce([np.ones(len(ids), bool), *map(present, factors.values())])
    if not complete.any():
        raise InputError(f"No line has a value for all of the covariates {listing(factors)}. Drop some.")
    if not complete.all():
        lacking = [name for name, whole in zip(ids, complete) if not whole]
        NOTES.info(
            "Left out of every trait, with a covariate missing: %s (%s).",
            counted(len(lacking), "line"),
            listing(lacking),
        )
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
            NOTES.warning("Dropped the covariate %r: it is constant, or follows from the covariates before it.", name)
            continue
        if design.shape[1] + block.shape[1] > len(design) / 2:
            raise InputError(f"With {name!r} there are too many covariates or levels for {len(design)} lines. Drop it.")
        design = np.column_stack([design, block])
        kept.append(name)
        NOTES.info("Covariate %r: %s.", name, "numeric" if factor.dtype == float else counted(block.shape[1], "level"))
    result = np.zeros((len(ids), design.shape[1] - 1))
    result[complete] = design[:, 1:]
    return result, kept


def sex_indicators(plots: Plots, used: list[str], lines: int) -> np.ndarray | None:
    column = plots.table.find(*headers.PEOPLE["sex"])
    labels = plots.by_line(plots.factor(column, categorical=True), lines) if column and column not in used else None
    return indicators(labels) if labels is not None and 2 <= len(set(labels) - {""}) <= 4 else None


def line_groups(source: Plots, column: str, lines: int) -> np.ndarray:
    groups = source.by_line(source.factor(column, categorical=True), lines)
    if groups is None:
        raise InputError(
            f"{source.table.path}: a line is in two groups of {column!r}. Group by a column that is fixed."
        )
    return groups
