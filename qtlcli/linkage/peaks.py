"""The peaks of a scan, their support intervals, and the places that Table 3 lists."""

from collections.abc import Sequence

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.errors import InputError, suggest
from qtlcli.linkage.scan import ScanStatistics

POINTWISE = 0.025  # the study's Z >= 1.96
LOD_DROP = 1.5


def find_peaks(where: GeneticMap, scan: ScanStatistics) -> np.ndarray:
    """The best marker of each stretch of positive scores, if its pointwise p is below the study's level."""
    score = scan.score
    positive = score > 0
    edges = np.flatnonzero((positive[1:] != positive[:-1]) | (where.chromosome[1:] != where.chromosome[:-1])) + 1
    best = (int(rows[score[rows].argmax()]) for rows in np.split(np.arange(len(score)), edges))
    return np.array([row for row in best if scan.p[row] < POINTWISE], dtype=int)


def support_interval(where: GeneticMap, scan: ScanStatistics, peak: int) -> tuple[float, float]:
    """From the first to the last marker of the peak's stretch within `LOD_DROP` of it, and on to the next markers."""
    rows = np.flatnonzero(where.chromosome == where.chromosome[peak])
    stretch = np.cumsum(scan.score[rows] <= 0)
    own = rows[(stretch == stretch[peak - rows[0]]) & (scan.score[rows] > 0)]
    high = [peak, *own[scan.lod[own] >= scan.lod[peak] - LOD_DROP]]
    return float(where.position[max(min(high) - 1, rows[0])]), float(where.position[min(max(high) + 1, rows[-1])])


def locate(loci: Sequence[str], where: GeneticMap) -> dict[str, tuple[str, float]]:
    """The chromosome and position of each locus, which is a marker's name or CHROMOSOME:CM."""
    places = {}
    for locus in loci:
        if locus in where.markers:
            row = where.markers.index(locus)
            places[locus] = str(where.chromosome[row]), float(where.position[row])
            continue
        chromosome, _, position = locus.rpartition(":")
        if chromosome not in where.chromosome or not position.replace(".", "", 1).isdecimal():
            raise InputError(
                f"linkage.loci: {locus!r} is neither a scanned marker nor a place on a scanned chromosome, such as "
                f"{where.chromosome[0]}:50. {suggest(locus, where.markers)}"
            )
        places[locus] = chromosome, float(position)
    return places


def nearest_marker(where: GeneticMap, chromosome: str, position: float) -> int | None:
    rows = np.flatnonzero(where.chromosome == chromosome)
    return int(rows[np.abs(where.position[rows] - position).argmin()]) if len(rows) else None
