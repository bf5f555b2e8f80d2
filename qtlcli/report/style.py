"""What all figures share: colours, and the genome as one axis."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from qtlcli.data.genetic_map import natural_key

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, RED, SKY = "#0072B2", "#D55E00", "#56B4E9"
SERIES = (BLUE, RED, "#009E73", "#CC79A7", "#E69F00", SKY, "#000000")
INK, GREY, PALE = "#1f2933", "#7b8794", "#f0f2f5"
_LABEL_ROWS = 4


def shorten(text: str, most: int = 28) -> str:
    """A name that fits in a figure."""
    return text if len(text) <= most else f"{text[: most // 2]}\u2026{text[-(most // 2 - 1) :]}"


class GenomeAxis:
    """Lays chromosomes end to end."""

    def __init__(self, chromosome: ArrayLike, position: ArrayLike) -> None:
        names, at = np.asarray(chromosome, dtype=str), np.asarray(position, dtype=float)
        self.names = sorted(set(names.tolist()), key=natural_key)
        low = np.array([at[names == name].min() for name in self.names])
        length = np.array([at[names == name].max() for name in self.names]) - low
        gap = 0.1 * length.mean() or 1.0
        self.edges = np.concatenate([[0], np.cumsum(length + gap)])
        self.offset = dict(zip(self.names, self.edges[:-1] + gap / 2 - low))

    def x(self, chromosome: ArrayLike, position: ArrayLike) -> np.ndarray:
        names, index = np.unique(np.asarray(chromosome, dtype=str), return_inverse=True)
        return np.array([self.offset[name] for name in names])[index] + np.asarray(position, dtype=float)

    def line(self, axes: Axes, chromosome: ArrayLike, position: ArrayLike, y: ArrayLike, **style: object) -> None:
        """One curve, broken between chromosomes."""
        x = self.x(chromosome, position)
        order = np.argsort(x, kind="stable")
        breaks = np.flatnonzero(np.diff(np.searchsorted(self.edges, x[order]))) + 1
        xs, ys = (np.insert(np.asarray(v, dtype=float)[order], breaks, np.nan) for v in (x, y))
        axes.plot(xs, ys, **style)  # type: ignore[arg-type]

    def _labels(self, middles: np.ndarray) -> dict[int, str]:
        """A name that would touch the one before goes on a lower row. Only among many scaffolds are any left out."""
        labels, free = {}, np.full(_LABEL_ROWS, -np.inf)
        for index, (name, middle) in enumerate(zip((shorten(name, 12) for name in self.names), middles)):
            half = self.edges[-1] * (len(name) + 1) / 220
            if len(rows := np.flatnonzero(middle - half >= free)):
                labels[index], free[rows[0]] = "\n" * rows[0] + name, middle + half
        return labels

    def decorate(self, axes: Axes, labels: bool = True) -> None:
        """Shade every other chromosome, and name them."""
        axes.broken_barh(
            list(zip(self.edges[1:-1:2], np.diff(self.edges)[1::2])),
            (0, 1),
            transform=axes.get_xaxis_transform(),
            color=PALE,
            linewidth=0,
            zorder=0,
        )
        middles = (self.edges[:-1] + self.edges[1:]) / 2
        ticks = self._labels(middles) if labels else {}
        axes.set_xticks(middles[list(ticks)], list(ticks.values()), fontsize=8)
        axes.tick_params(axis="x", length=0)
        axes.set_xlim(0, self.edges[-1])
