"""Nonparametric linkage: allele sharing among affected relatives, with the LOD of Kong and Cox's linear model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.linkage.markers import chromosome_bounds, interpolate
from qtlcli.linkage.scan import ScanStatistics, calibrated, lod_of, null_maxima, random_shifts, shifted_sums
from qtlcli.linkage.sharing import Sharing

_MOST_STEPS = 60
_NEAR_THRESHOLD, _CANDIDATES = 3.5, 3  # a simulated scan is fitted at its best markers under the delta of such a Z
_INSIDE = 1 - 1e-9  # at its bounds, the model gives some inheritance no probability


@dataclass(frozen=True)
class AffectedSharing:
    map: GeneticMap
    families: np.ndarray  # the index of each that can show linkage
    scores: np.ndarray  # markers x families: of mean 0 and, were inheritance known, variance 1 without linkage
    limits: np.ndarray  # families x 2: the least and the most that each can score
    informed: np.ndarray  # markers x families: 1 where the markers of the chromosome tell anything of the family
    utmost: np.ndarray  # no family can score more, even one whose `limits` are from a sample of its inheritance


def affected_sharing(sharing: Sharing, trait: str, affected: np.ndarray) -> AffectedSharing:
    """A family whose affected fit in no one piece is scored by the sum over their pairs."""
    whole = sharing.affected.get(trait, {})
    found = {family: own for family, own in whole.items() if own[1][1] > own[1][0]}
    utmost = {family: own[1][1] for family, own in found.items()}
    paired = affected[sharing.ibd.pairs].all(axis=1) & ~np.isin(sharing.family, list(whole))
    sums, (none, both) = sharing.sums(paired), sharing.prior[paired].T
    room = (both > 0) - (both - none)  # the most alleles that each pair can share, beyond its mean
    for family, excess, null in zip(sums.families.tolist(), sums.excess.T, sums.null):
        if spread := null.std():
            extremes = min(null.min(), excess.min()), max(null.max(), excess.max())
            found[family] = excess / spread, np.array(extremes) / spread
            utmost[family] = max(room[(sharing.family[paired] == family) & (none < 1)].sum(), extremes[1]) / spread
    families = sorted(found)
    scores = np.array([found[family][0] for family in families]).reshape(len(families), len(sharing.map.markers))
    bounds, limits = chromosome_bounds(sharing.map), np.array([found[family][1] for family in families])
    least = np.minimum.reduceat(sharing.entropy[families], bounds[:-1], axis=1)
    informed = np.repeat(least < sharing.bits[families, None] * (1 - 1e-5), np.diff(bounds), axis=1).T
    used = informed.any(axis=0)
    kept = np.array(families, int)[used]
    most = np.array([utmost[family] for family in kept.tolist()])
    return AffectedSharing(sharing.map, kept, scores.T[:, used], limits[used], 1.0 * informed[:, used], most)


def npl(
    parts: Sequence[AffectedSharing], where: GeneticMap, *, permutations: int, alpha: float, seed: int
) -> ScanStatistics:
    """The families of all `parts` count equally. `z` is their mean score in standard errors, and `beta` is delta."""
    scores = np.concatenate([interpolate(part.scores, part.map, where, 0) for part in parts], axis=1)
    informed = np.concatenate([interpolate(part.informed, part.map, where, 0) for part in parts], axis=1) > 0
    limits = np.concatenate([part.limits for part in parts])
    lowest, highest = np.minimum((informed * limits[:, 0]).min(axis=1), -1e-3), (informed * limits[:, 1]).max(axis=1)
    delta, deviate = kong_and_cox(scores, -_INSIDE / np.maximum(highest, 1e-3), -_INSIDE / lowest)
    z = scores.sum(axis=1) / np.sqrt(np.maximum(informed.sum(axis=1), 1))
    shifts = random_shifts(scores, where, permutations, seed)
    null = null_maxima(scores, where, permutations, seed) if shifts is None else _shifted_maxima(scores, limits, shifts)
    # The likelihood is highest where every family shares all it can, and delta is at its bound.
    best = np.log1p((-_INSIDE / lowest)[:, None] * informed * np.concatenate([part.utmost for part in parts]))
    ceiling = float(lod_of(np.sqrt(2 * best.sum(axis=1).max())))
    return replace(calibrated(delta, z, deviate, null, alpha), ceiling=ceiling)


def _shifted_maxima(scores: np.ndarray, limits: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    most = -_INSIDE / limits.min()
    centred = np.maximum(scores - scores.mean(axis=0), limits.min())  # true loci must not raise the threshold
    likely = min(_NEAR_THRESHOLD / np.sqrt((centred**2).mean(axis=0).sum()), 0.99 * most)
    rough = shifted_sums(np.log1p(likely * centred), shifts)
    best = np.argpartition(-rough, min(_CANDIDATES, len(scores) - 1), axis=1)[:, :_CANDIDATES]
    rows = ((best[:, :, None] + shifts[:, None]) % len(scores)).reshape(-1, scores.shape[1])
    deviates = kong_and_cox(np.take_along_axis(centred, rows, axis=0), 0.0, most)[1]
    return np.sort(deviates.reshape(best.shape).max(axis=1))


def kong_and_cox(
    scores: np.ndarray, least: float | np.ndarray, most: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the delta within these bounds that maximises the product of 1 + delta x score.

    Also returns the signed root of twice the log of that product, which is standard normal without linkage.
    """
    scores = np.where(np.abs(scores) < 1e-6, 0, scores)  # rounding must not send delta to a bound
    delta, low, high = np.zeros(len(scores)), np.full(len(scores), least), np.full(len(scores), most)
    bound = np.where(scores.sum(axis=1) > 0, most, least)
    beyond = (bound * (scores / (1 + bound[:, None] * scores)).sum(axis=1) > 0) | (bound == 0)
    delta[beyond], rows = bound[beyond], np.flatnonzero(~beyond)
    for _ in range(_MOST_STEPS):
        terms = scores[rows] / (1 + delta[rows, None] * scores[rows])
        slope = terms.sum(axis=1)
        step = slope / np.maximum((terms**2).sum(axis=1), 1e-300)
        going = np.abs(step) > 1e-9
        if not len(rows := rows[going]):
            break
        at, step = delta[rows], step[going]
        low[rows], high[rows] = np.where(step > 0, at, low[rows]), np.where(step < 0, at, high[rows])
        is_inside = (low[rows] < at + step) & (at + step < high[rows])
        delta[rows] = np.where(is_inside, at + step, (low[rows] + high[rows]) / 2)
    return delta, np.sign(delta) * np.sqrt(np.maximum(2 * np.log1p(delta[:, None] * scores).sum(axis=1), 0))
