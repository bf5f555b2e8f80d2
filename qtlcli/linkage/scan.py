"""What every test returns, and genome-wide p-values for a test that sums over families."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import ndtr, ndtri

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.kernels.sharing import add_shifted
from qtlcli.linkage.markers import chromosome_bounds

CHI_SQUARE_PER_LOD = 2 * np.log(10)
_ENOUGH_FAMILIES = 100
_FEW_FAMILIES = 4, 60  # between these effective numbers, a sum over families is not normal far out in its tail
_LONG_GENOME = 1000.0  # cM: enough for one family's scores along it to show their own distribution
_CELLS_PER_BLOCK = 1 << 22


@dataclass(frozen=True)
class ScanStatistics:
    """Every array has one entry a marker."""

    beta: np.ndarray
    z: np.ndarray
    lod: np.ndarray  # the one that `p` stands for
    z_traditional: np.ndarray
    score: np.ndarray  # the evidence for linkage as a standard deviate, so negative for too little sharing
    p: np.ndarray
    p_genomewide: np.ndarray
    threshold: float  # the LOD that is significant genome-wide
    ceiling: float = np.inf  # no genotypes could give a higher LOD


def lod_of(deviate: np.ndarray) -> np.ndarray:
    """The LOD of a one-sided test with one degree of freedom."""
    return np.maximum(deviate, 0) ** 2 / CHI_SQUARE_PER_LOD


def lod_of_p(p: np.ndarray) -> np.ndarray:
    return lod_of(-ndtri(p))


def calibrated(
    beta: np.ndarray, z: np.ndarray, deviate: np.ndarray, highest: np.ndarray, alpha: float
) -> ScanStatistics:
    """`deviate` is standard normal without linkage, and `highest` has the sorted maxima of such scans."""
    p = np.maximum(ndtr(-deviate), np.finfo(float).tiny)
    simulated = (1 + len(highest) - np.searchsorted(highest, deviate)) / (1 + len(highest))
    # The truth lies between the pointwise p and Bonferroni's.
    p_genomewide = np.clip(simulated, p, np.maximum(p * len(p), 1 / (1 + len(highest))))
    needed = highest[-max(1, int(np.ceil(alpha * (1 + len(highest)))) - 1)]
    needed = np.clip(needed, -ndtri(alpha), -ndtri(alpha / len(p)))
    unused = np.full(len(z), np.nan)
    return ScanStatistics(beta + 0.0, z + 0.0, lod_of(deviate), unused, deviate, p, p_genomewide, float(lod_of(needed)))


def _effective_families(by_family: np.ndarray) -> float:
    weights = (by_family**2).sum(axis=0)
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else _ENOUGH_FAMILIES


def random_shifts(by_family: np.ndarray, where: GeneticMap, count: int, seed: int) -> np.ndarray | None:
    """Scans x families: how many markers to turn each family's scores round the genome. None if that does not suit.

    Without linkage, families are independent and one place is like another. Shifted scans therefore keep the bounds
    and the skewness of a few families' scores, which `null_maxima` would take as normal.
    """
    length = sum(np.ptp(where.position[start:end]) for start, end in pairwise(chromosome_bounds(where)))
    if length < _LONG_GENOME or not _FEW_FAMILIES[0] <= _effective_families(by_family) <= _FEW_FAMILIES[1]:
        return None
    return np.random.default_rng(seed).integers(len(by_family), size=(count, by_family.shape[1]))


def shifted_sums(by_family: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Scans x markers: the sum over families, each at the marker that lies its shift further on."""
    sums = np.zeros((len(shifts), len(by_family)), np.float32)
    add_shifted(np.tile(by_family.T.astype(np.float32, order="C"), 2), shifts, sums)
    return sums


def null_maxima(by_family: np.ndarray, where: GeneticMap, count: int, seed: int) -> np.ndarray:
    """The highest points, sorted, of `count` scans without linkage. `by_family` is markers x families.

    Each family's scores get a normal multiplier on each chromosome. The sum is standard normal at every marker, and as
    correlated along the genome as the scan is. Where a few families hold the weight, copies that are shifted along the
    genome stand in for more.
    """
    copies = min(max(round(_ENOUGH_FAMILIES / _effective_families(by_family)), 1), len(by_family))
    shifts = np.arange(copies) * len(by_family) // copies
    paths = np.concatenate([np.roll(by_family.astype(np.float32), shift, axis=0) for shift in shifts], axis=1)
    paths /= np.maximum(np.linalg.norm(paths, axis=1, keepdims=True), 1e-30)
    rng, highest = np.random.default_rng(seed), np.full(count, -np.inf, np.float32)
    size = max(1, _CELLS_PER_BLOCK // max(paths.shape[1], *np.diff(bounds := chromosome_bounds(where))))
    for block in np.array_split(highest, -(-count // size)):
        multipliers = rng.standard_normal((paths.shape[1], len(block)), np.float32)
        for start, end in pairwise(bounds):  # shuffling is quicker than drawing afresh
            scans = paths[start:end, rng.permutation(paths.shape[1])] @ multipliers
            np.maximum(block, rng.permutation(scans.max(axis=0)), out=block)
    return np.sort(highest).astype(float)
