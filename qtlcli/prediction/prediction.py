"""What every model predicts."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import Imputer
from qtlcli.markers.relationships import NewLines
from qtlcli.prediction.intervals import best_intervals
from qtlcli.prediction.ranks import Distribution

_STUDY_WIDTH = 2


@dataclass(frozen=True)
class Prediction:
    """Every array has one row a line."""

    predicted: np.ndarray
    percentile: np.ndarray
    rank: np.ndarray  # from 0
    lower: np.ndarray
    upper: np.ndarray
    probabilities: np.ndarray | None  # lines x ranks
    answer: Literal["one rank", "study's interval", "interval around the rank"]

    def columns(self, distribution: Distribution, beta: float, max_width: int | None) -> dict[str, np.ndarray]:
        """The output columns, with ranks from 1. Without a `max_width`, only the study's intervals have a limit."""
        low, high = self.rank, self.rank
        probabilities = np.full((len(self.rank), distribution.k), np.nan if self.probabilities is None else 0.0)
        if (own := self.probabilities) is not None:
            probabilities[:, : own.shape[1]] = own
            if self.answer == "study's interval":
                low, high = best_intervals(own, beta, max_width or _STUDY_WIDTH)
            elif self.answer == "interval around the rank":
                low, high = best_intervals(own, beta, max_width or distribution.k, self.rank)
        value_low, value_high = distribution.span(low, high)
        return {
            "predicted": self.predicted,
            "percentile": self.percentile,
            "rank": self.rank + 1,
            "rank_low": low + 1,
            "rank_high": high + 1,
            "value_low": value_low,
            "value_high": value_high,
            "lower": self.lower,
            "upper": self.upper,
            **{f"p{rank + 1}": probabilities[:, rank].round(8) for rank in range(distribution.k)},
        }


@dataclass(frozen=True)
class TraitCovariance:
    """Of traits that were fitted together. Both are traits x traits, on the model's scales."""

    genetic: np.ndarray
    residual: np.ndarray


class Fit(Protocol):
    """A fitted model of one trait."""

    @property
    def markers(self) -> np.ndarray | None:
        """The imputer's markers that it needs, or None for all."""

    @property
    def caution(self) -> str:
        """A warning about the fit, or nothing."""

    @property
    def is_panel(self) -> bool:
        """Whether those markers are typed on their own, so that nothing can be imputed from others."""

    def slopes(self, imputer: Imputer, training: Dosages | None, distribution: Distribution) -> np.ndarray:
        """For each marker that it needs: an average line's change in trait units, to the minor allele's homozygote."""

    def predict(
        self, new: NewLines, distribution: Distribution, level: float, errors: np.ndarray | None = None
    ) -> Prediction:
        """With intervals that hold the share `level` of the lines, whose values will have these standard `errors`."""
