"""Genotype probabilities along the map of a biparental cross, from a hidden Markov model."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genetic_map import GeneticMap, recombination
from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.kernels.mapping import state_probabilities
from qtlcli.markers.genome import Genome

GENOTYPING_ERROR = 1e-4


@dataclass(frozen=True)
class GenotypeProbabilities:
    places: GeneticMap  # a pseudomarker has the name ''
    nearest: np.ndarray  # each place's nearest marker, in genome order
    values: np.ndarray  # float32, places x genotypes x lines

    def terms(self) -> list[np.ndarray]:
        """Each places x lines: the additive term, and in an F2 dominance."""
        return [self.values[:, -1] - self.values[:, 0], *([self.values[:, 1]] if self.values.shape[1] == 3 else [])]


def genotype_probabilities(genome: Genome, kind: str, *, step: float) -> GenotypeProbabilities:
    """At every `step` cM and at the markers; of dense markers, at one a step. `kind` is the type of cross."""
    parts = []
    for name, rows in genome.map.chromosomes().items():
        if kind in ("f2", "bc") and name.casefold().removeprefix("chr") == "x":
            continue  # its genotypes depend on sex and on the direction of the cross
        at = genome.map.position[rows]
        steps = np.arange(at[0], at[-1], step)
        steps = steps[np.abs(at[_nearest(at, steps)] - steps) > 1e-6]
        everywhere = np.concatenate([at, steps])
        order = np.argsort(everywhere, kind="stable")
        shown = np.ones(len(everywhere), bool)
        if len(at) > (at[-1] - at[0]) / step + 10:
            shown[: len(at)] = np.diff(at // step, prepend=-np.inf) > 0
        seen = np.full((genome.dosages.lines, len(everywhere)), MISSING, np.uint8)
        seen[:, : len(at)] = _states(genome, rows, kind).T
        wanted = np.flatnonzero(shown[order])
        transition, start = _chain(np.diff(everywhere[order]), kind)
        probabilities = np.empty((len(wanted), len(start), len(seen)), np.float32)
        state_probabilities(seen.take(order, axis=1), transition, start, GENOTYPING_ERROR, wanted, probabilities)
        place = order[wanted]
        nearest = np.concatenate([rows, rows[_nearest(at, steps)]])[place]
        parts.append((nearest, place < len(at), everywhere[place], probabilities))
    nearest, is_marker, position, probabilities = (np.concatenate(column) for column in zip(*parts))
    names = [genome.map.markers[marker] if real else "" for marker, real in zip(nearest, is_marker)]
    places = GeneticMap(names, genome.map.chromosome[nearest], position, "cM")
    return GenotypeProbabilities(places, nearest, probabilities)


def _nearest(sorted_positions: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return np.searchsorted((sorted_positions[1:] + sorted_positions[:-1]) / 2, positions)


def _states(genome: Genome, rows: np.ndarray, kind: str) -> np.ndarray:
    """One chromosome's calls as states, all counting the same parent's allele."""
    markers = genome.order[rows]
    calls = genome.dosages.imputed(markers, snap=True)
    if kind == "bc":
        states = (calls > 0).astype(np.uint8)
    else:
        states = calls // (FULL // 2) if kind == "f2" else np.where(calls == FULL // 2, MISSING, calls // FULL)
    top = 2 if kind == "f2" else 1
    turned = np.cumprod(np.where(genome.imputer.link[0, markers] < 0, -1, 1)) < 0
    states = np.where(turned[:, None] & (states <= top), top - states, states)
    return np.where(genome.dosages.raw(markers) == MISSING, MISSING, states)


def _chain(distance: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
    r = recombination(np.maximum(distance, 1e-8), kind == "ril")
    s = 1 - r
    if kind != "f2":
        return np.array([[s, r], [r, s]]).transpose(2, 0, 1).copy(), np.array([0.5, 0.5])
    transition = np.array([[s * s, 2 * r * s, r * r], [r * s, s * s + r * r, r * s], [r * r, 2 * r * s, s * s]])
    return transition.transpose(2, 0, 1).copy(), np.array([0.25, 0.5, 0.25])
