"""`mr`: regression on one marker at a time, in the lines that are typed at it."""

from functools import reduce

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.learn.training import Training
from qtlcli.qtl.cross import cross_type, orthonormal
from qtlcli.qtl.genome import NEAR_CM, Finding, Genome, Locus, lod, unit_length
from qtlcli.qtl.peaks import separate_peaks, threshold


def marker_regression(training: Training, genome: Genome) -> Finding:
    y = unit_length(training.values)
    traits = np.column_stack([y, y[genome.permutations].T])
    squares, has_dominance = traits**2, cross_type(genome) == "f2"
    curve, maxima = np.empty(len(genome.order)), np.zeros(traits.shape[1])
    lines = genome.lines
    for block in lines.panel.blocks(max(len(y), traits.shape[1])):
        calls = lines.calls[genome.source[block]].take(lines.rows, axis=1)
        typed = calls != MISSING
        calls = np.where(lines.panel.flip[genome.order[block], None], FULL - calls, calls)
        terms = orthonormal([calls, calls == FULL // 2] if has_dominance else [calls], typed)
        shares = reduce(np.add, ((term @ traits) ** 2 for term in terms))
        counts = typed.sum(axis=1)
        gappy = np.flatnonzero(counts < len(y))
        weights = typed[gappy].astype(np.float32)
        shares[gappy] /= np.maximum(weights @ squares - (weights @ traits) ** 2 / counts[gappy, None], 1e-9)
        curve[block] = lod(shares[:, 0], counts)
        for count in np.unique(counts):
            maxima = np.maximum(maxima, lod(shares[counts == count].max(axis=0), count))
    least = threshold(maxima[1:], genome.settings.loci.alpha)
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
