"""What a trial's fit says of its lines and its environments."""

from dataclasses import dataclass

import numpy as np

from qtlcli.mixed.fixed import meaningful_decimals
from qtlcli.trials.model import FAMILY, INTERACTION, LINE, PlotModel
from qtlcli.trials.patterns import commonest_share, means


@dataclass(frozen=True)
class LineEstimates:
    """Every array has one entry a line of the model. Without replication, those that need it are NaN."""

    value: np.ndarray  # adjusted, but not shrunk: at the average environment
    se: np.ndarray
    blup: np.ndarray  # on the same scale
    reliability: np.ndarray
    genetic_variance: float
    heritability: float  # of the lines' values, as Cullis, Smith and Coombes (2006) define it
    family_blup: np.ndarray | None = None  # shrunk towards the family's mean, where families have sets of their own
    family_shift: np.ndarray | None = None  # what `value` has won back from those sets' effects


def cell_means(model: PlotModel) -> tuple[np.ndarray, np.ndarray]:
    """Each line's adjusted mean in each environment, and its error variance."""
    plots = np.bincount(model.cell)
    return means(model.adjusted, model.cell), means(model.residual_variance, model.cell) / plots


def _cell_errors(model: PlotModel) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's variance about its line's effect: that by which it is weighted, and its actual one."""
    fit, actual = model.fit, cell_means(model)[1]
    error = means(fit.residual.working[model.stratum], model.cell) / np.bincount(model.cell)
    if interaction := fit.terms.get(INTERACTION):
        has_effect = means(np.asarray(model.terms[INTERACTION].levels) >= 0, model.cell) > 0
        error = error + has_effect * interaction.working[model.cell_environment]
        actual = actual + has_effect * interaction.variance[model.cell_environment]
    return error, actual


def adjusted_means(model: PlotModel) -> tuple[np.ndarray, float]:
    """Each line's, at the average environment; and that environment's level."""
    cells, error = cell_means(model)[0], _cell_errors(model)[0]
    rest = model.adjusted - model.effects(LINE, FAMILY, INTERACTION) - model.fit.residual.effects
    level = means(rest, model.environment)
    total = np.bincount(model.cell_line, (cells - (level - level.mean())[model.cell_environment]) / error)
    value = total / np.bincount(model.cell_line, 1 / error)
    return value.round(meaningful_decimals(value)) + 0.0, float(level.mean())


def line_estimates(model: PlotModel) -> LineEstimates:
    """From a joint model."""
    fit, (value, mean), (error, actual) = model.fit, adjusted_means(model), _cell_errors(model)
    precision = np.bincount(model.cell_line, 1 / error)
    varies = commonest_share(model.plots.y, model.environment).min() < 1
    if LINE not in fit.terms or len(model.line) - len(model.lines) - len(model.environments) < 2 or not varies:
        unknown = np.full(len(value), np.nan)
        return LineEstimates(value, unknown, unknown, unknown, np.nan, np.nan)
    lines = fit.terms[LINE]
    genetic = float(lines.variance[0])
    # Given all other effects, a line's would be its value shrunk by this much. What its error variance has beyond
    # that comes from theirs.
    shrinkage = genetic * precision / (1 + genetic * precision)
    others = (lines.error_variances - shrinkage / precision) / shrinkage**2
    others += 2 * lines.covariances / shrinkage + fit.contrast_variance
    se = np.sqrt(
        np.bincount(model.cell_line, actual / error**2) / precision**2 + np.where(shrinkage > 1e-4, others, 0).clip(0)
    )
    heritability = min(float(lines.dimension[0]) / max(len(value) - 1, 1), 1.0)
    reliability = (1 - lines.error_variances / genetic).clip(0, 1)
    return LineEstimates(value, se, mean + lines.effects, reliability, genetic, heritability)
