"""Lines for which a model's intervals may not hold."""

import numpy as np

from qtlcli.data.genotypes import MISSING
from qtlcli.learn.relationship import Reference

_MOST_MARKERS, _MOST_LINES = 1000, 2000


def unlike_training(reference: Reference, calls: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Whether each new line is further from all training lines than those are from their own nearest neighbours."""
    if not len(markers):
        return np.zeros(calls.shape[1], bool)
    markers = markers[np.unique(np.linspace(0, len(markers) - 1, _MOST_MARKERS).astype(int))]
    known = reference.panel.centred(reference.calls, markers, reference.rows)
    new = reference.panel.centred(calls, markers, np.arange(calls.shape[1]))
    usual = _nearest(known[:, :_MOST_LINES], known, itself=True)
    # On a few markers most lines have an exact twin, so a single new combination must not count.
    return _nearest(new, known) > max(1.05 * np.quantile(usual, 0.995), 1.5)


def _nearest(lines: np.ndarray, known: np.ndarray, itself: bool = False) -> np.ndarray:
    nearest = []
    for start in range(0, lines.shape[1], _MOST_LINES):
        part = lines[:, start : start + _MOST_LINES]
        distances = (part**2).sum(axis=0)[:, None] + (known**2).sum(axis=0) - 2 * part.T @ known
        if itself:
            np.fill_diagonal(distances, np.inf)
        nearest.append(distances.min(axis=1))
    return np.concatenate(nearest)


def missing_share(calls: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """For each line, the share of these markers that it has no call for."""
    gaps = np.zeros(calls.shape[1])
    for start in range(0, len(markers), 4096):
        gaps += np.count_nonzero(calls[markers[start : start + 4096]] == MISSING, axis=0)
    return gaps / max(len(markers), 1)
