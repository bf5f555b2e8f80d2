"""`mr`: regression on one marker at a time, with the covariates, in the lines that are typed at it."""

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.markers.grid import NEAR_CM, Grid, Segment, rows_at_a_time
from qtlcli.mixed.fixed import residuals
from qtlcli.qtl.background import Background
from qtlcli.qtl.finding import Finding, Locus
from qtlcli.qtl.lod import lod, orthonormal, unit_length
from qtlcli.qtl.peaks import separate_peaks, threshold
from qtlcli.runs import as_slice

_LEAST_FREEDOM = 5  # a marker that is typed in fewer lines than this beyond its model's size is not tested


def marker_regression(values: np.ndarray, background: Background, permutations: np.ndarray, *, alpha: float) -> Finding:
    """The peaks for `values` (lines) that pass the threshold of the `permutations` (permutations x lines)."""
    grid = background.grid
    curve, maxima = np.zeros(len(grid.source)), np.zeros(1 + len(permutations))
    for segment in grid.segments:
        null = background.null_basis(segment)
        y = unit_length(residuals(values, null))
        traits = np.empty((len(maxima), len(y)), np.float32)
        traits[0] = y
        for rows in map(as_slice, grid.parts(range(len(permutations)))):
            traits[1:][rows] = unit_length(residuals(y[permutations[rows]], null.astype(np.float32)))
        markers = grid.markers[(grid.markers >= segment.span.start) & (grid.markers < segment.span.stop)]
        for block in np.array_split(markers, 1 + len(markers) * null.shape[1] // rows_at_a_time(len(y))):
            shares, counts = _shares(grid.calls(block), segment, null, traits.T)
            curve[block] = lod(shares[:, 0], counts)
            for count in np.unique(counts):
                maxima = np.maximum(maxima, lod(shares[counts == count].max(axis=0), count))
    least = threshold(maxima[1:], alpha)
    return Finding(_peaks(grid, curve, least), grid.markers, curve[grid.markers], least)


def _shares(calls: np.ndarray, segment: Segment, null: np.ndarray, traits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each marker explains of each of the `traits` (lines x traits), and in how many lines."""
    typed = calls != MISSING
    if segment.dominance:
        terms = [calls, calls == FULL // 2]
    else:
        terms = [calls * group for group in segment.null.T] if len(segment.terms) > 1 else [calls]
    counts, shares = typed.sum(axis=1), np.zeros((len(calls), traits.shape[1]), np.float32)
    whole = counts == len(traits)
    for term in orthonormal([own[whole] for own in terms], null):
        shares[whole] += (term @ traits) ** 2
    if (part := ~whole & (counts >= null.shape[1] + len(terms) + _LEAST_FREEDOM)).any():
        columns, rank = orthonormal([own[part] for own in terms], null, typed[part]), null.shape[1]
        left = typed[part].astype(np.float32) @ traits**2 - sum((own @ traits) ** 2 for own in columns[:rank])
        shares[part] = sum((own @ traits) ** 2 for own in columns[rank:]) / np.maximum(left, 1e-6)
    return shares, counts


def _peaks(grid: Grid, curve: np.ndarray, least: float) -> list[Locus]:
    loci, free, places = [], curve > least, grid.places
    for span in grid.chromosomes:
        if places.unit == "cM" and places.chromosome[span.start]:
            rows = np.intersect1d(span, grid.markers)
            peaks = separate_peaks(places.position[rows], curve[rows], least, 2 * NEAR_CM)
            loci += [Locus(int(rows[peak]), curve[rows[peak]], interval) for peak, interval in peaks]
            free[rows] = False
    while free.any():  # with no cM map, a peak is the best of a clump of correlated markers
        best = int(np.where(free, curve, 0).argmax())
        loci.append(Locus(best, curve[best]))
        free[grid.near(best, reach=2)] = False
    return sorted(loci, key=lambda locus: -locus.statistic)
