"""`mr`: regression on one marker at a time, in the lines that are typed at it."""

from functools import reduce

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.markers.genome import NEAR_CM, Genome
from qtlcli.qtl.finding import Finding, Locus
from qtlcli.qtl.lod import lod, orthonormal, unit_length
from qtlcli.qtl.peaks import separate_peaks, threshold


def marker_regression(
    values: np.ndarray, genome: Genome, permutations: np.ndarray, *, dominance: bool, alpha: float
) -> Finding:
    """The peaks for `values` (lines) that pass the threshold of the `permutations` (permutations x lines)."""
    y = unit_length(values)
    traits = np.column_stack([y, y[permutations].T])
    squares, curve, maxima = traits**2, np.empty(len(genome.order)), np.zeros(traits.shape[1])
    for block in genome.dosages.blocks(traits.shape[1]):
        calls = genome.dosages.raw(genome.order[block])
        typed = calls != MISSING
        calls = np.where(genome.imputer.flip[genome.order[block], None], FULL - calls, calls)
        terms = orthonormal([calls, calls == FULL // 2] if dominance else [calls], typed)
        shares = reduce(np.add, ((term @ traits) ** 2 for term in terms))
        counts = typed.sum(axis=1)
        incomplete = np.flatnonzero(counts < len(y))
        weights = typed[incomplete].astype(np.float32)
        shares[incomplete] /= np.maximum(weights @ squares - (weights @ traits) ** 2 / counts[incomplete, None], 1e-9)
        curve[block] = lod(shares[:, 0], counts)
        for count in np.unique(counts):
            maxima = np.maximum(maxima, lod(shares[counts == count].max(axis=0), count))
    least = threshold(maxima[1:], alpha)
    return Finding(_peaks(genome, curve, least), curve, least)


def _peaks(genome: Genome, curve: np.ndarray, least: float) -> list[Locus]:
    loci, free = [], curve > least
    for rows in genome.map.chromosomes().values() if genome.map.unit == "cM" else ():
        peaks = separate_peaks(genome.map.position[rows], curve[rows], least, 2 * NEAR_CM)
        loci += [Locus(int(rows[peak]), curve[rows[peak]], interval=interval) for peak, interval in peaks]
        free[rows] = False
    while free.any():  # with no cM map, a peak is the best of a clump of correlated markers
        best = int(np.where(free, curve, 0).argmax())
        loci.append(Locus(best, curve[best]))
        free[genome.near(best, reach=2)] = free[best] = False
    return sorted(loci, key=lambda locus: -locus.statistic)
