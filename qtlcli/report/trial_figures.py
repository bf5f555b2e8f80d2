"""Field maps, and correlations between environments."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from qtlcli.report.style import GREY, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_COLOURS = "RdBu_r"


def field_maps(plots: pd.DataFrame, environments: list[str], canvas: Canvas) -> None:
    """The panels are placed by hand and have no ticks, because laying those out takes seconds."""
    from matplotlib import colormaps

    canvas.set_layout_engine("none")
    across, colours = min(len(environments), 2), colormaps[_COLOURS].with_extremes(bad="#d0d4da")
    down, margin = -(-len(environments) // across), 0.25 / canvas.get_figheight()
    for index, name in enumerate(environments):
        own = plots[plots["environment"] == name]
        own = own.assign(value=own["value"] - own["value"].mean())
        reach, (row, column) = own["value"].abs().quantile(0.98) or 1, divmod(index, across)
        for side, kind in enumerate(("value", "trend")):
            left, bottom = (column + 0.04 + 0.47 * side) / across, 1 - (row + 1) / down + margin
            axes = canvas.add_axes((left, bottom, 0.45 / across, 1 / down - 2 * margin))
            axes.set_axis_off()
            grid = own.pivot_table(kind, "row", "column")
            axes.imshow(grid, colours, vmin=-reach, vmax=reach, aspect="auto", interpolation="none", origin="lower")
            label = f"{shorten(name, 20)}: " * (name != "1" or len(environments) > 1) + f"values, \u00b1{reach:.3g}"
            canvas.text(left, 1 - row / down - 0.8 * margin, "trend" if side else label, fontsize=8.5)
            spans = (
                f"columns {grid.columns[0]:g} to {grid.columns[-1]:g} across",
                f"rows {grid.index[0]:g} to {grid.index[-1]:g} upwards",
            )
            canvas.text(left, bottom - 0.5 * margin, "" if side else ", ".join(spans), fontsize=7, color=GREY)


def correlations(matrix: pd.DataFrame, canvas: Canvas) -> None:
    axes, names = canvas.subplots(), [shorten(name, 16) for name in matrix.columns]
    lower = np.where(np.tri(len(matrix), k=-1), matrix, np.nan)[1:, :-1]
    mesh = axes.pcolormesh(lower, cmap=_COLOURS, vmin=-1, vmax=1, edgecolors="white", linewidth=0.5)
    for (row, column), value in np.ndenumerate(lower):
        if not np.isnan(value):
            text, colour = f"{round(value, 1) + 0.0:.1f}", "white" if abs(value) > 0.6 else "black"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center_baseline", fontsize=7, color=colour)
    ticks = np.arange(len(lower)) + 0.5
    axes.set_xticks(ticks, names[:-1], rotation=90, fontsize=8)
    axes.set_yticks(ticks, names[1:], fontsize=8)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    canvas.colorbar(mesh, shrink=0.6, ticks=[-1, 0, 1])
