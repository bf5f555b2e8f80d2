"""Nonparametric linkage: allele sharing among affected relatives, with the LOD of Kong and Cox's linear model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.linkage.markers import interpolate
from qtlcli.linkage.scan import ScanStatistics, calibrated, null_maxima
from qtlcli.linkage.sharing import Sharing

_MOST_STEPS = 60
_INSIDE = 1 - 1e-9  # at its bounds, the model gives some inheritance no probability


@dataclass(frozen=True)
class AffectedSharing:
    map: GeneticMap
    families: np.ndarray  # the index of each that can show linkage
    scores: np.ndarray  # markers x families: of mean 0 and, were inheritance known, variance 1 without linkage
    limits: np.ndarray  # families x 2: the least and the most that each can score


def affected_sharing(sharing: Sharing, trait: str, affected: np.ndarray) -> AffectedSharing:
    """A family whose affected fit in no one piece is scored by the sum over their pairs."""
    whole = sharing.affected.get(trait, {})
    found = {family: own for family, own in whole.items() if own[1][1] > own[1][0]}
    sums = sharing.sums(affected[sharing.ibd.pairs].all(axis=1) & ~np.isin(sharing.family, list(whole)))
    for family, excess, null in zip(sums.families.tolist(), sums.excess.T, sums.null):
        if spread := null.std():
            extremes = min(null.min(), excess.min()), max(null.max(), excess.max())
            found[family] = excess / spread, np.array(extremes) / spread
    families = sorted(found)
    scores = np.array([found[family][0] for family in families]).reshape(len(families), len(sharing.map.markers))
    return AffectedSharing(sharing.map, np.array(families, int), scores.T, np.array([found[f][1] for f in families]))


def npl(
    parts: Sequence[AffectedSharing], where: GeneticMap, *, permutations: int, alpha: float, seed: int
) -> ScanStatistics:
    """The families of all `parts` count equally. `z` is their mean score in standard errors, and `beta` is delta."""
    scores = np.concatenate([interpolate(part.scores, part.map, where, 0) for part in parts], axis=1)
    limits = np.concatenate([part.limits for part in parts])
    delta, ratio = kong_and_cox(scores, -_INSIDE / limits.max(), -_INSIDE / limits.min())
    z, deviate = scores.sum(axis=1) / np.sqrt(len(limits)), np.sign(delta) * np.sqrt(ratio)
    return calibrated(delta, z, deviate, null_maxima(scores, where, permutations, seed), alpha)


def kong_and_cox(scores: np.ndarray, least: float, most: float) -> tuple[np.ndarray, np.ndarray]:
    """Each row's delta within these bounds that maximises the product of 1 + delta x score, and 2 log of that."""
    scores = np.where(np.abs(scores) < 1e-6, 0, scores)  # rounding must not send delta to a bound
    delta, low, high = np.zeros(len(scores)), np.full(len(scores), least), np.full(len(scores), most)
    bound = np.where(scores.sum(axis=1) > 0, most, least)
    beyond = bound * (scores / (1 + bound[:, None] * scores)).sum(axis=1) > 0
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
    return delta, np.maximum(2 * np.log1p(delta[:, None] * scores).sum(axis=1), 0)
