"""The variance-component score test for a quantitative trait.

The score for the variance of a locus is a sum, over pairs of relatives, of their excess sharing times a weight from
their traits. Its variance and skewness are those of inheritance, with the traits held fixed. So the test is valid
however the families were chosen, and whatever the trait's distribution: the polygenic model affects only its power.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.linkage.markers import interpolate
from qtlcli.linkage.polygenic import PolygenicFit
from qtlcli.linkage.scan import ScanStatistics, calibrated, null_maxima, random_shifts, shifted_sums
from qtlcli.linkage.sharing import Sharing

# With a few pairs and poor markers, the estimate of the variance can fall to 0 or below. It is held to these shares
# of what it would be with perfect markers, and of what the pairs' own squares give.
_LEAST_KNOWN, _LEAST_SEEN = 0.02, 0.5


@dataclass(frozen=True)
class TraitScores:
    map: GeneticMap
    families: np.ndarray  # the index of each that can show linkage
    pairs: int
    scores: np.ndarray  # markers x families
    variances: np.ndarray  # of each of those
    seen: np.ndarray  # at each marker, the variance of their sum by the pairs' own squares
    moments: np.ndarray  # the second and third of that sum, were inheritance known


def trait_scores(sharing: Sharing, fit: PolygenicFit) -> TraitScores:
    weights = np.zeros(len(sharing.family))
    for index, (people, own) in enumerate(zip(fit.people, fit.weights)):
        if len(people):
            columns = np.flatnonzero(sharing.family == index)
            at = np.searchsorted(people, sharing.ibd.pairs[columns]).clip(max=len(people) - 1)
            has_values = (people[at] == sharing.ibd.pairs[columns]).all(axis=1)
            weights[columns] = has_values * own[at[:, 0], at[:, 1]] / 2  # two alleles make one unit of covariance
    sums = sharing.sums(weights)
    squares = sums.null**2
    second, third = squares.mean(axis=1), (squares * sums.null).mean(axis=1)
    moments = np.array([second.sum(), third.sum()])
    return TraitScores(
        sharing.map,
        sums.families,
        int(np.sum(weights != 0)),
        sums.excess,
        sums.known * second,
        sums.seen @ second,
        moments,
    )


def score_test(
    parts: Sequence[TraitScores], where: GeneticMap, *, permutations: int, alpha: float, seed: int
) -> ScanStatistics:
    """`beta` estimates the share of the trait's variance that a locus at the marker accounts for."""
    scores = np.concatenate([interpolate(part.scores, part.map, where, 0) for part in parts], axis=1)
    second, third = np.sum([part.moments for part in parts], axis=0)
    variances = np.concatenate([interpolate(part.variances, part.map, where, 0) for part in parts], axis=1)
    least, skewness = _LEAST_KNOWN * second, third / second**1.5
    seen = np.sum([interpolate(part.seen, part.map, where, 0) for part in parts], axis=0)
    total, variance = scores.sum(axis=1), np.maximum(variances.sum(axis=1), np.maximum(_LEAST_SEEN * seen, least))
    z = _unskewed(total / np.sqrt(variance), skewness)
    if (shifts := random_shifts(scores, where, permutations, seed)) is None:
        return calibrated(total / variance, z, z, null_maxima(scores, where, permutations, seed), alpha)
    null = shifted_sums(scores - scores.mean(axis=0), shifts)
    null /= np.sqrt(np.maximum(shifted_sums(variances, shifts), np.float32(least)))
    null /= max(null.std(), 1e-30)  # the centring and this keep true loci from raising the threshold
    highest = _unskewed(np.sort(null.max(axis=1)).astype(float), skewness)
    return calibrated(total / variance, z, z, highest, alpha)


def _unskewed(standardised: np.ndarray, skewness: float) -> np.ndarray:
    """The normal deviates with the tail areas of a gamma of that skewness, by Wilson and Hilferty's cube root."""
    if skewness < 1e-3:
        return standardised
    # Below the mean, where nothing is claimed, the tangent avoids the gamma's lower bound.
    above = 6 / skewness * (np.cbrt(1 + skewness * np.maximum(standardised, 0) / 2) - 1)
    return above + np.minimum(standardised, 0) + skewness / 6
