"""The figures of `linkage`: the LOD along the genome, and close up at its peaks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from qtlcli.linkage.peaks import LOD_DROP
from qtlcli.linkage.tables import Scan
from qtlcli.report.document import Figure
from qtlcli.report.style import BLUE, GREY, RED, SKY, GenomeAxis, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_MOST_PANELS, _MOST_CLOSE_UPS, _COLUMNS = 8, 6, 2
_TICK_STEPS, _MOST_TICKS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000), 36


def scan_name(scan: Scan, several: bool) -> str:
    """Where `several` populations were scanned, it says which."""
    place = "all populations" if scan.combined else shorten(scan.population)
    return shorten(scan.trait, 36) + (f" in {place}" if several else "")


def genome_figure(scans: Sequence[Scan], alpha: float, several: bool) -> Figure:
    """Of one trait, with the combined scan first."""
    ranked = sorted(scans, key=lambda scan: (not scan.combined, scan.result.values.p_genomewide.min()))[:_MOST_PANELS]
    shown = sorted(ranked, key=lambda scan: (not scan.combined, scan.population))

    def draw(canvas: Canvas) -> None:
        chromosome, position = (
            np.concatenate([getattr(s.map, of) for s in shown]) for of in ("chromosome", "position")
        )
        genome = GenomeAxis(chromosome, position)
        panels = canvas.subplots(len(shown), squeeze=False)[:, 0]
        for axes, scan in zip(panels, shown):
            values, where = scan.result.values, scan.map
            peaks = scan.peaks[values.p_genomewide[scan.peaks] < alpha]
            genome.decorate(axes)
            genome.line(axes, where.chromosome, where.position, values.lod, color=BLUE, lw=0.9, **_dots(where.position))
            axes.plot(genome.x(where.chromosome[peaks], where.position[peaks]), values.lod[peaks], "o", color=RED, ms=4)
            _centimorgans(axes, genome, chromosome, position)
            _lod_axis(axes, scan)
            size = f"{scan.result.families:,} famil{'y' if scan.result.families == 1 else 'ies'}"
            axes.set_title(f"{scan_name(scan, several)}: {scan.statistic}, {size}", loc="left")
        panels[-1].set_xlabel("Position in cM, and chromosome")

    caption = f"{scans[0].trait}: the dashed line is genome-wide p = {alpha:g}, and dots are the peaks above it."
    if len(shown) < len(scans):
        caption += f" These are the {len(shown)} scans with the strongest peaks."
    return Figure(f"scan {scans[0].trait}", caption, (8.0, 0.7 + 1.6 * len(shown)), draw)


def _dots(position: np.ndarray) -> dict[str, Any]:
    return {"marker": ".", "ms": 3} if len(position) <= 40 else {}


def _lod_axis(axes: Axes, scan: Scan) -> None:
    values = scan.result.values
    axes.axhline(values.threshold, color=RED, lw=0.9, linestyle="--")
    axes.set_ylim(0, 1.12 * max(values.threshold, values.lod.max(), 0.5))
    axes.set_ylabel("LOD")


def _centimorgans(axes: Axes, genome: GenomeAxis, chromosome: np.ndarray, position: np.ndarray) -> None:
    """Small ticks within each chromosome, with its name below them."""
    step = next((step for step in _TICK_STEPS if genome.edges[-1] / step <= _MOST_TICKS), _TICK_STEPS[-1])
    places, labels, room, free = [], [], 0.6 * genome.edges[-1] / _MOST_TICKS, -np.inf
    for name, end in zip(genome.names, [*genome.edges[1:-1], np.inf]):
        own = position[chromosome == name]
        # A round number just before the first marker still lies in the chromosome's margin.
        start = own.min() - 0.05 * genome.edges[-1] / len(genome.names)
        ticks = np.arange(np.ceil(max(start, min(own.min(), 0)) / step) * step, own.max() + 1e-9, step)
        for index, tick in enumerate(ticks if len(ticks) else own[:1].round()):
            if free <= (place := genome.offset[name] + tick) and (not index or place + 0.7 * room <= end):
                places.append(place)
                labels.append(f"{tick + 0.0:g}")
                free = place + room
    axes.xaxis.remove_overlapping_locs = False
    axes.set_xticks(places, labels, minor=True, fontsize=6, color=GREY)
    axes.tick_params(axis="x", which="minor", length=2, pad=1)
    axes.tick_params(axis="x", which="major", pad=12)


def close_ups(scans: Sequence[Scan], peaks: pd.DataFrame, several: bool) -> Figure:
    """The chromosomes of the first `peaks`, which are rows of peaks.csv."""
    scan_of = {(scan.population, scan.trait): scan for scan in scans}
    shown = list(peaks.drop_duplicates("chromosome").head(_MOST_CLOSE_UPS).itertuples())
    columns = min(len(shown), _COLUMNS)
    rows = -(-len(shown) // columns)

    def draw(canvas: Canvas) -> None:
        for index, peak in enumerate(shown):
            axes, scan = canvas.add_subplot(rows, columns, index + 1), scan_of[peak.population, peak.trait]
            own = scan.map.chromosome == peak.chromosome
            position = scan.map.position[own]
            axes.axvspan(peak.position_low, peak.position_high, color=SKY, alpha=0.25, lw=0)
            axes.plot(position, scan.result.values.lod[own], color=BLUE, lw=1.2, **_dots(position))
            _lod_axis(axes, scan)
            axes.set_title(
                f"Chromosome {shorten(peak.chromosome, 12)}: {shorten(scan_name(scan, several), 36)}", loc="left"
            )
            axes.set_xlabel("cM")
            beside = axes.twinx()
            beside.plot(position, scan.result.information[own], color=GREY, lw=0.7)
            beside.set_ylim(0, 1.02)
            beside.set_ylabel("Information", color=GREY)
            beside.tick_params(colors=GREY)

    caption = (
        f"The LOD (blue), its {LOD_DROP}-LOD interval (shaded) and the genome-wide threshold (dashed). Information "
        "(grey) is 1 where the markers show inheritance fully: where it is low, more markers would help."
    )
    return Figure("peaks", caption, (8.0, 0.2 + 2.3 * rows), draw)
