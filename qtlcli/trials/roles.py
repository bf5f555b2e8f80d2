"""From a table of plots, and what the user said of its columns, to `Plots`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np

from qtlcli.data.notes import NOTES
from qtlcli.data.plots import Column, Design, Factor, LineLabels, Plots, PlotTable, combined
from qtlcli.errors import InputError, counted, listing
from qtlcli.mixed.fixed import indicators
from qtlcli.trials import patterns
from qtlcli.trials.discovery import OF_ENVIRONMENT, OF_RECORDS, Discovery, Roles, is_years
from qtlcli.trials.patterns import levels
from qtlcli.trials.readings import one_row_a_plot

_MOST_FIXED_LEVELS = 50
_NOUNS = ("line", "hybrid", "clone", "variety", "cultivar", "accession", "genotype", "animal", "individual")


@dataclass(frozen=True, kw_only=True)
class Stated:
    """The roles that the user gave, as names of the table's columns."""

    traits: Sequence[str] = ()
    environment: Sequence[str] = ()
    design: Sequence[str] = ()
    position: tuple[str, str] | None = None
    covariates: Sequence[str] = ()
    categorical: Sequence[str] = ()
    group: str | None = None
    ignored: Sequence[str] = ()


def assign_roles(table: PlotTable, stated: Stated) -> Plots:
    """Give every column its role, and note what each became."""
    columns, line = table.columns, table.line
    spoken_for = {*stated.environment, *stated.design, *(stated.position or ()), *stated.covariates, *stated.ignored}
    if clash := [name for name in stated.traits if name in spoken_for or name == stated.group]:
        raise InputError(f"{table.origin.files[0]}: {listing(clash)} has another role, and so cannot be a trait.")
    free = [name for name in columns if name not in spoken_for and name not in stated.traits]
    measurable = [name for name in free if _may_be_a_trait(columns[name], line.codes) and name != stated.group]
    roles = Roles([*stated.traits], [*stated.environment], [*stated.design], stated.position)
    of_plots, of_lines = _split_covariates(table, stated, roles)
    roles.traits += [name for name in measurable if _is_readable(columns[name], insist=not stated.traits)]
    if roles.traits:
        unread = set(measurable) - set(roles.traits)
        Discovery(table, [name for name in free if name not in unread], roles, bool(stated.environment)).run()
    if stated.group in of_lines:
        raise InputError(
            f"{stated.group!r} cannot be both the group and a covariate: a held-out group's effect is unknown."
        )
    traits = {name: columns[name].measurements() for name in stated.traits or roles.traits}
    measured = reduce(np.logical_or, (~np.isnan(values) for values in traits.values()), np.zeros(len(line.codes), bool))
    environment, parts = _environment(table, roles.environment, measured)
    factors = _nested_factors(table, roles.design, environment.codes)
    position = np.column_stack([columns[name].numbers() for name in roles.position]) if roles.position else None
    covariates = np.column_stack(list(of_plots.values())) if of_plots else None
    _note(table, roles, parts, environment, [*factors], [*traits], spoken_for | {stated.group or ""})
    if measured.any() and (sets := patterns.separate_sets(environment.codes[measured], line.codes[measured])) > 1:
        NOTES.warning(
            "The environments fall into %s sets that share no line, so the sets are taken to be equally good.",
            f"{sets:,}",
        )
    if covariates is not None and (lost := int((np.isnan(covariates).any(axis=1) & measured).sum())):
        NOTES.info("Left out, with a covariate missing: %s.", counted(lost, "row"))
    labels = _line_labels(table, stated, [*roles.of_lines, *stated.ignored], list(traits))
    noun = next((own for own in _NOUNS if table.id_header.casefold().startswith(own)), None)
    noun = noun or ("entry" if labels.sex is None else "individual")
    design = Design(environment, factors, position, covariates)
    return one_row_a_plot(Plots(line, traits, design, table.origin, of_lines, labels, noun), table)


def _may_be_a_trait(column: Column, line: np.ndarray) -> bool:
    """Numbers headed `population` or `MAT` are no family or mother if they differ between a line's plots."""
    if column.is_numeric and column.hint in ("family", "genetic") and _is_readable(column, insist=False):
        return column.may_be_trait or not patterns.follows_lines(column.factor().codes, line)
    return column.may_be_trait


def _is_readable(column: Column, *, insist: bool) -> bool:
    try:
        column.numbers()
    except InputError as error:
        if insist:
            raise InputError(f"{error} If the column is no trait, use --set data.ignore={column.name!r}.") from None
        return False
    return True


def _split_covariates(
    table: PlotTable, stated: Stated, roles: Roles
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Those that vary between a line's plots are fitted with the line values, and the rest in each training set."""
    of_plots, of_lines, line = {}, {}, table.line.codes
    for column in (table.columns[name] for name in stated.covariates):
        name, factor = column.name, column.factor()
        is_label = not column.is_numeric or name in stated.categorical or column.hint not in ("", *OF_RECORDS)
        values = factor.labels() if is_label else column.measurements()
        codes = factor.codes if is_label else np.where(np.isnan(values), -1, np.unique(values, return_inverse=True)[1])
        if not patterns.spanning(codes, line).any():
            of_lines[name] = np.append(values, "" if is_label else np.nan)[patterns.usual_rows(codes, line)]
            continue
        _refuse_a_slip(table, name, codes)
        if column.hint in OF_ENVIRONMENT:
            (roles.design if stated.environment else roles.environment).append(name)
        elif is_label and (column.hint == "design" or len(factor.levels) > _MOST_FIXED_LEVELS):
            roles.design.append(name)
        else:
            of_plots[name] = np.where(codes[:, None] < 0, np.nan, indicators(codes) if is_label else values[:, None])
    return of_plots, of_lines


def _refuse_a_slip(table: PlotTable, name: str, codes: np.ndarray) -> None:
    """If a covariate differs within only a few lines, its effect would be estimated from those few, for all."""
    line = table.line.codes
    differing = patterns.spanning(codes, line)
    is_planned = table.columns[name].hint in OF_ENVIRONMENT or not table.columns[name].is_numeric
    if (is_planned or is_years(table.columns[name])) and patterns.is_joined_by_checks(codes, line):
        return
    if 4 * differing.sum() < (np.bincount(line) > 1).sum():
        first, *others = np.flatnonzero((line == differing.argmax()) & (codes >= 0)).tolist()
        row = next(row for row in others if codes[row] != codes[first])
        raise InputError(
            f"{table.origin.place(row)}, column {name!r}: differs from line {table.origin.line[first]}, which has the "
            f"same id, though {name!r} is the same in all rows of most ids. Make the two agree."
        )


def _environment(table: PlotTable, names: list[str], measured: np.ndarray) -> tuple[Factor, list[str]]:
    """The environments, and the columns that are needed to tell them apart."""
    origin, parts = table.origin, {}
    for name in sorted(names, key=lambda name: table.columns[name].hint != "environment"):
        own = table.columns[name].factor()
        is_in_file = (np.bincount(origin.file, own.codes >= 0) > 0)[origin.file]
        parts[name] = Factor(np.where(is_in_file, own.codes, len(own.levels)), [*own.levels, ""])
    if len(origin.files) > 1 and not _files_share_environments(table, parts):
        stems = [Path(path).name.partition(".")[0] for path in origin.files]
        parts["file"] = Factor(origin.file, stems if len(set(stems)) == len(stems) else origin.files)
    used: list[str] = []
    environment = Factor(np.zeros(len(measured), int), [""])
    for name, part in parts.items():
        if not used or not patterns.is_nested(environment.codes, part.codes):
            if len(blank := np.flatnonzero(measured & (part.codes < 0))):
                raise InputError(
                    f"{origin.place(blank[0])}, column {name!r}: empty, in a row that has values. Fill it in or, if "
                    f"it says nothing of the environment, use --set data.ignore={name!r}."
                )
            environment, used = environment.crossed(part), [*used, name]
    return environment, used


def _files_share_environments(table: PlotTable, parts: dict[str, Factor]) -> bool:
    """Files are seasons, unless their labels name whole environments in which they hold different plots."""
    columns = [table.columns[name] for name in parts]
    if not any(own.hint in ("environment", "time") or is_years(own) for own in columns):
        return False
    entry = combined(table.line.codes, *(part.codes + 1 for part in parts.values()))
    design = (own.factor().codes + 1 for own in table.columns.values() if own.hint in ("design", "row", "column"))
    plot = combined(entry, *design)
    return levels(combined(plot, table.origin.file)) < 1.05 * levels(plot)


def _nested_factors(table: PlotTable, names: list[str], environment: np.ndarray) -> dict[str, np.ndarray]:
    """Each factor within its environment, and blocks within their replicate. One that adds nothing is left out."""
    factors: dict[str, np.ndarray] = {}
    line, replicate = table.line.codes, environment
    own = {name: combined(environment, table.columns[name].factor().codes) for name in dict.fromkeys(names)}
    for name in sorted(own, key=lambda name: levels(own[name])):
        codes = own[name]
        if table.columns[name].hint not in ("row", "column"):
            codes = combined(np.where(replicate < 0, -1 - environment, replicate) + environment.max() + 1, codes)
        known = (environment, *factors.values())
        if not levels(codes) or any(patterns.is_nested(codes, o) and patterns.is_nested(o, codes) for o in known):
            continue
        factors[name] = codes
        entries = combined(environment, line)
        holds_most = levels(combined(codes, line)) / levels(codes) > 0.7 * levels(entries) / levels(environment)
        if replicate is environment and holds_most:
            replicate = codes
    return factors


def _line_labels(table: PlotTable, stated: Stated, of_lines: list[str], traits: list[str]) -> LineLabels:
    line = table.line.codes

    def labels(name: str | None) -> np.ndarray | None:
        if name is None:
            return None
        factor = table.columns[name].factor()
        return np.append(factor.labels(), "")[patterns.usual_rows(factor.codes, line)]

    def named(hint: str) -> str | None:
        return next((name for name, own in table.columns.items() if own.hint == hint and name not in traits), None)

    if stated.group:
        codes = table.columns[stated.group].factor().codes
        if (several := patterns.spanning(codes, line)).any():
            if 2 * several.sum() > len(several):
                raise InputError(
                    f"{table.origin.files[0]}: most lines are in two groups of {stated.group!r}. "
                    "Group by a column that is fixed for a line."
                )
            ids = [table.line.levels[index] for index in np.flatnonzero(several)]
            NOTES.info("In several groups of %r, and kept with their commonest: %s.", stated.group, listing(ids))
    unnamed = (name for name in of_lines if not table.columns[name].hint)
    family = named("family") or next(
        (n for n in unnamed if patterns.follows_lines(table.columns[n].factor().codes, line)), None
    )
    families = labels(family)
    if family and families is not None:  # a check that is listed with each family belongs to none
        families[patterns.spanning(table.columns[family].factor().codes, line)] = ""
    return LineLabels(labels(stated.group), families, labels(named("sex")), labels(named("direction")))


def _note(
    table: PlotTable,
    roles: Roles,
    parts: list[str],
    environment: Factor,
    factors: list[str],
    traits: list[str],
    stated: set[str],
) -> None:
    if len(environment.levels) > 1:
        NOTES.info("Environments: %s, by %s.", f"{len(environment.levels):,}", " and ".join(map(repr, parts)))
    if factors:
        NOTES.info("Design, within each environment: %s.", listing(factors, 12))
    if roles.position:
        NOTES.info("Field trend: over the rows in %r and the columns in %r.", *roles.position)
    used = {*stated, *parts, *factors, *(roles.position or ()), *roles.traits}
    if unused := [name for name in table.columns if name not in used]:
        NOTES.info("Columns that are neither traits nor the trial's layout: %s.", listing(unused, 20))
    NOTES.info("Traits: %s.", listing(traits, 20) or "none")
