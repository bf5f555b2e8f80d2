"""`cim`: Haley-Knott regression along the map, with cofactors that are chosen anew for each permutation."""

import numpy as np

from qtlcli.kernels.mapping import composite_scans
from qtlcli.markers.grid import NEAR_CM, Grid
from qtlcli.mixed.fixed import residuals
from qtlcli.qtl.background import Background
from qtlcli.qtl.finding import Finding, Locus
from qtlcli.qtl.lod import lod, orthonormal, unit_length
from qtlcli.qtl.peaks import separate_peaks, threshold, to_markers
from qtlcli.runs import as_slice, chunks


def scanned_places(grid: Grid, step: float) -> np.ndarray:
    """All that are on the map but, where a chromosome has more markers than steps of cM, only one a step."""
    shown = grid.places.placed
    for own in map(as_slice, grid.chromosomes):
        at = grid.places.position[own]
        if grid.is_marker[own].sum() > (at[-1] - at[0]) / step + 10:
            shown[own] = np.diff(at // step, prepend=-np.inf) > 0
    return np.flatnonzero(shown)


def _rows(background: Background, places: np.ndarray) -> np.ndarray:
    """Places x terms x lines, orthonormal. X gets as many terms as the autosomes, free of its own null model."""
    segments = background.grid.segments
    rows = np.zeros((len(places), 1 + (background.grid.cross == "f2"), background.lines), np.float32)
    for segment in segments:
        inside = (places >= segment.span.start) & (places < segment.span.stop)
        terms = list(segment.shares(places[inside], slice(rows.shape[1])))
        for index, term in enumerate(orthonormal(terms, background.null_basis(segment))):
            rows[inside, index] = term
    return rows


def scan(
    values: np.ndarray,
    background: Background,
    places: np.ndarray,
    permutations: np.ndarray,
    *,
    cofactors: int,
    window: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The LOD of `values` (lines) at the `places`, and the highest of each of `permutations` (permutations x lines)."""
    grid, lines, rows = background.grid, len(values), _rows(background, places)
    terms, rows = rows.shape[1], rows.reshape(-1, lines)
    markers = np.flatnonzero(grid.is_marker[places] & rows[::terms].any(axis=1) & (cofactors > 0))
    # One axis for the whole genome, with chromosomes too far apart for a window to span two.
    chromosome = grid.places.chromosome[places]
    axis = grid.places.position[places] + 1e7 * np.cumsum(np.append(True, chromosome[1:] != chromosome[:-1]))
    reach = window / 2 + 1e-6
    windows = np.searchsorted(axis, axis[markers, None] + [-reach, reach])
    markers *= terms
    products, null = (rows[markers] @ rows.T).astype(float), background.null_basis(grid.segments[0])
    y, cofactors = unit_length(residuals(values, null)), min(cofactors, lines // 5)
    curves: list[np.ndarray] = []
    for traits in (y[None], *(y[permutations[as_slice(part)]] for part in chunks(range(len(permutations)), 250))):
        shares = np.empty((len(traits), len(axis)), np.float32)
        with_y = unit_length(residuals(traits, null.astype(np.float32))) @ rows.T
        composite_scans(products, with_y, markers, windows, terms, cofactors, shares)
        curves.append(shares.max(axis=1) if curves else shares[0])
    return lod(curves[0], lines), lod(np.concatenate(curves[1:]), lines)


def cim(
    values: np.ndarray,
    background: Background,
    permutations: np.ndarray,
    *,
    cofactors: int,
    window: float,
    step: float,
    alpha: float,
) -> Finding:
    """The peaks of `scan` that pass the genome-wide threshold. A cofactor is left out within a `window` of cM."""
    grid, loci = background.grid, []
    places, position = scanned_places(grid, step), grid.places.position
    curve, maxima = scan(values, background, places, permutations, cofactors=cofactors, window=window)
    least = threshold(maxima, alpha)
    for span in grid.chromosomes:
        rows, markers = slice(*places.searchsorted([span.start, span.stop])), np.intersect1d(span, grid.markers)
        for peak, interval in separate_peaks(position[places[rows]], curve[rows], least, 2 * NEAR_CM):
            # A cofactor just outside the window makes a peak look too sharp, so its interval is widened.
            loci.append(Locus(int(places[rows][peak]), curve[rows][peak], to_markers(position[markers], *interval)))
    return Finding(sorted(loci, key=lambda locus: -locus.statistic), places, curve, least)
