"""Lines for which a model's intervals may not hold."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.markers.dosages import Dosages

_MOST_MARKERS, _MOST_LINES = 1000, 2000
_MOST_KNOWN = 5000


def reference_lines(lines: int) -> np.ndarray:
    """The training lines that new ones are compared with: all, or an even sample of very many."""
    return np.unique(np.linspace(0, lines - 1, _MOST_KNOWN).round().astype(int))


@dataclass(frozen=True)
class Neighbours:
    """What tells an unusual line: it is further from all training lines than those are from their own nearest."""

    markers: np.ndarray
    known: np.ndarray  # those markers x training lines
    limit: float

    @classmethod
    def of(cls, training: Dosages, markers: np.ndarray) -> Neighbours:
        """By some of these `markers`."""
        markers, calls = _some(markers), training.calls.take(reference_lines(training.lines), axis=1)
        known = replace(training, calls=calls).centred(markers)
        distances = _distances(known[:, :_MOST_LINES], known)
        np.fill_diagonal(distances, np.inf)
        # On a few markers most lines have an exact twin, so a single new combination must not count.
        return cls(markers, known, max(1.05 * float(np.quantile(distances.min(axis=1), 0.995)), 1.5))

    def unusual(self, new: Dosages) -> np.ndarray:
        """One entry a line."""
        return _distances(new.centred(self.markers), self.known).min(axis=1) > self.limit


def same_genotypes(training: Dosages, new: Dosages, rows: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """Whether each new line differs from the training line at its entry of `rows` far less than two lines do."""
    markers = _some(markers)
    ours, theirs = training.raw(markers)[:, rows], new.raw(markers)
    called = (ours != MISSING) & (theirs != MISSING)
    usual = 2 * FULL**2 * training.centred(markers).var(axis=1) @ called
    return ((ours.astype(float) - theirs) ** 2 * called).sum(axis=0) <= 0.15 * usual


def _some(markers: np.ndarray) -> np.ndarray:
    return markers[np.unique(np.linspace(0, len(markers) - 1, _MOST_MARKERS).astype(int))]


def _distances(lines: np.ndarray, known: np.ndarray) -> np.ndarray:
    distances = -2 * lines.T @ known
    distances += np.einsum("ij,ij->j", known, known)
    distances += np.einsum("ij,ij->j", lines, lines)[:, None]
    return distances


@dataclass(frozen=True)
class GenotypeFrequencies:
    """What tells an unusual line, in a model that may hold no line's calls."""

    frequencies: np.ndarray  # markers x genotype classes
    most_surprise: float  # beyond that of every training line

    @classmethod
    def of(cls, training: Dosages) -> GenotypeFrequencies:
        classes = _classes(training)
        counts = np.stack([(classes == level).sum(axis=1) for level in range(FULL // training.imputer.step + 1)], 1)
        frequencies = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
        # One genotype that training never showed, such as a stray heterozygote, must not count.
        return cls(frequencies, float(_surprise(frequencies, classes).max() + np.log(2 * training.lines)))

    def unusual(self, new: Dosages) -> np.ndarray:
        """Whether each new line's genotypes are rarer than any training line's."""
        return _surprise(self.frequencies, _classes(new)) > self.most_surprise


def _classes(dosages: Dosages) -> np.ndarray:
    """Markers x lines: copies of the minor allele, or -1."""
    imputer = dosages.imputer
    calls = dosages.unlinked().imputed(np.arange(len(imputer)))
    return np.where(calls == MISSING, -1, np.rint(calls / imputer.step).astype(int))


def _surprise(frequencies: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each line's negative log probability, less what is expected at the markers where it has a call."""
    logs = np.log(frequencies)
    excess = np.column_stack([(frequencies * logs).sum(axis=1, keepdims=True) - logs, np.zeros(len(logs))])
    return np.take_along_axis(excess, classes, axis=1).sum(axis=0)


def missing_share(calls: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """For each line of `calls` (markers x lines), the share of these markers that it has no call for."""
    missing = np.zeros(calls.shape[1])
    for start in range(0, len(markers), 4096):
        missing += np.count_nonzero(calls[markers[start : start + 4096]] == MISSING, axis=0)
    return missing / max(len(markers), 1)
