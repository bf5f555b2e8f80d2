"""Whether lines are one biparental cross, and of which type. Only the calls that they have are looked at."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from qtlcli.data.genetic_map import recombination
from qtlcli.data.genotypes import FULL, MISSING, Genotypes
from qtlcli.kernels.calls import centre_calls, pair_sums
from qtlcli.markers.x_chromosome import x_names

CrossType = Literal["dh", "bc", "ril", "f2"]
_APART = 8.0  # cM between the markers whose linkage tells doubled haploids from recombinant inbred lines


def correlations(calls: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of rows of `calls` (markers x lines), over the lines that are typed at both."""
    sums = np.empty((6, len(first)), np.int64)
    pair_sums(calls, first, second, sums)
    n, a, b, aa, bb, ab = sums
    return (n * ab - a * b) / np.sqrt(np.maximum((n * aa - a * a).astype(float) * (n * bb - b * b), 1))


@dataclass(frozen=True)
class Autosomes:
    """The usable markers in genome order, but for X: its males look inbred, and its sexes like subpopulations."""

    genotypes: Genotypes
    rows: np.ndarray  # markers: in the calls
    chromosome: np.ndarray  # markers: a number for each, and -1 for none

    @classmethod
    def of(cls, genotypes: Genotypes, source: np.ndarray, chromosomes: dict[str, np.ndarray]) -> Autosomes:
        """`source` are the usable rows of the calls, and `chromosomes` index those. X stays if it is all there is."""
        unplaced, x = np.ones(len(source), bool), x_names(chromosomes)
        for own in chromosomes.values():
            unplaced[own] = False
        parts = [np.flatnonzero(unplaced), *(own for name, own in chromosomes.items() if name not in x)]
        parts = parts if any(map(len, parts)) else [parts[0], *chromosomes.values()]
        numbers = np.repeat(np.arange(-1, len(parts) - 1), list(map(len, parts)))
        last = -len(parts[0])
        return cls(genotypes, np.roll(source[np.concatenate(parts)], last), np.roll(numbers, last))

    def _sample(self, size: int) -> np.ndarray:
        """Evenly spaced markers."""
        count = len(self.rows)
        return np.arange(count) if count <= size else np.linspace(0, count - 1, size).astype(int)

    def has_subpopulations(self) -> bool:
        """Whether markers on different chromosomes are correlated, as they are among families or subpopulations."""
        sample, places = self._sample(400), self.genotypes.map
        apart = self.chromosome[sample, None] != self.chromosome[sample]
        if (places and places.unit == "cM" and not apart.any()) or len(sample) < 20:
            return False
        calls = self.genotypes.calls[self.rows[sample]]
        unit, known = np.empty(calls.shape, np.float32), (calls != MISSING).astype(np.float32)
        counts = known.sum(axis=1)
        centre_calls(calls, np.einsum("ij,ij->i", calls, known) / counts.astype(float), unit)
        unit /= np.sqrt(np.einsum("ij,ij->i", unit, unit))[:, None]
        # Markers that are typed in the same few lines are more correlated by chance.
        known /= counts[:, None]
        high = (unit @ unit.T) ** 2 > 1.75 * 0.455 * (known @ known.T)  # the median of chi-squared is 0.455
        pairs = apart if apart.any() else ~np.eye(len(sample), dtype=bool)
        return bool(2 * np.count_nonzero(high & pairs) > np.count_nonzero(pairs))

    def cross_type(self) -> CrossType:
        """Of diploid lines that are one cross, and have a cM map."""
        assert self.genotypes.map is not None
        sample, position = self._sample(500), self.genotypes.map.position[self.rows]
        calls = self.genotypes.calls[self.rows[sample]]
        typed = np.count_nonzero(calls != MISSING, axis=1)
        heterozygous = np.count_nonzero((calls > FULL // 4) & (calls < FULL - FULL // 4), axis=1)
        if heterozygous.sum() > 0.25 * typed.sum():
            first = np.count_nonzero(calls <= FULL // 4, axis=1)
            return "f2" if np.minimum(first, typed - heterozygous - first).sum() > 0.05 * typed.sum() else "bc"
        # Selfing gives more meioses, so a RIL shows more recombination than its map says.
        length = np.nansum(np.diff(position)[np.diff(self.chromosome) == 0])
        ahead = np.minimum(sample + max(1, int(len(position) * _APART / max(length, 1))), len(position) - 1)
        linked = (self.chromosome[sample] == self.chromosome[ahead]) & (self.chromosome[sample] >= 0)
        sample, ahead = sample[linked], ahead[linked]
        observed = np.abs(correlations(self.genotypes.calls, self.rows[sample], self.rows[ahead]))
        distance = position[ahead] - position[sample]
        once, selfed = (abs((1 - 2 * recombination(distance, own) - observed).sum()) for own in (False, True))
        return "dh" if once <= selfed else "ril"
