"""Percentiles and ranks, by the training lines' distribution."""

from dataclasses import dataclass

import numpy as np

from qtlcli.lazy import lazy


@dataclass(frozen=True)
class Distribution:
    values: np.ndarray  # sorted
    k: int
    by_class: bool = False  # each distinct value is a rank of its own, and any further ranks stay empty

    @classmethod
    def of(cls, values: np.ndarray, k: int) -> Distribution:
        return cls(np.sort(values), k)

    @classmethod
    def of_trait(cls, values: np.ndarray, k: int, *, adjusted: bool) -> Distribution:
        """By class, if the trait has no more values than ranks and is not `adjusted` for covariates."""
        return cls(np.sort(values), k, not adjusted and 1 < len(np.unique(values)) <= k)

    @lazy
    def distinct(self) -> np.ndarray:
        return np.unique(self.values)

    @lazy
    def even(self) -> Distribution:
        """As the study's learners need it: with an equal share of the percentiles for each rank."""
        return Distribution(self.distinct, len(self.distinct)) if self.by_class else self

    def place(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Percentiles, 100 (midrank - 0.5) / n for a training value, and ranks from 0."""
        halves = self.values.searchsorted(values, "left") + self.values.searchsorted(values, "right")
        n = len(self.values)
        rank = self.rank_at(values) if self.by_class else np.minimum(halves * self.k // (2 * n), self.k - 1)
        return 50 * halves / n, rank

    def rank_at(self, values: np.ndarray) -> np.ndarray:
        """The rank, from 0, between whose cut points each value lies."""
        return self.cuts.searchsorted(values, "right")

    def value_at(self, percentiles: np.ndarray) -> np.ndarray:
        n = len(self.values)
        return np.interp(percentiles * n / 100 - 0.5, np.arange(n), self.values)

    def percentile_at(self, values: np.ndarray) -> np.ndarray:
        """The smooth inverse of `value_at`, which keeps close predictions apart, and changes rank at the cut points."""
        inner = np.flatnonzero(np.isfinite(self.cuts) & (not self.by_class))
        knots, heights = np.append(self.distinct, self.cuts[inner]), self.place(self.distinct)[0]
        return np.interp(values, np.sort(knots), np.sort(np.append(heights, (inner + 1) * 100 / self.k)))

    @lazy
    def cuts(self) -> np.ndarray:
        """The k - 1 cut points, midway between one rank's values and the next's. Infinite where no line lies beyond."""
        if self.by_class:
            return np.append(self.even.cuts, np.full(self.k - self.even.k, np.inf))
        padded = np.concatenate([[-np.inf], self.values, [np.inf]])
        below = np.searchsorted(self.place(self.values)[1], np.arange(1, self.k))
        return (padded[below] + padded[below + 1]) / 2

    @lazy
    def edges(self) -> np.ndarray:
        """The least value, the cut points, and the greatest."""
        return np.concatenate([[-np.inf], self.cuts, [np.inf]]).clip(self.values[0], self.values[-1])

    def span(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values that the ranks from `low` to `high` cover."""
        return (self.distinct[low], self.distinct[high]) if self.by_class else (self.edges[low], self.edges[high + 1])


def middle_percentile(rank: np.ndarray, k: int) -> np.ndarray:
    return (rank + 0.5) * (100 / k)
