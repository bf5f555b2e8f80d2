"""The report of `linkage`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from qtlcli.data.genetic_map import natural_key
from qtlcli.errors import counted, listing
from qtlcli.linkage.tables import NamedLoci, Scan, table3
from qtlcli.report.document import Chapter, Figure, Report, ReportTable
from qtlcli.report.style import BLUE, GREY, RED, GenomeAxis, shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_MOST_LINES, _MOST_FIGURES, _MOST_PANELS, _MOST_PEAKS = 8, 8, 8, 100
_SUGGESTIVE = 0.63  # the genome-wide p of a height that chance reaches once a scan, on average
_HEADERS = {"position": "cM", "z": "Z", "lod": "LOD", "p_genomewide": "genome-wide p"}


def linkage_report(
    scans: Sequence[Scan], loci: NamedLoci, *, pair_weights: str, permutations: int, alpha: float
) -> Report:
    peaks = table3(scans, {}).drop(columns="locus")
    strongest = peaks.sort_values(["p_genomewide", "p", "z"], ascending=[True, True, False])
    traits = list(dict.fromkeys(scan.trait for scan in scans))
    drawn = list(dict.fromkeys([*strongest.trait, *traits]))[:_MOST_FIGURES]
    figures: list[str | ReportTable | Figure] = [
        _genome_figure([scan for scan in scans if scan.trait == trait], alpha) for trait in traits if trait in drawn
    ]
    if len(traits) > _MOST_FIGURES:
        figures.append(
            f"These are the {_MOST_FIGURES} traits with the strongest peaks. scan.csv has all {len(traits)}."
        )
    method = (
        f"Z and LOD are from EM Haseman-Elston regression with {pair_weights} weights on the pairs. Pairs from "
        f"one sibship are not independent, so judge by p, which comes from {permutations:,} permutations that "
        "keep sibships whole. A sib-pair peak can lie tens of cM from its locus."
    )
    listed = strongest[strongest.p_genomewide < max(_SUGGESTIVE, alpha)].head(_MOST_PEAKS).sort_index()
    peak_table = ReportTable(
        "Peaks" if loci else "Table 3. Peaks",
        listed.rename(columns=_HEADERS),
        f"Peaks higher than chance would give once a scan, up to {_MOST_PEAKS}."
        + ("" if loci else " table3.csv has every peak with a pointwise p below 0.025."),
    )
    parts: list[str | ReportTable | Figure] = [_at_loci(scans, loci)] if loci else []
    parts.append(peak_table if len(listed) else "No peak is higher than chance would give once a scan.")
    chapters = [Chapter("Genome scans", figures), Chapter("Loci", [method, *parts])]
    return Report("Sib-pair linkage", _summary(scans, strongest, alpha), chapters)


def _summary(scans: Sequence[Scan], strongest: pd.DataFrame, alpha: float) -> list[str]:
    traits, populations = {scan.trait for scan in scans}, {scan.population for scan in scans}
    scope = f"{counted(len(traits), 'trait')} in {counted(len(populations), 'population')}"
    scope += f" ({counted(scans[0].pairs, 'sib pair')})" if len(scans) == 1 else ""
    significant = strongest[strongest.p_genomewide < alpha]
    if significant.empty:
        lines = [f"No locus is linked at genome-wide p < {alpha:g}, in a scan of {scope}."]
        return lines + [f"The strongest hint is on chromosome {_peak(row)}." for _, row in strongest.head(1).iterrows()]
    linked = sorted(set(significant.chromosome), key=natural_key)
    lines = [f"A scan of {scope} finds linkage at genome-wide p < {alpha:g} on {counted(len(linked), 'chromosome')}."]
    shown = set(significant.chromosome.drop_duplicates().head(_MOST_LINES))
    for name in filter(shown.__contains__, linked):
        own = significant[significant.chromosome == name]
        others = [
            f"{row.position:.0f} cM in {row.population}" for row in own.drop_duplicates("population").itertuples()
        ]
        also = f" Also at {listing(others[1:])}." if others[1:] else ""
        agreeing = f" Significant for {own.trait.nunique()} of the {len(traits)} traits." if len(traits) > 1 else ""
        borderline = " That is borderline." if own.iloc[0].p_genomewide > alpha / 2 else ""
        lines.append(f"Chromosome {_peak(own.iloc[0])}.{borderline}{agreeing}{also}")
    if len(shown) < len(linked):
        lines.append(f"The other {len(linked) - len(shown)} are in the tables.")
    if len(scans) > 1:
        expected = alpha * len(scans)
        lines.append(
            f"Each p is for one scan. By chance alone, {expected:.1f} of these {len(scans)} would show linkage."
        )
    return lines


def _peak(row: pd.Series) -> str:
    return (
        f"{row.chromosome} at {row.position:.1f} cM ({row.marker}), for {row.trait} in "
        f"population {row.population}: genome-wide p {row.p_genomewide:.3f}"
    )


def _at_loci(scans: Sequence[Scan], loci: NamedLoci) -> ReportTable:
    """The study's layout: a column a locus."""
    rows = []
    for (population, trait), own in table3(scans, loci).groupby(["population", "trait"], sort=False):
        at = own.set_index("locus").reindex(list(loci))
        for index, (column, form) in enumerate({"marker": "", "position": ".2f", "z": ".2f", "p": ".2g"}.items()):
            cells = ["" if pd.isna(cell) else format(cell, form) for cell in at[column]]
            rows.append([*(("", "") if index else (population, trait)), _HEADERS.get(column, column), *cells])
    caption = "At the scanned marker nearest to each locus. This p is pointwise, which suits a locus named in advance."
    return ReportTable(
        "Table 3. The named loci", pd.DataFrame(rows, columns=["population", "trait", "", *loci]), caption
    )


def _genome_figure(scans: Sequence[Scan], alpha: float) -> Figure:
    best = sorted(range(len(scans)), key=lambda index: scans[index].values.p_genomewide.min())[:_MOST_PANELS]
    shown = [scans[index] for index in sorted(best)]

    def draw(canvas: "Canvas") -> None:
        genome = GenomeAxis(
            [name for scan in shown for name in scan.map.chromosome], [at for scan in shown for at in scan.map.position]
        )
        panels = canvas.subplots(len(shown), sharey=True, squeeze=False)[:, 0]
        for axes, scan in zip(panels, shown):
            score, peaks = scan.values.score, scan.peaks
            peaks = peaks[scan.values.p_genomewide[peaks] < alpha]
            genome.decorate(axes)
            axes.axhline(0, color=GREY, lw=0.5)
            axes.axhline(float(scan.values.threshold), color=RED, lw=0.9, linestyle="--")
            genome.line(axes, list(scan.map.chromosome), list(scan.map.position), list(score), color=BLUE, lw=0.9)
            x = genome.x(list(scan.map.chromosome[peaks]), list(scan.map.position[peaks]))
            axes.plot(x, score[peaks], "o", color=RED, ms=4)
            axes.set_title(f"{shorten(scan.trait, 36)} in {shorten(scan.population)}, {scan.pairs:,} pairs", loc="left")
            axes.set_ylabel("Calibrated Z")
        panels[-1].set_xlabel("Chromosome")

    caption = (
        f"{scans[0].trait}: the evidence for linkage, in standard deviations of its permutations. "
        f"The dashed line is genome-wide p = {alpha:g}, and dots are the peaks above it."
    )
    if len(shown) < len(scans):
        caption += f" These are the {len(shown)} populations with the strongest peaks."
    return Figure(f"scan {scans[0].trait}", caption, (8.0, 0.6 + 1.5 * len(shown)), draw)
