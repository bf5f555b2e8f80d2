"""Genotype probabilities along one chromosome of a biparental cross, from a hidden Markov model."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genetic_map import recombination
from qtlcli.data.genotypes import FULL
from qtlcli.kernels.mapping import state_probabilities
from qtlcli.markers.x_chromosome import XGroup, call_classes

_UNTYPED, _NOT_FIRST, _NOT_LAST = 3, 4, 5  # what may be seen, after the three classes of call


@dataclass(frozen=True)
class Chain:
    """One chromosome's markers, and pseudomarkers in the gaps between them."""

    position: np.ndarray  # places, in cM
    nearest: np.ndarray  # places: the nearest marker
    is_marker: np.ndarray  # places
    seen: np.ndarray  # uint8, lines x places
    error: float  # the share of calls that are wrong

    @classmethod
    def of(
        cls, position: np.ndarray, calls: np.ndarray, ruled_out: np.ndarray | None, *, step: float, error: float
    ) -> "Chain":
        """`calls` and `ruled_out` are markers x lines, in order of `position`, and count one parent's allele."""
        steps = np.arange(position[0], position[-1], step)
        nearest = np.searchsorted((position[1:] + position[:-1]) / 2, steps)
        apart = np.abs(position[nearest] - steps) > step / 3
        everywhere = np.concatenate([position, steps[apart]])
        seen = np.full((len(everywhere), calls.shape[1]), _UNTYPED, np.uint8)
        typed = seen[: len(calls)]
        typed[:] = call_classes(calls)
        if ruled_out is not None:
            typed[ruled_out == 0], typed[ruled_out == FULL] = _NOT_FIRST, _NOT_LAST
        order = np.argsort(everywhere, kind="stable")
        nearest = np.concatenate([np.arange(len(calls)), nearest[apart]])[order]
        return cls(everywhere[order], nearest, order < len(calls), np.ascontiguousarray(seen[order].T), error)

    def autosome(self, cross: str) -> np.ndarray:
        """Terms x places x lines: the expected share of the counted allele and, in an F2, of heterozygosity."""
        if cross == "f2":
            _, heterozygous, last = self._intercross()
            return np.stack([last + heterozygous / 2, heterozygous])
        if cross == "bc" and (self.seen == 1).sum() > (self.seen == 2).sum():
            return self._two_genotypes(self.seen, (0, 1))[None] / 2
        return self._two_genotypes(self.seen, (0, 2), selfed=cross == "ril")[None] / (2 if cross == "bc" else 1)

    def x(self, groups: list[XGroup]) -> np.ndarray:
        """Terms x places x lines: the expected share of the counted allele, then the same within each later group."""
        terms = np.zeros((max(len(groups), 1), *self.seen.T.shape), np.float32)
        for own, group in zip(terms, groups):
            low, high = group.dosages
            shares = low + (high - low) * self._two_genotypes(self.seen[group.lines], group.classes)
            terms[0][:, group.lines] = own[:, group.lines] = shares
        return terms

    def _two_genotypes(self, seen: np.ndarray, classes: tuple[int, int], selfed: bool = False) -> np.ndarray:
        """Places x lines: the probability of the second class. A call of neither class says nothing."""
        emission, (first, second) = np.ones((6, 2)), classes
        emission[first], emission[second] = (1 - self.error, self.error), (self.error, 1 - self.error)
        if first == 0:
            emission[_NOT_FIRST] = emission[second]
        if second == 2:
            emission[_NOT_LAST] = emission[first]
        r = self._recombination(selfed)
        return _posterior(seen, emission, np.array([[1 - r, r], [r, 1 - r]]), [0.5, 0.5])[1]

    def _intercross(self) -> np.ndarray:
        """Genotypes x places x lines."""
        error, r = self.error, self._recombination(False)
        emission, s = np.ones((6, 3)), 1 - r
        emission[:3] = np.where(np.eye(3), 1 - error, error / 2)
        emission[_NOT_FIRST] = error, 1 - error / 2, 1 - error / 2
        emission[_NOT_LAST] = emission[_NOT_FIRST, ::-1]
        transition = np.array([[s * s, 2 * r * s, r * r], [r * s, s * s + r * r, r * s], [r * r, 2 * r * s, s * s]])
        return _posterior(self.seen, emission, transition, [0.25, 0.5, 0.25])

    def _recombination(self, selfed: bool) -> np.ndarray:
        return recombination(np.maximum(np.diff(self.position), 1e-10), selfed)


def _posterior(seen: np.ndarray, emission: np.ndarray, transition: np.ndarray, start: list[float]) -> np.ndarray:
    """States x places x lines. `transition` is states x states x gaps."""
    out = np.empty((len(start), *seen.T.shape), np.float32)
    state_probabilities(seen, emission, transition.transpose(2, 0, 1).copy(), np.array(start), out)
    return out
