"""Genotype probabilities along one chromosome of a biparental cross, from a hidden Markov model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qtlcli.data.genetic_map import recombination
from qtlcli.data.genotypes import FULL
from qtlcli.kernels.hidden_markov import UNTYPED, state_probabilities
from qtlcli.markers.x_chromosome import XGroup, call_classes

_NOT_FIRST, _NOT_LAST = UNTYPED + 1, UNTYPED + 2  # the partial calls


class HiddenMarkov(NamedTuple):
    """The states are genotypes."""

    emission: np.ndarray  # what may be seen x states
    transition: np.ndarray  # gaps x states x states
    start: np.ndarray  # states
    levels: np.ndarray  # states: the class of call that each gives

    @classmethod
    def of(cls, levels: tuple[int, ...], r: np.ndarray, error: float) -> HiddenMarkov:
        """For lines that can have these two classes, or the three of an F2. A call of another class says nothing.

        `r` (gaps) are recombination fractions, and `error` is the share of calls that are wrong.
        """
        emission, s = np.ones((_NOT_LAST + 1, len(levels))), 1 - r
        emission[list(levels)] = np.where(np.eye(len(levels)), 1 - error, error / (len(levels) - 1))
        if len(levels) == 3:
            emission[_NOT_FIRST] = error, 1 - error / 2, 1 - error / 2
            emission[_NOT_LAST] = emission[_NOT_FIRST, ::-1]
            start = [0.25, 0.5, 0.25]
            transition = [[s * s, 2 * r * s, r * r], [r * s, s * s + r * r, r * s], [r * r, 2 * r * s, s * s]]
        else:
            if levels[0] == 0:
                emission[_NOT_FIRST] = emission[levels[1]]
            if levels[1] == 2:
                emission[_NOT_LAST] = emission[levels[0]]
            start, transition = [0.5, 0.5], [[s, r], [r, s]]
        return cls(emission, np.array(transition).transpose(2, 0, 1).copy(), np.array(start), np.array(levels))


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
    ) -> Chain:
        """`calls` and `ruled_out` are markers x lines, in order of `position`, and count one parent's allele."""
        steps = np.arange(position[0], position[-1], step)
        nearest = np.searchsorted((position[1:] + position[:-1]) / 2, steps)
        apart = np.abs(position[nearest] - steps) > step / 3
        everywhere = np.concatenate([position, steps[apart]])
        seen = np.full((len(everywhere), calls.shape[1]), UNTYPED, np.uint8)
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
            _, heterozygous, last = self._posterior(self.seen, (0, 1, 2))
            return np.stack([last + heterozygous / 2, heterozygous])
        if cross == "bc" and (self.seen == 1).sum() > (self.seen == 2).sum():
            return self._posterior(self.seen, (0, 1))[1:] / 2
        return self._posterior(self.seen, (0, 2), selfed=cross == "ril")[1:] / (2 if cross == "bc" else 1)

    def x(self, groups: list[XGroup]) -> np.ndarray:
        """Terms x places x lines: the expected share of the counted allele, then the same within each later group."""
        terms = np.zeros((max(len(groups), 1), *self.seen.T.shape), np.float32)
        for own, group in zip(terms, groups):
            low, high = group.dosages
            shares = low + (high - low) * self._posterior(self.seen[group.lines], group.classes)[1]
            terms[0][:, group.lines] = own[:, group.lines] = shares
        return terms

    def _posterior(self, seen: np.ndarray, levels: tuple[int, ...], selfed: bool = False) -> np.ndarray:
        """States x places x lines."""
        model = HiddenMarkov.of(levels, recombination(np.maximum(np.diff(self.position), 1e-10), selfed), self.error)
        out = np.empty((len(levels), *seen.T.shape), np.float32)
        state_probabilities(seen, model.emission, model.transition, model.start, out)
        return out
