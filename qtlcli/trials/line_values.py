"""From plots to the line values that every command uses."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.line_values import LineValues
from qtlcli.data.notes import NOTES
from qtlcli.data.plots import Plots
from qtlcli.errors import TraitError, counted
from qtlcli.trials.analysis import TraitTrial, analyse_trait, observations
from qtlcli.trials.covariates import covariate_design
from qtlcli.trials.estimates import LineEstimates, line_estimates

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
    return TraitResult(trait, trial, line_estimates(trial.fit.joint))


def line_values(plots: Plots, results: list[TraitResult]) -> LineValues:
    """For every line that has plots. Lines without genotypes still help to estimate the environments."""
    ids, errors, weights, heritability = plots.line.levels, {}, {}, {}
    values = {result.name: np.full(len(ids), np.nan) for result in results}
    for result in results:
        if not (result.trial and (own := result.estimates)):
            NOTES.warning("%s: no line values, as %s.", result.name, result.failure)
            continue
        note_convergence(result.name, result.trial)
        _note_errors(plots, result.name, result.trial)
        lines = result.trial.fit.joint.lines
        values[result.name][lines] = own.value
        if not np.isnan(own.heritability):
            heritability[result.name], errors[result.name] = own.heritability, np.full(len(ids), np.nan)
            errors[result.name][lines] = own.se
            weight = 1 / (_UNMARKED * own.genetic_variance + errors[result.name] ** 2)
            low, high = np.nanquantile(weight, [0.005, 0.98])  # a few checks are no reason to weigh all lines
            if np.nanstd(weight.clip(max=high)) > _EQUAL_WEIGHTS * np.nanmedian(weight) or 2 * low < high:
                weights[result.name] = weight
    covariates, names = covariate_design(plots.covariates, values, ids)
    return LineValues(ids, values, covariates, names, errors, weights, heritability)


def note_convergence(trait: str, trial: TraitTrial) -> None:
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
