"""Several readings of one plot share its soil, so together they are one observation."""

from dataclasses import replace

import numpy as np

from qtlcli.data.notes import NOTES
from qtlcli.data.plots import Plots, PlotTable, combined
from qtlcli.errors import counted
from qtlcli.trials.patterns import deviations, is_nested, levels, means


def one_row_a_plot(plots: Plots, table: PlotTable) -> Plots:
    """Where most plots have several rows, each one's mean stands in its first row, and the others are missing.

    A factor that varies within the plots, such as the day of reading, is taken out first.
    """
    design, plot = plots.design, _plot_codes(plots, table)
    if plot is None or (np.bincount(plot)[plot] > 1).mean() <= 0.5:
        return plots
    within = {name: codes for name, codes in design.factors.items() if not is_nested(plot, codes + 1)}
    traits = {}
    for name, values in plots.traits.items():
        rows, traits[name] = np.flatnonzero(~np.isnan(values)), np.full(len(values), np.nan)
        y, (_, first, own) = values[rows], np.unique(plot[rows], return_index=True, return_inverse=True)
        for codes in (combined(design.environment.codes, codes + 1)[rows] for codes in within.values()):
            y = y - means(deviations(y, own), codes)[codes]
        traits[name][rows[first]] = means(y, own)
    NOTES.info(
        "Averaged, as readings of the same plot: %s in %s.", counted(len(plot), "row"), counted(levels(plot), "plot")
    )
    factors = {
        name: codes for name, codes in design.factors.items() if name not in within and not is_nested(codes, plot)
    }
    return replace(plots, traits=traits, design=replace(design, factors=factors))


def _plot_codes(plots: Plots, table: PlotTable) -> np.ndarray | None:
    """Each row's plot, if a column names the plots or the field's rows and columns place them."""
    design = plots.design
    named = [own.factor().codes for own in table.columns.values() if own.hint == "plot"]
    if design.position is not None:
        named += [np.where(np.isnan(own), -1, np.unique(own, return_inverse=True)[1]) for own in design.position.T]
    if not named:
        return None
    # Plots may be numbered afresh in each replicate.
    about = [codes + 1 for name, codes in design.factors.items() if table.columns[name].hint == "design"]
    if design.covariates is not None:
        about += [np.unique(own, return_inverse=True)[1] for own in design.covariates.T]
    plot = combined(plots.line.codes, design.environment.codes, *named, *about)
    return combined(np.where(plot < 0, plot.max() + 1 + np.arange(len(plot)), plot))
