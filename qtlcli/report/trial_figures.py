"""Field maps, and correlations between environments."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from qtlcli.report.style import shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_COLOURS = "RdBu_r"


def field_maps(plots: pd.DataFrame, environments: list[str], canvas: "Canvas") -> None:
    across = min(len(environments), 2)
    panels = canvas.subplots(-(-len(environments) // across), 2 * across, squeeze=False).reshape(-1, 2)
    for name, pair in zip(environments, panels):
        own = plots[plots["environment"] == name]
        own = own.assign(value=own["value"] - own["value"].mean())
        reach = own["value"].abs().quantile(0.98) or 1
        for kind, axes in zip(("value", "trend"), pair):
            grid = own.pivot_table(kind, "row", "column")
            colours = {"cmap": _COLOURS, "vmin": -reach, "vmax": reach}
            mesh = axes.pcolormesh(_edges(grid.columns), _edges(grid.index), grid, rasterized=True, **colours)
            title = f"{shorten(name, 20)}: {kind}" if name != "1" or environments[1:] else kind
            axes.set_title(title, loc="left", fontsize=8.5)
            axes.locator_params(integer=True, nbins=4)
            axes.tick_params(labelsize=7, length=2, labelleft=kind == "value")
            axes.set_facecolor("#d0d4da")
        canvas.colorbar(mesh, ax=pair[1], aspect=14, pad=0.03).ax.tick_params(labelsize=7)
    for axes in panels[len(environments) :].ravel():
        axes.set_axis_off()
    canvas.supxlabel("column", fontsize=9)
    canvas.supylabel("row", fontsize=9)


def _edges(centres: pd.Index) -> np.ndarray:
    at = centres.to_numpy(float)
    return np.concatenate([[at[0] - 0.5], (at[1:] + at[:-1]) / 2, [at[-1] + 0.5]])


def correlations(matrix: pd.DataFrame, canvas: "Canvas") -> None:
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
