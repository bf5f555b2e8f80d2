"""What every model predicts, and the lines that it is asked about."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qtlcli.lazy import lazy
from qtlcli.learn.intervals import best_intervals
from qtlcli.learn.panel import Panel
from qtlcli.learn.ranks import Distribution
from qtlcli.learn.relationship import Reference


class NewLines:
    """Calls to predict from, row for row like the training calls. Models of one training set share the comparison."""

    def __init__(self, panel: Panel, calls: np.ndarray, compare: Callable[[], np.ndarray]) -> None:
        self.panel, self.calls, self._compare = panel, calls, compare

    @classmethod
    def against(cls, reference: Reference, calls: np.ndarray) -> "NewLines":
        """In double precision, so that a line's prediction does not depend on which others come with it."""
        return cls(reference.panel, calls, lambda: reference.compare(calls, np.float64))

    @lazy
    def products(self) -> tuple[np.ndarray, np.ndarray]:
        """Inner products of the centred dosages with the training lines', and with themselves."""
        lines = np.arange(self.calls.shape[1])
        blocks = (self.panel.centred(self.calls, block, lines) for block in self.panel.blocks(len(lines)))
        return self._compare(), np.sum([np.einsum("ij,ij->j", x, x, dtype=float) for x in blocks], axis=0)


@dataclass(frozen=True)
class Forecast:
    predicted: np.ndarray
    percentile: np.ndarray
    rank: np.ndarray  # from 0
    lower: np.ndarray
    upper: np.ndarray
    probabilities: np.ndarray | None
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
    """A fitted model of one trait. It is a dataclass of plain data, so that a model file can hold it."""

    @property
    def markers(self) -> np.ndarray | None:
        """The panel's markers that it needs, or None for all."""

    @property
    def caution(self) -> str: ...

    def forecast(self, new: NewLines, distribution: Distribution, level: float) -> Forecast: ...
