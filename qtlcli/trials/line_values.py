"""From plots to the line values that every command uses."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qtlcli.data.line_values import LineValues
from qtlcli.data.notes import NOTES
from qtlcli.data.plots import Plots
from qtlcli.errors import TraitError, counted
from qtlcli.mixed.fixed import meaningful_decimals
from qtlcli.trials.analysis import TraitTrial, analyse_trait, observations
from qtlcli.trials.covariates import covariate_design
from qtlcli.trials.environments import cell_values, environment_names, own_models
from qtlcli.trials.estimates import LineEstimates, line_estimates
from qtlcli.trials.families import with_families
from qtlcli.trials.quality import environment_quality

_UNMARKED = 0.2  # the share of genetic variance that is taken to escape the markers, so that no line is beyond doubt
_EQUAL_WEIGHTS = 0.1  # up to this coefficient of variation they change next to nothing, and traits can share work


@dataclass(frozen=True)
class TraitResult:
    name: str
    trial: TraitTrial | None = None
    estimates: LineEstimates | None = None
    failure: str = ""


def fit_trait(shared: tuple[Plots, bool], trait: str) -> TraitResult:
    """One trait's trial. The flag keeps gross errors in."""
    plots, keep_errors = shared
    try:
        if not len(observations(plots, trait)[0]):
            raise TraitError("it has no values")
        trial = analyse_trait(plots, trait, keep_errors=keep_errors)
    except TraitError as error:
        return TraitResult(trait, failure=str(error))
    return TraitResult(trait, trial, with_families(line_estimates(trial.fit.joint), trial.fit, plots.labels.family))


class _Column(NamedTuple):
    """One trait's values. Without replicates, the last two are NaN."""

    name: str
    lines: np.ndarray
    value: np.ndarray
    se: np.ndarray
    genetic_variance: float
    heritability: float


def _overall(plots: Plots, name: str, trial: TraitTrial, own: LineEstimates) -> Iterator[_Column]:
    yield _Column(name, trial.fit.joint.lines, own.value, own.se, own.genetic_variance, own.heritability)


def _by_environment(plots: Plots, name: str, trial: TraitTrial, own: LineEstimates) -> Iterator[_Column]:
    joint, names = trial.fit.joint, environment_names(plots)
    models = own_models(trial.fit)
    (values, errors), quality = cell_values(joint, models, own), environment_quality(trial.fit, models, own)
    for index, environment in enumerate(joint.environments):
        cells, genetic, heritability = joint.cell_environment == index, np.nan, np.nan
        value = values[cells].round(meaningful_decimals(values[cells])) + 0.0
        if joint.is_replicated[index] and (total := float(value.var())):
            genetic = max(total - float(errors[cells].mean()), 0)
            heritability = quality.heritability[index]
        lines = joint.lines[joint.cell_line[cells]]
        yield _Column(f"{name}@{names[environment]}", lines, value, np.sqrt(errors[cells]), genetic, heritability)


def line_values(plots: Plots, results: list[TraitResult], *, by_environment: bool = False) -> LineValues:
    """For every line that has plots. Lines without genotypes still help to estimate the environments."""
    ids, values, errors, weights, heritability = plots.line.levels, {}, {}, {}, {}
    for result in results:
        if not (result.trial and result.estimates):
            NOTES.warning("%s: no line values, as %s.", result.name, result.failure)
            values[result.name] = np.full(len(ids), np.nan)
            continue
        note_fit(result.name, result.trial, result.estimates)
        _note_errors(plots, result.name, result.trial)
        for own in (_by_environment if by_environment else _overall)(
            plots, result.name, result.trial, result.estimates
        ):
            values[own.name] = np.full(len(ids), np.nan)
            values[own.name][own.lines] = own.value
            if not np.isnan(own.heritability):
                heritability[own.name], errors[own.name] = own.heritability, np.full(len(ids), np.nan)
                errors[own.name][own.lines] = own.se
                weight = 1 / (_UNMARKED * own.genetic_variance + errors[own.name] ** 2)
                low, high = np.nanquantile(weight, [0.005, 0.98])  # a few checks are no reason to weigh all lines
                if np.nanstd(weight.clip(max=high)) > _EQUAL_WEIGHTS * np.nanmedian(weight) or 2 * low < high:
                    weights[own.name] = weight
    covariates, names = covariate_design(plots.covariates, values, ids)
    return LineValues(ids, values, covariates, names, errors, weights, heritability)


def note_fit(trait: str, trial: TraitTrial, estimates: LineEstimates) -> None:
    if estimates.family_blup is not None:
        NOTES.info(
            "%s: families have sets of their own. The values keep their differences, as the checks show them.",
            trait,
        )
    if not trial.fit.joint.fit.converged:
        NOTES.warning("%s: the trial's variances had not settled, so its heritability is rough.", trait)


def _note_errors(plots: Plots, trait: str, trial: TraitTrial) -> None:
    if len(trial.errors):
        row, count = trial.errors[0], counted(len(trial.errors), "value")
        first = f"{plots.origin.place(row)}, column {trait!r}: {plots.traits[trait][row]:.6g} is far from the"
        fate = "kept" if trial.errors_are_kept else "set aside"
        NOTES.warning(
            "%s %.4g that the other rows predict. Gross errors %s: %s. `qtlcli trial` lists them.",
            *(first, trial.expected[0], fate, count),
        )
