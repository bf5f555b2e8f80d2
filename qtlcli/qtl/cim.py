"""`cim`: Haley-Knott regression along the map, with cofactors that are chosen anew for each permutation."""

import numpy as np

from qtlcli.kernels.mapping import composite_scans
from qtlcli.markers.genome import NEAR_CM
from qtlcli.markers.probabilities import GenotypeProbabilities
from qtlcli.qtl.finding import Finding, Locus
from qtlcli.qtl.lod import lod, orthonormal, unit_length
from qtlcli.qtl.peaks import separate_peaks, threshold


def scan(
    y: np.ndarray, grid: GenotypeProbabilities, permutations: np.ndarray, *, cofactors: int, window: float
) -> tuple[np.ndarray, np.ndarray]:
    """The LOD of `y` (lines) at each place, and the highest LOD of each of `permutations` (permutations x lines)."""
    terms = orthonormal(grid.terms())
    rows = np.stack(terms, axis=1).reshape(-1, len(y))
    markers = np.flatnonzero([bool(name) and cofactors > 0 for name in grid.places.markers])
    # One axis for the whole genome, with chromosomes too far apart for a window to span two.
    new = np.append(True, grid.places.chromosome[1:] != grid.places.chromosome[:-1])
    axis = grid.places.position + 1e7 * np.cumsum(new)
    reach = window / 2 + 1e-6
    windows = np.searchsorted(axis, axis[markers, None] + [-reach, reach])
    markers *= len(terms)
    products = (rows[markers] @ rows.T).astype(float)
    y, cofactors = unit_length(y), min(cofactors, len(y) // 5)
    curves: list[np.ndarray] = []
    for traits in (y[None], *(y[permutations[start : start + 250]] for start in range(0, len(permutations), 250))):
        shares = np.empty((len(traits), len(axis)), np.float32)
        composite_scans(products, traits @ rows.T, markers, windows, len(terms), cofactors, shares)
        curves.append(shares.max(axis=1) if curves else shares[0])
    return lod(curves[0], len(y)), lod(np.concatenate(curves[1:]), len(y))


def _to_markers(grid: GenotypeProbabilities, rows: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """Widened to the flanking markers. A cofactor just outside the window makes a peak look too sharp."""
    at = grid.places.position[[row for row in rows if grid.places.markers[row]]]
    return at[at <= low].max(initial=min(low, at[0])), at[at >= high].min(initial=max(high, at[-1]))


def cim(
    values: np.ndarray,
    grid: GenotypeProbabilities,
    permutations: np.ndarray,
    *,
    cofactors: int,
    window: float,
    alpha: float,
) -> Finding:
    """The peaks of `scan` that pass the genome-wide threshold. A cofactor is left out within a `window` of cM."""
    curve, maxima = scan(values, grid, permutations, cofactors=cofactors, window=window)
    least, position = threshold(maxima, alpha), grid.places.position
    loci = [
        Locus(
            int(grid.nearest[rows[peak]]), curve[rows[peak]], position[rows[peak]], _to_markers(grid, rows, *interval)
        )
        for rows in grid.places.chromosomes().values()
        for peak, interval in separate_peaks(position[rows], curve[rows], least, 2 * NEAR_CM)
    ]
    return Finding(sorted(loci, key=lambda locus: -locus.statistic), curve, least, grid.places)
