"""Biparental crosses: which kind the lines are, and their expected genotypes along the map."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genetic_map import GeneticMap, recombination
from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.kernels.mapping import state_probabilities
from qtlcli.qtl.genome import Genome

GENOTYPING_ERROR = 1e-4
CROSSES = {"dh": "doubled haploids", "bc": "a backcross", "ril": "recombinant inbred lines", "f2": "an F2"}


def cross_type(genome: Genome) -> str | None:
    """'dh', 'bc', 'ril' or 'f2'; None without a cM map, or if the lines are not one cross."""
    panel = genome.lines.panel
    if genome.map.unit != "cM" or panel.step != FULL // 2:
        return None
    if genome.settings.data.cross or not panel.is_cross:
        return genome.settings.data.cross
    sample = np.unique(np.linspace(0, len(panel) - 1, 500).astype(int))
    calls = panel.filled(genome.lines.calls, sample, snap=True)[:, genome.lines.rows]
    if (calls == FULL // 2).mean() > 0.25:
        return "f2" if (calls == FULL).mean() > 0.05 else "bc"
    # Selfing gives more meioses, so a RIL shows more recombination than its map says.
    first = sample[:-1]
    ahead = np.minimum(first + max(1, int(len(panel) * 8 / max(_length(genome.map), 1))), len(panel) - 1)
    linked = (genome.chromosome[first] == genome.chromosome[ahead]) & genome.map.placed[first]
    first, ahead = first[linked], ahead[linked]
    observed = np.abs(np.einsum("ij,ij->i", genome.unit_rows(first), genome.unit_rows(ahead)))
    distance = genome.map.position[ahead] - genome.map.position[first]
    return min(("dh", "ril"), key=lambda kind: abs((1 - 2 * recombination(distance, kind == "ril") - observed).sum()))


def _length(genetic_map: GeneticMap) -> float:
    return sum(float(np.ptp(genetic_map.position[rows])) for rows in genetic_map.chromosomes().values())


def orthonormal(terms: list[np.ndarray], typed: np.ndarray | None = None) -> list[np.ndarray]:
    """Row by row, over the typed lines: centre the terms, and make them orthogonal and of length 1 (or 0)."""
    result: list[np.ndarray] = []
    weight = np.ones(terms[0].shape, np.float32) if typed is None else typed.astype(np.float32)
    for term in terms:
        values = term.astype(np.float32) * weight
        size = np.linalg.norm(values, axis=1, keepdims=True)
        values -= weight * (values.sum(axis=1) / weight.sum(axis=1))[:, None]
        for earlier in result:
            values -= earlier * np.einsum("ij,ij->i", values, earlier)[:, None]
        length = np.linalg.norm(values, axis=1, keepdims=True)
        result.append(values / np.where(length > 1e-4 * size, length, np.inf))
    return result


@dataclass(frozen=True)
class Grid:
    places: GeneticMap  # a place between markers has the name ''
    nearest: np.ndarray  # each place's nearest marker, in genome order
    terms: list[np.ndarray]  # orthonormal, places x lines: additive, and dominance in an F2


def genotype_grid(genome: Genome, kind: str) -> Grid:
    """Expected genotypes at every step of the map and at the markers; of dense markers, at one a step."""
    step, parts = genome.settings.loci.step, []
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
        seen = np.full((len(genome.lines.rows), len(everywhere)), MISSING, np.uint8)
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
    terms = [probabilities[:, -1] - probabilities[:, 0], *([probabilities[:, 1]] if kind == "f2" else [])]
    return Grid(GeneticMap(names, genome.map.chromosome[nearest], position, "cM"), nearest, orthonormal(terms))


def _nearest(sorted_positions: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return np.searchsorted((sorted_positions[1:] + sorted_positions[:-1]) / 2, positions)


def _states(genome: Genome, rows: np.ndarray, kind: str) -> np.ndarray:
    """One chromosome's calls as states, all counting the same parent's allele."""
    lines, markers = genome.lines, genome.order[rows]
    calls = lines.panel.filled(lines.calls, markers, snap=True).take(lines.rows, axis=1)
    if kind == "bc":
        states = (calls > 0).astype(np.uint8)
    else:
        states = calls // (FULL // 2) if kind == "f2" else np.where(calls == FULL // 2, MISSING, calls // FULL)
    top = 2 if kind == "f2" else 1
    turned = np.cumprod(np.where(lines.panel.link[0, markers] < 0, -1, 1)) < 0
    states = np.where(turned[:, None] & (states <= top), top - states, states)
    return np.where(lines.calls[genome.source[rows]].take(lines.rows, axis=1) == MISSING, MISSING, states)


def _chain(distance: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
    r = recombination(np.maximum(distance, 1e-8), kind == "ril")
    s = 1 - r
    if kind != "f2":
        return np.array([[s, r], [r, s]]).transpose(2, 0, 1).copy(), np.array([0.5, 0.5])
    transition = np.array([[s * s, 2 * r * s, r * r], [r * s, s * s + r * r, r * s], [r * r, 2 * r * s, s * s]])
    return transition.transpose(2, 0, 1).copy(), np.array([0.25, 0.5, 0.25])
