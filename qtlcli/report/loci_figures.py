"""Genome scans, and loci on the chromosomes."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from qtlcli.qtl.tables import FoundLoci
from qtlcli.report.style import BLUE, GREY, RED, GenomeAxis, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_STATISTICS = {"nd": "SU", "fcbf": "SU", "cim": "LOD", "mr": "LOD", "sml": "contribution", "bayes": "probability"}


def scanned(found: FoundLoci) -> list[str]:
    """The methods with a scan of their own: `nd` is a prefix of `fcbf`."""
    return [method for method in found.methods if method != "nd" or "fcbf" not in found.methods]


def _located(rows: pd.DataFrame, scan: pd.DataFrame, unit: str) -> pd.DataFrame:
    """The rows that can be drawn. With no map, markers lie in file order."""
    if unit:
        return rows[rows["chromosome"] != ""]
    order = {marker: index for index, marker in enumerate(scan["marker"].unique(), 1)}
    return rows.assign(chromosome="markers, in file order", position=rows["marker"].map(order))


def scans(found: FoundLoci, trait: str, canvas: "Canvas") -> None:
    whole, loci = (table[table["trait"] == trait] for table in (found.scan, found.loci))
    scan, loci = _located(whole, whole, found.unit), _located(loci, whole, found.unit)
    axis, methods = GenomeAxis(scan["chromosome"], scan["position"]), scanned(found)
    panels = canvas.subplots(len(methods), squeeze=False)[:, 0]
    for method, axes in zip(methods, panels):
        rows, listed = scan[scan["method"] == method], loci[loci["method"] == method]
        if found.unit == "cM" and (len(rows) < 3000 or method == "cim"):
            axis.line(axes, rows["chromosome"], rows["position"], rows["statistic"], color=BLUE, linewidth=0.9)
        else:
            x = axis.x(rows["chromosome"], rows["position"])
            axes.plot(x, rows["statistic"], ".", color=BLUE, markersize=2, rasterized=len(rows) > 1000)
        least = rows["threshold"].max()
        if not np.isnan(least):
            axes.axhline(least, color=GREY, linestyle="--", linewidth=0.8)
        top = 1.0 if method == "bayes" else max(rows["statistic"].max(), np.nan_to_num(least), 1e-3)
        faces = [RED if p < found.alpha else "white" for p in listed["p_genomewide"]]
        x = axis.x(listed["chromosome"], listed["position"])
        axes.scatter(x, np.full(len(x), 1.14 * top), 18, marker="v", facecolors=faces, edgecolors=RED, linewidths=0.7)
        axes.set(ylim=(min(0, rows["statistic"].min()), 1.25 * top), ylabel=f"{method}\n{_STATISTICS.get(method, '')}")
        axes.locator_params(axis="y", nbins=3)
        axis.decorate(axes, labels=axes is panels[-1] and bool(found.unit))
    canvas.align_ylabels()
    panels[0].set_title(shorten(trait, 80), loc="left")
    panels[-1].set_xlabel("chromosome" if found.unit else "markers, in file order")


def chromosome_map(found: FoundLoci, loci: pd.DataFrame, traits: list[str], canvas: "Canvas") -> None:
    scan = _located(found.scan[found.scan["trait"].isin(traits)], found.scan, found.unit)
    loci = loci[loci["trait"].isin(traits)]
    loci, axis, axes = (
        _located(loci, scan, found.unit),
        GenomeAxis(scan["chromosome"], scan["position"]),
        canvas.subplots(),
    )
    row = [traits.index(trait) for trait in loci["trait"]]
    x, low, high = (axis.x(loci["chromosome"], loci[name]) for name in ("position", "position_low", "position_high"))
    axes.hlines(row, np.fmin(low, x), np.fmax(high, x), color=BLUE, linewidth=2.5, alpha=0.4)
    axes.scatter(x, row, 24, color=BLUE, zorder=3)
    axes.set_yticks(range(len(traits)), [shorten(trait) for trait in traits])
    axes.set(ylim=(len(traits) - 0.4, -0.6), xlabel="chromosome")
    axis.decorate(axes)
