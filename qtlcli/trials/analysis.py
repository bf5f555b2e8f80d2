"""One trait's trial: take out each field's trend, fit all environments together, and set gross errors aside."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qtlcli.data.plots import Plots
from qtlcli.trials import outliers
from qtlcli.trials.model import Observations, PlotModel
from qtlcli.trials.trend import LEAST_PLOTS

_MOST_ROUNDS = 5


@dataclass(frozen=True)
class TrialFit:
    plots: Observations  # as measured
    joint: PlotModel
    fields: dict[int, PlotModel]  # by environment: its own model, if it has rows and columns
    trend: np.ndarray  # each plot's; NaN outside those fields

    @classmethod
    def of(cls, plots: Observations, earlier: TrialFit | None = None) -> TrialFit:
        """An `earlier` fit to these plots and a few more gives the starting values, and any unchanged fields."""
        environments, trend, spent = np.unique(plots.environment), np.full(len(plots.y), np.nan), np.zeros(len(plots.y))
        placed, fields = ~np.isnan(plots.position).any(axis=1), {}
        for environment in np.flatnonzero(np.bincount(plots.environment, placed) >= LEAST_PLOTS).tolist():
            rows = np.flatnonzero(placed & (plots.environment == environment))
            before = earlier.fields.get(environment) if earlier else None
            if not before or len(before.plots.y) != len(rows):
                start = before.fit if before else None
                before = PlotModel(plots.take(rows), joint=len(environments) == 1, trend=True, start=start)
            fields[environment], trend[rows], spent[rows] = before, before.trend, before.trend_df / len(rows)
        if fields and len(environments) == 1 and placed.all():
            return cls(plots, fields[environments[0]], fields, trend)
        level, start = replace(plots, y=plots.y - np.nan_to_num(trend)), earlier.joint.fit if earlier else None
        return cls(plots, PlotModel(level, joint=True, spent=spent, start=start), fields, trend)

    def excess(self) -> tuple[np.ndarray, np.ndarray]:
        """Each plot's distance from what the others predict, as a multiple of the cut; and that prediction."""
        error, deviation = self.joint.deleted_residuals()
        # An environment with a narrow scale cannot give an extreme line all that the others predict for it.
        own = pd.Series(self.plots.y).groupby(self.joint.environment)
        expected = np.clip(self.plots.y - error, own.transform("min").to_numpy(), own.transform("max").to_numpy())
        beyond = outliers.excess(self.plots.y, (self.plots.y - expected) / deviation, self.joint.environment)
        # No other plot of its line contradicts a lone plot, which might be a real mutant.
        return beyond / np.where(np.bincount(self.joint.line)[self.joint.line] > 1, 1, 2), expected


@dataclass(frozen=True)
class TraitTrial:
    fit: TrialFit
    rows: np.ndarray  # of the plots that it uses
    errors: np.ndarray  # rows of the gross errors
    expected: np.ndarray  # for those
    errors_are_kept: bool


def analyse_trait(plots: Plots, trait: str, *, keep_errors: bool) -> TraitTrial:
    """The trait must have a value in some plot that has all covariates."""
    rows, everything = observations(plots, trait)
    first = fit = TrialFit.of(everything)
    used, errors, expected = np.arange(len(rows)), [], []
    side, in_tail = outliers.long_tail(everything.y, everything.environment), None
    for _ in range(_MOST_ROUNDS):
        beyond, predicted = fit.excess()
        if side and beyond.max() > 1:  # a skewed trait's tail is no error, so it must stand out in logarithms too
            if in_tail is None:
                in_tail = TrialFit.of(replace(everything, y=outliers.symmetrised(everything.y, side))).excess()[0] <= 1
            beyond[in_tail[used]] = 0
        worst = _undragged(beyond, fit.joint)
        if not len(worst):
            break
        errors += used[worst].tolist()
        expected += predicted[worst].tolist()
        used = np.delete(used, worst)
        fit = TrialFit.of(everything.take(used), fit)
    # With one value a line and no trial around it, an extreme is as likely to be a finding as a slip.
    keep = keep_errors or not is_a_trial(everything)
    found = rows[errors], np.array(expected), keep
    return TraitTrial(first, rows, *found) if keep else TraitTrial(fit, rows[used], *found)


def observations(plots: Plots, trait: str) -> tuple[np.ndarray, Observations]:
    """The rows that have a value, in an order that does not depend on the file's, and their plots."""
    design, y, count = plots.design, plots.traits[trait], len(plots.line.codes)
    covariates = np.zeros((count, 0)) if design.covariates is None else design.covariates
    position = np.full((count, 2), np.nan) if design.position is None else design.position
    every = Observations(y, plots.line.codes, design.environment.codes, design.factors, covariates, position)
    order = np.lexsort((y, *covariates.T, *position.T, *design.factors.values(), every.line, every.environment))
    rows = order[~np.isnan(y[order]) & ~np.isnan(covariates[order]).any(axis=1)]
    return rows, every.take(rows)


def is_a_trial(plots: Observations) -> bool:
    """Whether there is more to the plots than one value a line."""
    has_layout = bool(plots.factors) or plots.covariates.size > 0 or not np.isnan(plots.position).all()
    return bool(has_layout or np.ptp(plots.environment) > 0 or np.bincount(plots.line).max() > 1)


def _undragged(beyond: np.ndarray, model: PlotModel) -> np.ndarray:
    """An error drags the effects of its line and block along, so their other plots are judged only once it is gone."""
    suspects, line = np.flatnonzero(beyond > 1), model.line
    suspects = suspects[np.argsort(-beyond[suspects], kind="stable")]
    rank = pd.Series(suspects).groupby(line[suspects]).cumcount().to_numpy()
    suspects = suspects[rank <= np.bincount(line)[line[suspects]] // 20]  # a check with many plots hardly moves
    for levels in (model.cell, *(np.asarray(term.levels) for term in model.design.values())):
        own, plots = pd.Series(beyond[suspects]).groupby(levels[suspects]), np.bincount(levels + 1)[levels + 1]
        drag = own.transform("max").to_numpy() * 2 / plots[suspects]
        suspects = suspects[(own.cumcount().to_numpy() == 0) | (beyond[suspects] - drag > 1)]
    return suspects
