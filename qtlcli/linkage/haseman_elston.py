"""Haseman-Elston regression along the genome, with p-values from permutations that respect families.

With no linkage, IBD is independent of the trait. So sibships of one size may swap their trait values, and so may
the sibs within one, which keeps every dependence among a sibship's pairs and along the chromosomes. The statistic that
is permuted is the score for the slope at 0. It is the same for the EM and the traditional regression, and it is linear
in the squared differences, so all permutations are one matrix product.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.kernels.haseman_elston import regress
from qtlcli.linkage.markers import interpolate
from qtlcli.linkage.scan import ScanStatistics, lod_of_p
from qtlcli.linkage.sharing import IbdProbabilities

LEAST_PAIRS = 3
_CELLS_PER_BLOCK = 1 << 21
_ROUNDING = 1e-4  # scores that differ by less are equal


@dataclass(frozen=True)
class SibPairs:
    """The sibs who have both genotypes and one trait."""

    sibships: list[np.ndarray]  # for each size: sibships x sibs, as rows of the pedigree
    values: np.ndarray  # everyone's trait

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return [pair for group in self.sibships for sibs in group.tolist() for pair in combinations(sibs, 2)]

    def weights(self, scheme: str) -> np.ndarray:
        sizes = np.concatenate([np.full(count * n * (n - 1) // 2, n) for count, n in map(np.shape, self.sibships)])
        return 2 / sizes if scheme == "2/n" else np.ones(len(sizes))

    def squared_differences(self) -> np.ndarray:
        return np.concatenate([_squared_differences(self.values[group][None]) for group in self.sibships], axis=1)[0]

    def permuted(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Squared differences, permutations x pairs."""
        blocks = []
        for group in self.sibships:
            swapped = rng.permuted(np.tile(np.arange(len(group)), (count, 1)), axis=1)
            blocks.append(_squared_differences(rng.permuted(self.values[group][swapped], axis=2)))
        return np.concatenate(blocks, axis=1)

    def problem(self) -> str | None:
        """Why there can be no scan."""
        if (count := len(self.pairs)) < LEAST_PAIRS:
            return f"it needs {LEAST_PAIRS} pairs of full sibs with genotypes and a value, and has {count}"
        response = self.squared_differences()
        return "it differs by the same amount in every sib pair" if np.ptp(response) <= 1e-12 * response.max() else None


def _squared_differences(values: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(values.shape[2], 1)
    return ((values.take(first, axis=2) - values.take(second, axis=2)) ** 2).reshape(len(values), -1)


def sib_pairs(sibships: Sequence[Sequence[int]], typed: np.ndarray, values: np.ndarray) -> SibPairs:
    usable = typed & ~np.isnan(values)
    by_size: dict[int, list[list[int]]] = {}
    for sibship in sibships:
        if len(sibs := [sib for sib in sibship if usable[sib]]) > 1:
            by_size.setdefault(len(sibs), []).append(sibs)
    return SibPairs([np.array(by_size[size]) for size in sorted(by_size)], values)


def pooled(
    parts: Sequence[tuple[IbdProbabilities, GeneticMap, SibPairs]], where: GeneticMap
) -> tuple[IbdProbabilities, SibPairs]:
    """Several populations as one. Each keeps its own permutations, and has its mean squared difference scaled to 1."""
    pairs, values, sibships, traits, offset = [], [], [], [], 0
    for ibd, own_map, sibs in parts:
        pairs.append(np.array(sibs.pairs) + offset)
        values.append(interpolate(ibd.of(sibs.pairs), own_map, where, 0.25))
        sibships += [group + offset for group in sibs.sibships]
        traits.append(sibs.values / np.sqrt(sibs.squared_differences().mean()))
        offset += len(sibs.values)
    together = IbdProbabilities(np.concatenate(pairs), np.concatenate(values, axis=1))
    return together, SibPairs(sibships, np.concatenate(traits))


def haseman_elston(
    ibd: IbdProbabilities, sibs: SibPairs, *, pair_weights: str, permutations: int, alpha: float, seed: int
) -> ScanStatistics:
    """Regress the pairs' squared differences on their IBD at every marker. `pair_weights` is 'equal' or '2/n'."""
    probabilities = ibd.of(sibs.pairs)
    response, weights = sibs.squared_differences(), sibs.weights(pair_weights)
    unit = response.max()  # so that squaring again cannot overflow
    centre = np.average(response, weights=weights)
    spread = unit * np.sqrt(np.average(((response - centre) / unit) ** 2, weights=weights))
    fit = np.empty((len(probabilities), 3))
    regress(probabilities, (response - centre) / spread, weights, fit)

    unshared = (probabilities[..., 0] - probabilities[..., 1]).T
    rng, block = np.random.default_rng(seed), max(1, _CELLS_PER_BLOCK // len(response))
    scores = np.empty((1 + permutations, len(probabilities)), np.float32)
    scores[0] = ((response - centre) * (weights / spread)).astype(np.float32) @ unshared
    for start in range(1, len(scores), block):
        responses = sibs.permuted(len(scores[start : start + block]), rng)
        scores[start : start + block] = ((responses - centre) * (weights / spread)).astype(np.float32) @ unshared
    score, p, p_genomewide, p_needed = _calibrate(scores, alpha)
    beta, z, z_traditional = fit.T + 0.0
    threshold = float(lod_of_p(np.array(p_needed)))
    return ScanStatistics(beta * spread, z, lod_of_p(p), z_traditional, score, p, p_genomewide, threshold)


def _calibrate(scores: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Row 0 is observed. Standardised scores are pooled over markers, so that a pointwise p can be small.

    Returns each marker's score, p and genome-wide p, and the pointwise p that is significant genome-wide.
    """
    scores -= scores.mean(axis=0, dtype=float).astype(np.float32)
    spread = scores.std(axis=0, dtype=float)
    scores /= np.where(spread > _ROUNDING, spread, np.inf).astype(np.float32)
    observed = scores[0].copy()
    highest = np.sort(scores.max(axis=1))
    pooled = scores.reshape(-1)
    pooled.sort()
    p, p_genomewide = (
        (len(null) - np.searchsorted(null, observed - np.float32(_ROUNDING))) / len(null) for null in (pooled, highest)
    )
    threshold = highest[-max(1, int(np.ceil(alpha * len(highest))))]
    return observed.astype(float), p, p_genomewide, float(1 - np.searchsorted(pooled, threshold) / len(pooled))
