"""What the training lines say about the markers: which are usable, how to orient them, and how to fill their gaps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.genetic_map import recombination
from qtlcli.data.genotypes import FULL, MISSING, Genotypes
from qtlcli.kernels.calls import centre_calls, fill_calls, marker_sums, pair_sums

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Panel:
    """One entry a usable marker, in file order. Calls are turned to count the minor allele."""

    source: np.ndarray  # the marker's row in the calls
    flip: np.ndarray
    mean: np.ndarray  # 0 to FULL, once oriented
    classes: np.ndarray  # bit i: the marker has the class i x step
    step: int
    neighbour: np.ndarray  # 2 x markers: the one before and after on a cM map, or -1
    link: np.ndarray  # 2 x markers: the correlation with those
    centre: np.ndarray
    spread: np.ndarray
    is_cross: bool  # linkage follows the map, as in the offspring of two inbred parents

    def __len__(self) -> int:
        return len(self.source)

    def filled(self, calls: np.ndarray, wanted: np.ndarray, snap: bool = False) -> np.ndarray:
        """Oriented calls, wanted x lines. Gaps that flanking markers cannot fill stay MISSING."""
        out = np.empty((len(wanted), calls.shape[1]), np.uint8)
        chain = self.neighbour, self.link, self.centre, self.spread
        fill_calls(
            calls, np.array(wanted, np.int64), self.source, self.flip, *chain, self.classes, self.step, snap, out
        )
        return out

    def dosages(self, calls: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Lines x wanted, from 0 to 1, with NaN where only a mean could fill the gap."""
        filled = self.filled(calls, wanted).T
        return np.where(filled == MISSING, np.nan, filled / FULL)

    def centred(self, calls: np.ndarray, wanted: np.ndarray, lines: np.ndarray) -> np.ndarray:
        """Wanted x lines in single precision, less the training means."""
        out = np.empty((len(wanted), len(lines)), np.float32)
        centre_calls(self.filled(calls, wanted), lines, self.mean[wanted], out)
        return out

    def unlinked(self) -> "Panel":
        """With no marker filling another's gaps."""
        return replace(self, neighbour=np.full_like(self.neighbour, -1))

    def subset(self, kept: np.ndarray) -> "Panel":
        """The panel for calls that hold only the `kept` markers, in that order."""
        renumber = np.full(len(self) + 1, -1)
        renumber[kept] = np.arange(len(kept))
        own = {name: getattr(self, name)[kept] for name in ("flip", "mean", "classes", "centre", "spread")}
        neighbour, link = renumber[self.neighbour.take(kept, axis=1)], self.link.take(kept, axis=1)
        return replace(self, source=np.arange(len(kept)), neighbour=neighbour, link=link, **own)

    def blocks(self, lines: int) -> Iterator[np.ndarray]:
        """All markers, a few megabytes at a time."""
        size = max(512, _BLOCK_CELLS // lines)
        return (np.arange(start, min(start + size, len(self))) for start in range(0, len(self), size))


def span(block: np.ndarray) -> slice:
    """One of `Panel.blocks` as a slice, which indexes without copying."""
    return slice(block[0], block[-1] + 1)


def usable_markers(genotypes: Genotypes, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which markers are called in at least half the lines, which of those vary, and the sums behind that."""
    sums = np.empty((4, len(genotypes.markers)), np.int64)
    marker_sums(genotypes.calls, _chosen(genotypes, lines), FULL // genotypes.ploidy, sums)
    count, total, squares, _ = sums
    called = 2 * count >= len(lines)
    return called, called & (count * squares > total * total), sums


def learn_panel(genotypes: Genotypes, lines: np.ndarray) -> Panel:
    """Learn from the given lines alone. Sums are whole numbers, so no result depends on the allele a file counts."""
    _, usable, sums = usable_markers(genotypes, lines)
    source = np.flatnonzero(usable)
    if not len(source):
        raise ValueError("no marker varies among the training lines")
    count, total, squares, seen = sums[:, source]
    flip = 2 * total > FULL * count
    for marker in np.flatnonzero(2 * total == FULL * count):
        calls = genotypes.calls[source[marker], lines]
        flip[marker] = calls[(calls != MISSING) & (calls != FULL // 2)][0] > FULL // 2
    ploidy = genotypes.ploidy
    has = (seen[:, None] >> np.arange(ploidy + 1)) & 1
    has[flip] = has[flip, ::-1]
    has[has.sum(axis=1) < 2] = 1  # imputed dosages that barely vary
    # An inbred marker's variance is mean x (1 - mean). Far less means heterozygotes, even if none was imputed exactly.
    has[count * squares - total * total < 0.7 * total * (FULL * count - total), ploidy // 2] = 1
    mean = np.where(flip, FULL * count - total, total) / count
    spread = np.sqrt(count * squares - total * total) / count
    shape = (2, len(source))
    classes = has @ (1 << np.arange(ploidy + 1))
    panel = Panel(source, flip, mean, classes, FULL // ploidy, np.full(shape, -1), np.zeros(shape), mean, spread, False)
    return _with_links(panel, genotypes, lines, has) if genotypes.map and genotypes.map.unit == "cM" else panel


def _with_links(panel: Panel, genotypes: Genotypes, lines: np.ndarray, has: np.ndarray) -> Panel:
    assert genotypes.map is not None
    places = genotypes.map.take(panel.source)
    chromosomes = list(places.chromosomes().values()) or [np.zeros(0, int)]
    before = np.concatenate([rows[:-1] for rows in chromosomes])
    after = np.concatenate([rows[1:] for rows in chromosomes])
    if not len(before):
        return panel
    sums = np.empty((6, len(before)), np.int64)
    pair_sums(genotypes.calls, _chosen(genotypes, lines), panel.source[before], panel.source[after], sums)
    n, a, b, aa, bb, ab = sums
    observed = (n * ab - a * b) / np.sqrt(np.maximum((n * aa - a * a).astype(float) * (n * bb - b * b), 1))
    observed[panel.flip[before] != panel.flip[after]] *= -1
    haldane = 1 - 2 * recombination(places.position[after] - places.position[before])
    low, high = has.argmax(axis=1), has.shape[1] - 1 - has[:, ::-1].argmax(axis=1)
    middle, half = (low + high) * panel.step / 2, (high - low) * panel.step / 2
    # In a cross, neighbours are about as correlated as the map says, and both alleles are common.
    is_cross = bool(
        (np.abs(observed) > 0.7 * haldane**2 - 0.1).mean() > 0.85
        and (np.abs(panel.mean - middle) < 0.6 * half).mean() > 0.85
    )
    link = np.clip(np.sign(observed) * haldane if is_cross else observed, -0.9999, 0.9999)
    panel.neighbour[0, after], panel.neighbour[1, before] = before, after
    panel.link[0, after] = panel.link[1, before] = link
    return replace(panel, centre=middle, spread=half, is_cross=True) if is_cross else panel


def _chosen(genotypes: Genotypes, lines: np.ndarray) -> np.ndarray:
    chosen = np.zeros(len(genotypes.ids), np.uint8)
    chosen[lines] = 1
    return chosen
