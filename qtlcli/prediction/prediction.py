"""What every model predicts."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qtlcli.markers.relationships import NewLines
from qtlcli.prediction.intervals import best_intervals
from qtlcli.prediction.ranks import Distribution


@dataclass(frozen=True)
class Prediction:
    """Every array has one row a line."""

    predicted: np.ndarray
    percentile: np.ndarray
    rank: np.ndarray  # from 0
    lower: np.ndarray
    upper: np.ndarray
    probabilities: np.ndarray | None  # lines x ranks
    nondeterministic: bool

    def columns(self, distribution: Distribution, beta: float, max_width: int) -> dict[str, np.ndarray]:
        """The output columns, with ranks from 1."""
        low, high = self.rank, self.rank
        probabilities = self.probabilities
        if probabilities is None:
            probabilities = np.full((len(self.rank), distribution.k), np.nan)
        elif self.nondeterministic:
            low, high = best_intervals(probabilities, beta, max_width)
        return {
            "predicted": self.predicted,
            "percentile": self.percentile,
            "rank": self.rank + 1,
            "rank_low": low + 1,
            "rank_high": high + 1,
            "value_low": distribution.edges[low],
            "value_high": distribution.edges[high + 1],
            "lower": self.lower,
            "upper": self.upper,
            **{f"p{rank + 1}": probabilities[:, rank].round(8) for rank in range(distribution.k)},
        }


class Fit(Protocol):
    """A fitted model of one trait."""

    @property
    def markers(self) -> np.ndarray | None:
        """The imputer's markers that it needs, or None for all."""

    @property
    def caution(self) -> str:
        """A warning about the fit, or nothing."""

    def predict(
        self, new: NewLines, distribution: Distribution, level: float, errors: np.ndarray | None = None
    ) -> Prediction:
        """With intervals that hold the share `level` of the lines, whose values will have these standard `errors`."""
