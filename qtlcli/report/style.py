"""What all figures share: colours, and the genome as one axis."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from qtlcli.data.genetic_map import natural_key

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, RED, SKY = "#0072B2", "#D55E00", "#56B4E9"
INK, GREY, PALE = "#1f2933", "#7b8794", "#f0f2f5"


def shorten(text: str, most: int = 28) -> str:
    """A name that fits in a figure."""
    return text if len(text) <= most else f"{text[: most // 2]}\u2026{text[-(most // 2 - 1) :]}"


class GenomeAxis:
    """Lays chromosomes end to end."""

    def __init__(self, chromosome: Sequence[str], position: Sequence[float]) -> None:
        names, at = np.asarray(chromosome, dtype=str), np.asarray(position, dtype=float)
        self.names = sorted(set(names.tolist()), key=natural_key)
        low = np.array([at[names == name].min() for name in self.names])
        length = np.array([at[names == name].max() for name in self.names]) - low
        gap = 0.1 * length.mean() or 1.0
        self.edges = np.concatenate([[0], np.cumsum(length + gap)])
        self.offset = dict(zip(self.names, self.edges[:-1] + gap / 2 - low))

    def x(self, chromosome: Sequence[str], position: Sequence[float]) -> np.ndarray:
        return np.array([self.offset[name] for name in chromosome]) + np.asarray(position, dtype=float)

    def line(
        self, axes: "Axes", chromosome: Sequence[str], position: Sequence[float], y: Sequence[float], **style: object
    ) -> None:
        """One curve, broken between chromosomes."""
        x = self.x(chromosome, position)
        order = np.argsort(x, kind="stable")
        breaks = np.flatnonzero(np.diff(np.searchsorted(self.edges, x[order]))) + 1
        xs, ys = (np.insert(np.asarray(v, dtype=float)[order], breaks, np.nan) for v in (x, y))
        axes.plot(xs, ys, **style)  # type: ignore[arg-type]

    def decorate(self, axes: "Axes", labels: bool = True) -> None:
        """Shade every other chromosome, and name as many as there is room for."""
        axes.broken_barh(
            list(zip(self.edges[1:-1:2], np.diff(self.edges)[1::2])),
            (0, 1),
            transform=axes.get_xaxis_transform(),
            color=PALE,
            linewidth=0,
            zorder=0,
        )
        ticks: list[float] = []
        names, free = [], 0.0
        for name, middle in zip(self.names, (self.edges[:-1] + self.edges[1:]) / 2) if labels else ():
            half = self.edges[-1] * (len(shorten(name, 10)) + 1) / 200
            if middle - half >= free or not ticks:
                ticks.append(middle)
                names.append(shorten(name, 10))
                free = middle + half
        axes.set_xticks(ticks, names)
        axes.tick_params(axis="x", length=0)
        axes.set_xlim(0, self.edges[-1])
