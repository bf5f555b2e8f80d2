"""From the phenotype files to plots, and from those to line values. Every command takes this way."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from qtlcli.config import Settings
from qtlcli.data.line_values import LineValues
from qtlcli.data.plots import Plots, PlotTable
from qtlcli.errors import InputError, suggest
from qtlcli.io.genotypes.read import embedded_phenotypes
from qtlcli.io.plots import joined, stack
from qtlcli.io.tables.phenotypes import read_phenotypes
from qtlcli.io.tables.table import Table, plain_name
from qtlcli.io.tables.text import clean
from qtlcli.runtime.pool import default_jobs, on_threads
from qtlcli.trials.line_values import TraitResult, fit_trait, line_values
from qtlcli.trials.roles import Stated, assign_roles

_PLOTS_FOR_THREADS = 3000  # a smaller trial is mostly Python, in which threads only wait for each other


def phenotype_tables(settings: Settings) -> list[Table]:
    """The phenotypes, from their own files or else from inside the genotypes'."""
    data = settings.data
    if data.phenotypes:
        return [read_phenotypes(path, data) for path in dict.fromkeys(data.phenotypes)]
    if data.genotypes and (embedded := embedded_phenotypes(data.genotypes, data)):
        return [embedded]
    raise InputError("No phenotypes were named. Give --phenotypes FILE, or set data.phenotypes in a --config file.")


def load_plots(settings: Settings, tables: list[Table] | None = None, genotyped: Collection[str] = ()) -> Plots:
    """The `genotyped` ids show which column holds the ids, and how to spell them."""
    data, group = settings.data, settings.cv.group
    table, extra = stack(tables or phenotype_tables(settings), data, genotyped, data.id), {}
    if data.covariates_file:
        own = stack([read_phenotypes(data.covariates_file, data, "covariates")], data, table.line.levels)
        extra = joined(table, own)
        table = replace(table, columns=table.columns | extra)
    if bool(data.row) != bool(data.column):
        raise InputError("A field trend needs both --row and --column.")
    grouping = _columns(table, filter(None, [group]), "group")
    covariates = _columns(table, data.covariates, "covariate") or [name for name in extra if name not in grouping]
    position = _columns(table, filter(None, [data.row, data.column]), "row or column")
    traits = [
        name.partition("@")[0] if data.by_environment and name not in table.columns else name for name in data.traits
    ]
    stated = Stated(
        traits=_columns(table, traits, "trait"),
        environment=_columns(table, data.environment, "environment"),
        design=_columns(table, data.design, "design"),
        position=(position[0], position[-1]) if position else None,
        covariates=covariates,
        categorical=[name for name in table.columns if plain_name(name) in map(plain_name, data.categorical)],
        group=next(iter(grouping), None),
        ignored=[*_columns(table, data.ignore, "such"), *(name for name in extra if name not in covariates)],
    )
    return assign_roles(table, stated)


def _columns(table: PlotTable, names: Iterable[str], role: str) -> list[str]:
    """The columns that the user named, whatever their case and punctuation."""
    by_plain_name, found = {plain_name(name): name for name in reversed(table.columns) if plain_name(name)}, []
    for name in map(clean, names):
        if name not in table.columns and plain_name(name) not in by_plain_name:
            raise InputError(f"{table.origin.files[0]} has no {role} column {name!r}. {suggest(name, table.columns)}")
        found.append(name if name in table.columns else by_plain_name[plain_name(name)])
    return list(dict.fromkeys(found))


def fit_trials(plots: Plots, settings: Settings) -> list[TraitResult]:
    """Every trait's trial, on this machine's threads."""
    shared = plots, settings.data.keep_outliers
    if len(plots.line.codes) < _PLOTS_FOR_THREADS:
        return [fit_trait(shared, trait) for trait in plots.traits]
    jobs = settings.jobs or default_jobs()
    done = dict(on_threads(fit_trait, shared, dict(enumerate(plots.traits)), jobs))
    return [done[index] for index in range(len(done))]


def values_of(plots: Plots, settings: Settings) -> LineValues:
    """With --by-environment, a trait may be named with its environment, as yield@north."""
    data = settings.data
    if data.by_environment and len(plots.design.environment.levels) < 2:
        raise InputError("--by-environment needs several environments, and there is one. Name them with --environment.")
    values = line_values(plots, fit_trials(plots, settings), by_environment=data.by_environment)
    if not (data.by_environment and data.traits):
        return values
    wanted: list[str] = []
    for name in data.traits:
        own = [
            trait for trait in values.traits if plain_name(name) in map(plain_name, (trait, trait.rsplit("@", 1)[0]))
        ]
        if not own:
            raise InputError(f"There is no trait {name!r}. {suggest(name, values.traits)}")
        wanted += own
    return values.take(np.arange(len(values.ids)), dict.fromkeys(wanted))
