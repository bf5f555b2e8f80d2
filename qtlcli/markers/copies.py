"""Lines that are one genotype under several ids."""

import numpy as np

from qtlcli.markers.genome import Genome
from qtlcli.markers.grid import rows_at_a_time
from qtlcli.runs import slices

_MARKERS, _LINES = 500, 200  # that are sampled
_LEAST_MARKERS, _LEAST_GENOTYPES = 50, 30  # with fewer, different lines can be alike by chance
_SAME, _CLOSE = 0.05, 0.15  # squared distance, over its mean between lines
_COMMON = 0.1  # share of the lines that have a copy


def originals(genome: Genome) -> np.ndarray | None:
    """For each line, the first with its genotype. None unless copies are common, and stand apart from close kin."""
    count, lines = len(genome.order), genome.dosages.lines
    if count < _LEAST_MARKERS:
        return None
    x = genome.dosages.centred(genome.order[:: -(-count // _MARKERS)])
    norms = np.einsum("ij,ij->j", x, x)

    def distances(rows: slice) -> np.ndarray:
        return (norms[rows, None] + norms - 2 * x[:, rows].T @ x) / (2 * norms.mean())

    sample = distances(slice(0, lines, -(-lines // _LINES)))
    same, close = (sample < _SAME).sum(axis=1), (sample < _CLOSE).sum(axis=1)
    if np.mean(same > 1) < max(_COMMON, 2 * np.mean(close > same)):
        return None
    first = np.concatenate([(distances(rows) < _SAME).argmax(axis=1) for rows in slices(lines, rows_at_a_time(lines))])
    while (first != first[first]).any():
        first = first[first]
    return first if len(np.unique(first)) >= _LEAST_GENOTYPES else None
