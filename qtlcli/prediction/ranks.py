"""Percentiles and ranks, by the training lines' distribution."""

from dataclasses import dataclass

import numpy as np

from qtlcli.lazy import lazy


@dataclass(frozen=True)
class Distribution:
    values: np.ndarray  # sorted
    k: int

    @classmethod
    def of(cls, values: np.ndarray, k: int) -> "Distribution":
        return cls(np.sort(values), k)

    def place(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Percentiles, 100 (midrank - 0.5) / n for a training value, and ranks from 0."""
        halves = self.values.searchsorted(values, "left") + self.values.searchsorted(values, "right")
        n = len(self.values)
        return 50 * halves / n, np.minimum(halves * self.k // (2 * n), self.k - 1)

    def value_at(self, percentiles: np.ndarray) -> np.ndarray:
        n = len(self.values)
        return np.interp(percentiles * n / 100 - 0.5, np.arange(n), self.values)

    def percentile_at(self, values: np.ndarray) -> np.ndarray:
        """The smooth inverse of `value_at`, which keeps close predictions apart."""
        distinct = np.unique(self.values)
        return np.interp(values, distinct, self.place(distinct)[0])

    @lazy
    def cuts(self) -> np.ndarray:
        """The k - 1 cut points, midway between one rank's values and the next's. Infinite where no line lies beyond."""
        padded = np.concatenate([[-np.inf], self.values, [np.inf]])
        below = np.searchsorted(self.place(self.values)[1], np.arange(1, self.k))
        return (padded[below] + padded[below + 1]) / 2

    @lazy
    def edges(self) -> np.ndarray:
        """The least value, the cut points, and the greatest."""
        return np.concatenate([[-np.inf], self.cuts, [np.inf]]).clip(self.values[0], self.values[-1])


def middle_percentile(rank: np.ndarray, k: int) -> np.ndarray:
    return (rank + 0.5) * (100 / k)
