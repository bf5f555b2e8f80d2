"""Genome scans, loci on the chromosomes, and traits by genotype."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from qtlcli.data.genotypes import FULL
from qtlcli.markers.grid import Grid
from qtlcli.qtl.tables import FoundLoci
from qtlcli.report.style import BLUE, GREY, INK, RED, SKY, GenomeAxis, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

MOST_PANELS, PANELS_ACROSS = 10, 5
_MOST_TRAIT_LABELS = 45
_LIKELY = 0.6
_STATISTICS = {"nd": "SU", "fcbf": "SU", "cim": "LOD", "mr": "LOD", "sml": "contribution", "bayes": "probability"}


def shown_unit(found: FoundLoci) -> tuple[str, float]:
    """The unit in which positions are shown, and its size in the map's."""
    unit = found.grid.places.unit
    return ("Mb", 1e6) if unit == "bp" else (unit, 1.0)


def other_methods(found: FoundLoci) -> list[str]:
    """Besides the scan, the methods with a curve of their own: `nd` is a prefix of `fcbf`."""
    methods = found.search.methods
    return [method for method in methods if method != "scan" and (method != "nd" or "fcbf" not in methods)]


class _Genome:
    """The grid on one axis. Markers with no place follow the chromosomes, in file order."""

    def __init__(self, grid: Grid) -> None:
        places, unplaced = grid.places, ~grid.places.placed
        self.grid, self.position = grid, places.position.copy()
        self.chromosome = np.where(unplaced, "unplaced", places.chromosome)
        width = np.ptp(places.position[~unplaced]) / 2 if places.unit else 1.0
        self.position[unplaced] = np.linspace(0, width, unplaced.sum())
        self.axis = GenomeAxis(self.chromosome, self.position)
        self.x = self.axis.x(self.chromosome, self.position)

    def draw(self, axes: Axes, places: np.ndarray, y: np.ndarray, *, joined: bool, **style: object) -> None:
        """A curve along the chromosomes if `joined`, and otherwise points."""
        line = self.grid.places.placed[places] & joined
        self.axis.line(axes, self.chromosome[places[line]], self.position[places[line]], y[line], color=BLUE, **style)
        x, y = self.x[places[~line]], y[~line]
        odd = np.searchsorted(self.axis.edges, x) % 2 == 1
        for side, colour in ((odd, BLUE), (~odd, SKY)):
            axes.plot(x[side], y[side], ".", color=colour, markersize=3, markeredgewidth=0, rasterized=len(x) > 1000)

    def finish(self, axes: Axes, top: float, x: np.ndarray, filled: np.ndarray, labels: bool = True) -> None:
        """Mark the loci at `x` above a plot that reaches `top`, and name the chromosomes."""
        faces = np.where(filled, RED, "white")
        axes.scatter(x, np.full(len(x), 1.1 * top), 20, marker="v", facecolors=faces, edgecolors=RED, linewidths=0.7)
        axes.set_ylim(top=1.18 * top)
        self.axis.decorate(axes, labels=labels and bool(self.grid.places.unit))
        if labels:
            axes.set_xlabel("chromosome" if self.grid.places.unit else "markers, in file order")

    def locate(self, loci: pd.DataFrame) -> np.ndarray:
        """The x of each row of a table of loci."""
        unplaced = {
            self.grid.places.markers[place]: self.x[place] for place in np.flatnonzero(~self.grid.places.placed)
        }
        rows = zip(loci["marker"], loci["chromosome"], loci["position"])
        return np.array([self.axis.offset[name] + at if name else unplaced[marker] for marker, name, at in rows])


def _scan(found: FoundLoci, trait: str, axes: Axes, y: np.ndarray, threshold: np.ndarray, label: str) -> None:
    genome, places, top = _Genome(found.grid), found.results[trait].places, max(y.max(), threshold.max())
    genome.draw(axes, np.arange(len(y)), y, joined=bool(found.grid.cross), linewidth=1)
    for place, profile in zip(places, found.results[trait].profiles if len(places) > 1 else ()):
        if found.grid.places.placed[place]:
            axes.plot(genome.x[found.grid.chromosome_of(place)], profile, color=RED, linewidth=0.7)
            top = max(top, profile.max())
    if np.ptp(threshold) > 0.01:
        genome.axis.line(axes, genome.chromosome, genome.position, threshold, color=GREY, linestyle="--", linewidth=0.8)
    else:
        axes.axhline(threshold[0], color=GREY, linestyle="--", linewidth=0.8)
    axes.set(ylim=(0, None), ylabel=label)
    axes.set_title(shorten(trait, 80), loc="left")
    genome.finish(axes, top, genome.x[places], np.ones(len(places), bool))


def lod_curve(found: FoundLoci, trait: str, canvas: Canvas) -> None:
    own = found.results[trait].association
    _scan(found, trait, canvas.subplots(), own.lod, own.threshold, "LOD")


def manhattan(found: FoundLoci, trait: str, canvas: Canvas) -> None:
    """With a QQ plot beside it."""
    own, label = found.results[trait].association, "\u2212log\u2081\u2080 p"
    genome, qq = canvas.subplots(1, 2, width_ratios=[4, 1])
    _scan(found, trait, genome, -np.log10(own.p), -np.log10([own.p_threshold]), label)
    observed = -np.log10(np.sort(own.p[~np.isnan(own.effect)]))
    rank = np.unique(np.geomspace(1, max(len(observed), 1), 600).astype(int))[: len(observed)]
    expected = -np.log10((rank - 0.5) / max(len(observed), 1))
    qq.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    qq.plot(expected, observed[rank - 1], ".", color=BLUE, markersize=3, markeredgewidth=0)
    qq.set(xlabel=f"expected {label}", xlim=(0, None), ylim=genome.get_ylim())


def method_scans(found: FoundLoci, trait: str, canvas: Canvas) -> None:
    genome, methods = _Genome(found.grid), other_methods(found)
    panels, loci = (
        canvas.subplots(len(methods), squeeze=False)[:, 0],
        found.by_method[found.by_method["trait"] == trait],
    )
    for method, axes in zip(methods, panels):
        own, listed = found.results[trait].methods[method], loci[loci["method"] == method]
        joined = found.grid.places.unit == "cM" and (len(own.places) < 3000 or method == "cim")
        genome.draw(axes, own.places, own.statistic, joined=joined, linewidth=0.9)
        if not np.isnan(least := own.threshold[0]):
            axes.axhline(least, color=GREY, linestyle="--", linewidth=0.8)
        top = 1.0 if method == "bayes" else max(own.statistic.max(), np.nan_to_num(least), 1e-3)
        axes.set(ylim=(min(0, own.statistic.min()), None), ylabel=f"{method}\n{_STATISTICS[method]}")
        axes.locator_params(axis="y", nbins=3)
        significant = listed["p_genomewide"].to_numpy() < found.search.alpha
        genome.finish(axes, top, genome.locate(listed), significant, labels=axes is panels[-1])
    canvas.align_ylabels()
    panels[0].set_title(shorten(trait, 80), loc="left")


def chromosome_map(found: FoundLoci, traits: list[str], canvas: Canvas) -> None:
    genome, loci, axes = _Genome(found.grid), found.loci, canvas.subplots()
    x, row = genome.locate(loci), pd.Index(traits).get_indexer(loci["trait"])
    low, high = (x + (loci[end] - loci["position"]).fillna(0) for end in ("position_low", "position_high"))
    every = -(-len(traits) // _MOST_TRAIT_LABELS)
    axes.hlines(row, low, high, color=BLUE, linewidth=2.5 / every**0.5, alpha=0.4)
    axes.scatter(x, row, 24 / every, color=BLUE, linewidths=0, zorder=3)
    axes.set_yticks(range(0, len(traits), every), [shorten(trait, 36) for trait in traits[::every]])
    axes.set(ylim=(len(traits) - 0.4, -0.6), xlabel="chromosome")
    genome.axis.decorate(axes)


def _genotype_name(alleles: list[str], copies: int, ploidy: int) -> str:
    if ploidy > 2:
        return str(copies)
    if all(name.lstrip("-").isdigit() for name in alleles):  # a file of numbers has codes for genotypes, not alleles
        return "het" if copies == 1 else alleles[copies // 2]
    pair = sorted(shorten(name or "?", 6) for name in [alleles[0]] * (2 - copies) + [alleles[1]] * copies)
    return ("" if len("".join(pair)) == 2 else "/").join(pair)


def _is_known(grid: Grid, place: int) -> np.ndarray:
    """The lines whose likeliest genotype is likely. In a cross, all the untyped would get the commonest one."""
    segment = grid.segment_of(place)
    dosage, *rest = segment.terms[:, place - segment.span.start] / FULL
    if not grid.cross or segment.null.size:
        return np.ones(len(dosage), bool)
    if segment.dominance:
        return np.max([1 - dosage - rest[0] / 2, rest[0], dosage - rest[0] / 2], axis=0) >= _LIKELY
    share = (dosage - dosage.min()) / (np.ptp(dosage) or 1)
    return np.maximum(share, 1 - share) >= _LIKELY


def by_genotype(found: FoundLoci, trait: str, names: list[str], canvas: Canvas) -> None:
    """One panel for each of the trait's first loci, which have these `names`."""
    grid, measured, ploidy = found.grid, found.values.measured(trait), found.grid.genotypes.ploidy
    values = found.values.traits[trait][measured]
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
    layout = canvas.add_gridspec(-(-len(names) // PANELS_ACROSS), PANELS_ACROSS)
    for index, (place, name) in enumerate(zip(found.results[trait].places, names)):
        axes, alleles = canvas.add_subplot(layout[divmod(index, PANELS_ACROSS)]), grid.alleles(place)
        copies = np.where(_is_known(grid, place), grid.likeliest(place), -1)[measured]
        classes = np.unique(copies[copies >= 0])[:: -1 if ploidy == 2 and alleles[0] > alleles[1] else 1]
        for x, own in enumerate(copies == kind for kind in classes):
            style = {"markersize": 3.5, "markeredgewidth": 0, "alpha": 0.6, "rasterized": len(values) > 1000}
            axes.plot(x + jitter[own], values[own], ".", color=SKY, **style)  # type: ignore[arg-type]
            mean, error = values[own].mean(), 2 * values[own].std() / np.sqrt(max(own.sum() - 1, 1))
            axes.plot([x - 0.3, x + 0.3, np.nan, x, x], [mean, mean, np.nan, mean - error, mean + error], color=INK)
        labels = [f"{_genotype_name(alleles, kind, ploidy)}\n({np.count_nonzero(copies == kind)})" for kind in classes]
        axes.set_xticks(range(len(classes)), labels, fontsize=8)
        axes.update_datalim([(0, values.min()), (0, values.max())])  # all panels have the first one's scale
        axes.set(xlim=(-0.6, len(classes) - 0.4), title=shorten(name, 22))
        axes.locator_params(axis="y", nbins=4)
        if index % PANELS_ACROSS:
            axes.set_yticks([])
        else:
            axes.set_ylabel(shorten(trait, 22))
