"""What the commands for lines do before the long work: read, join, and refuse what cannot run."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qtlcli.analyses.job import Job
from qtlcli.analyses.plots import load_plots, phenotype_tables, values_of
from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort
from qtlcli.data.genotypes import MISSING, Genotypes
from qtlcli.data.line_values import LineValues
from qtlcli.data.notes import NOTES
from qtlcli.data.plots import Plots
from qtlcli.data.population import Population
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.genotypes.read import read_genotypes
from qtlcli.io.tables.headers import PEOPLE, plain_name
from qtlcli.io.tables.ids import report_unmatched
from qtlcli.io.tables.phenotypes import id_column
from qtlcli.io.tables.rotated import lines_in_rows
from qtlcli.io.tables.table import Table
from qtlcli.markers.genome import Genome
from qtlcli.markers.imputation import learn_imputer
from qtlcli.markers.kinship import decomposition
from qtlcli.markers.quality import MarkerSums
from qtlcli.markers.structure import CROSSES, Structure
from qtlcli.prediction.feasibility import too_few_lines, too_few_values
from qtlcli.prediction.folds import Folds
from qtlcli.prediction.models import PANEL, SAMPLED
from qtlcli.prediction.trainer import ModelOptions, Trainers


def require(path: str | None, flag: str) -> str:
    if path is None:
        raise InputError(f"No {flag} were named. Give --{flag} FILE, or set data.{flag} in a --config file.")
    return path


def load_cohort(settings: Settings, tables: list[Table] | None = None, *, note_markers: bool = True) -> Cohort:
    """The lines that have both genotypes and phenotypes. `tables` are the phenotypes, if they are read already."""
    data, path = settings.data, require(settings.data.genotypes, "genotypes")
    tables = tables or phenotype_tables(settings)
    genotypes = read_genotypes(path, data, [name for own in tables for name in own.columns[id_column(own, data.id)]])
    plots = load_plots(settings, [lines_in_rows(table, genotypes.ids) for table in tables], genotypes.ids)
    cohort = _join(plots, genotypes, settings)
    joined = cohort.population.genotypes
    if not (note_dropped_markers(joined) if note_markers else MarkerSums.of(joined).usable.any()):
        raise InputError(f"{path}: no marker varies among the {counted(len(cohort.values.ids), 'joined line')}.")
    return cohort


def _join(plots: Plots, genotypes: Genotypes, settings: Settings) -> Cohort:
    report_unmatched(genotypes.ids, plots.line.levels)
    called = np.zeros(len(genotypes.ids), bool)
    for row in range(0, len(genotypes.markers), 1024):
        called |= (genotypes.calls[row : row + 1024] != MISSING).any(axis=0)
    if blank := [name for name, ok in zip(genotypes.ids, called) if not ok]:
        NOTES.info("Left out, with every call missing: %s (%s).", counted(len(blank), "id"), listing(blank))
    column = {name: index for index, name in enumerate(genotypes.ids) if called[index]}
    rows = np.array([row for row, name in enumerate(plots.line.levels) if name in column], dtype=int)
    NOTES.info("Joined: %s with genotypes and phenotypes.", counted(len(rows), "line"))
    values, labels = values_of(plots, settings).take(rows), plots.labels
    genotypes = genotypes.take_lines(np.array([column[name] for name in values.ids], dtype=int))
    named = labels.groups, labels.sex, labels.direction, labels.family
    groups, sex, direction, family = (None if own is None else own[rows] for own in named)
    sex, direction = genotypes.sex if sex is None else sex, genotypes.direction if direction is None else direction
    population = Population(genotypes, settings.data.cross or genotypes.cross, groups, sex, direction, family)
    if groups is not None and (ungrouped := [name for name, group in zip(values.ids, groups) if not group]):
        NOTES.info("Each a group of its own, having no %r: %s.", settings.cv.group, listing(ungrouped))
        population = replace(population, groups=np.array([own or f"\t{name}" for name, own in zip(values.ids, groups)]))
    return Cohort(population, values)


def note_dropped_markers(genotypes: Genotypes) -> int:
    """Returns how many are left."""
    markers, sums = np.array(genotypes.markers, dtype=object), MarkerSums.of(genotypes)
    reasons = {
        "missing in over half the lines, except from a cross's scan": ~sums.well_called,
        "constant": sums.well_called & ~sums.usable,
    }
    for why, dropped in reasons.items():
        if dropped.any():
            count = counted(int(dropped.sum()), "marker")
            NOTES.info("Dropped as %s: %s (%s).", why, count, listing(markers[dropped]))
    return int(sums.usable.sum())


def structure_of(population: Population) -> Structure:
    """From all the lines, for describing them. No model learns from this."""
    return Structure.of(Genome(population.genotypes, learn_imputer(population.genotypes)), population.cross)


def note_structure(structure: Structure) -> None:
    if structure.cross:
        NOTES.info("Population: %s. Change that with data.cross.", CROSSES[structure.cross])
    if structure.needs_kinship:
        NOTES.info("Population: not one biparental family, so the evidence for loci allows for kinship.")


def trait_problems(
    values: LineValues,
    settings: Settings,
    *,
    folds: Folds | None = None,
) -> dict[str, str]:
    """Why no model can learn a trait, for each that has a reason."""
    sizes = {"ranks": settings.ranks, "inner_folds": settings.cv.inner_folds}
    covariates = values.covariates.shape[1] + settings.pcs
    reasons = {
        name: too_few_values(own)
        or too_few_lines(values.measured(name), **sizes, covariates=covariates, folds=folds.of(name) if folds else None)
        for name, own in values.traits.items()
    }
    return {name: why for name, why in reasons.items() if why}


def usable_traits(job: Job, traits: list[str], problems: dict[str, str]) -> list[str]:
    """A trait that the user named must run. Of the default ones, a bad one is set aside, unless all are bad."""
    data = job.settings.data
    source = listing(data.phenotypes) or data.genotypes
    if not traits:
        raise InputError(f"{source} has no numeric column that could be a trait. Name one with --trait.")
    small = [name for name in problems if data.by_environment and "@" in name and name not in data.traits]
    if small and len(problems) < len(traits):
        NOTES.warning("Left out, with too few lines or values: %s.", listing(small, 12))
        traits = [name for name in traits if name not in small]
        problems = {name: why for name, why in problems.items() if name not in small}
    if problems and (data.traits or len(problems) == len(traits)):
        name = next(iter(problems))
        raise InputError(f"{source}, trait {name!r}: {problems[name]}.")
    return job.fail(traits, problems)


def learnable_traits(job: Job, cohort: Cohort, folds: Folds | None = None) -> list[str]:
    """The traits that models can learn in each of the `folds`."""
    problems = trait_problems(cohort.values, job.settings, folds=folds)
    return usable_traits(job, list(cohort.values.traits), problems)


def trainers_for(cohort: Cohort, settings: Settings) -> Trainers:
    options = ModelOptions(
        ranks=settings.ranks,
        inner_folds=settings.cv.inner_folds,
        costs=settings.grid.C,
        epsilons=settings.grid.epsilon,
        max_markers=settings.max_markers,
        sweeps=settings.sweeps,
        radial_lines=settings.radial_lines,
        pcs=settings.pcs,
        seed=settings.seed,
    )
    return Trainers(cohort, options)


def adjustments(values: LineValues, settings: Settings) -> list[str]:
    """What is regressed out of the traits."""
    return [*values.covariate_names, *([counted(settings.pcs, "principal component")] if settings.pcs else [])]


def unmodelled_sex(cohort: Cohort) -> np.ndarray | None:
    """Each line's label, if there are several sexes and no covariate has them."""
    sex, named = cohort.population.sex, set(map(plain_name, cohort.values.covariate_names))
    return sex if sex is not None and 2 <= len(set(sex) - {""}) <= 4 and named.isdisjoint(PEOPLE["sex"]) else None


def note_sex(cohort: Cohort, traits: list[str]) -> None:
    """A model with no covariate for it predicts each sex partly by the other's mean."""
    if (sex := unmodelled_sex(cohort)) is None:
        return
    known = pd.DataFrame({trait: cohort.values.traits[trait] for trait in traits})[sex != ""]
    by_sex = known.groupby(sex[sex != ""])
    shares = 1 - (known - by_sex.transform("mean")).var() / known.var()
    if len(differing := shares[(shares > 0.1) & (shares * known.count() > 15)]):
        NOTES.warning(
            "Sex explains up to %.0f%% of %s, and is no part of the model. To predict within each sex, name its "
            "column with --covariate.",
            *(100 * differing.max(), listing(differing.index)),
        )


def note_kernel(models: list[str], cohort: Cohort, radial_lines: int) -> None:
    markers, lines = cohort.population.genotypes.calls.shape
    if (
        set(models) & set(SAMPLED)
        and lines > radial_lines
        and decomposition("radial", lines, markers, 0, False) == "markers"
    ):
        NOTES.info(
            "With over %s training lines the model is additive, to save memory. Raising radial_lines can predict "
            "better where loci interact.",
            f"{radial_lines:,}",
        )


def note_marker_limit(models: list[str], traits: list[str], most: int | None) -> None:
    """Only one model takes --max-markers as the size of one panel for all traits."""
    panels = [model for model in models if model.endswith("-selected")]
    if most and not panels:
        NOTES.warning("--max-markers is ignored by %s. For a panel, use --model %s.", listing(models, 10), PANEL)
    elif most and len(traits) > 1 and (study := [model for model in panels if model != PANEL]):
        NOTES.warning(
            "For %s, --max-markers is per trait, so %d traits may need %d markers. %s has one panel for all.",
            *(" and ".join(study), len(traits), most * len(traits), PANEL),
        )
