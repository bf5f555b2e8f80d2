"""A second test for binary traits and scores among related lines.

Such a trait has a floor and a ceiling. Where a whole subpopulation sits on one, the linear model sees too little
variation within it to explain the step between it and the rest, and credits any marker that tells them apart.
"""

import numpy as np
from scipy.special import log_ndtr

from qtlcli.lazy import lazy
from qtlcli.mixed.logistic import LogisticFit
from qtlcli.qtl.background import Background

_MOST_LEVELS = 10


def is_score(values: np.ndarray) -> bool:
    """Whether the lines' values are of a binary trait, or of a score with a few levels."""
    return len(np.unique(values)) <= _MOST_LEVELS


class ScoreModel:
    def __init__(self, background: Background, values: np.ndarray) -> None:
        self.background, self.y = background, (values - values.min()) / np.ptp(values)
        self._fits: dict[tuple[int, ...], LogisticFit] = {}

    @lazy
    def _kinship(self) -> np.ndarray:
        if self.background.low_rank:
            x = self.background.grid.dosages(self.background.grid.markers).astype(float)
            x /= np.sqrt(np.vdot(x, x) / x.shape[1])
            return x
        gram = self.background.gram().astype(float)
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
        return gram / gram.diagonal().mean()

    def strength(self, place: int, others: list[int]) -> float:
        """-log10 p of the score test of a place's dosage, given the `others`, in a logistic mixed model."""
        own, segment = self.background, self.background.grid.segment_of(place)
        if (key := (segment.span.start, *sorted(others))) not in self._fits:
            design = np.vstack([own.null_design(segment), *map(own.locus_design, key[1:])])
            if len(self._fits) > 3:  # each may hold a matrix of lines x lines
                del self._fits[next(iter(self._fits))]
            self._fits[key] = LogisticFit.of(self.y, design, self._kinship, own.weights)
        z = np.sqrt(self._fits[key].score(own.locus_design(place)[0]))
        return float(-(log_ndtr(-z) + np.log(2)) / np.log(10))
