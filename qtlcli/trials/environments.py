"""Each line's value in each environment."""

import numpy as np

from qtlcli.data.plots import Plots
from qtlcli.trials.analysis import TrialFit
from qtlcli.trials.estimates import LineEstimates, cell_means
from qtlcli.trials.model import PlotModel

ALL = "all"
_RENAMED = {"": "1", ALL: "all (environment)"}


def environment_names(plots: Plots) -> np.ndarray:
    return np.array([_RENAMED.get(name, name) for name in plots.design.environment.levels], dtype=object)


def own_models(fit: TrialFit) -> list[PlotModel]:
    """Models in which each environment stands alone: those with a trend, and one for the other replicated ones."""
    joint = fit.joint
    if len(joint.environments) == 1:
        return []
    rows = np.flatnonzero(joint.is_replicated[joint.environment] & ~np.isin(fit.plots.environment, list(fit.fields)))
    return [*fit.fields.values(), *([PlotModel(fit.plots.take(rows), joint=False)] if len(rows) else [])]


def cell_values(joint: PlotModel, own: list[PlotModel], lines: LineEstimates) -> tuple[np.ndarray, np.ndarray]:
    """Each line's value in each environment, and its error variance: by a replicated environment's own model."""

    def keys(model: PlotModel) -> np.ndarray:
        return model.environments[model.cell_environment] * (joint.lines[-1] + 1) + model.lines[model.cell_line]

    values, error = cell_means(joint)
    for model in own:
        known = model.is_replicated[model.cell_environment]
        at = np.searchsorted(keys(joint), keys(model)[known])
        values[at], error[at] = (column[known] for column in cell_means(model))
    return values if lines.family_shift is None else values + lines.family_shift[joint.cell_line], error
