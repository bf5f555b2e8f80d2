"""From plots to one value a line."""

import numpy as np

from qtlcli.data.line_values import LineValues
from qtlcli.data.notes import NOTES
from qtlcli.data.plots import Plots, present
from qtlcli.mixed.least_squares import least_squares_means
from qtlcli.trials.covariates import covariate_design


def line_values(plots: Plots) -> LineValues:
    """For every line that has plots. Lines without genotypes still help to estimate the environments."""
    factors, values = list(plots.plot_factors.values()), {}
    usable = np.logical_and.reduce([plots.line >= 0, *map(present, factors)])
    for name, own in plots.traits.items():
        values[name], connected = least_squares_means(
            plots.line, len(plots.ids), np.where(usable, own, np.nan), factors
        )
        if not connected and plots.environment in plots.plot_factors:
            NOTES.warning(
                "%s: some environments share no line with the rest, so their effects stay in the values.", name
            )
    return LineValues(plots.ids, values, *covariate_design(plots.line_factors, values, plots.ids))
