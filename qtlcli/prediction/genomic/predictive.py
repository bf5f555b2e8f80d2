"""From a mean and a variance on a model's scale to predictions, intervals and rank probabilities in trait units."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from qtlcli.prediction.genomic.transformation import Transformation
from qtlcli.prediction.prediction import Prediction
from qtlcli.prediction.ranks import Distribution


@dataclass(frozen=True)
class Predictive:
    """Means and variances have one entry a line."""

    scale: Transformation
    shape: np.ndarray  # sorted standardised errors; empty where they are normal
    thresholds: np.ndarray | None = None  # between the classes, where the model's scale is a liability

    def shifted(self, offset: float) -> Predictive:
        """With the model's 0 where `offset` was."""
        if self.thresholds is None:
            return replace(self, scale=self.scale.shifted(offset))
        return replace(self, thresholds=self.thresholds - offset)

    def prediction(
        self, mean: np.ndarray, variance: np.ndarray, distribution: Distribution, level: float
    ) -> Prediction:
        """The rank and the percentile are those of the predicted value."""
        deviation, scale, tails = np.sqrt(variance), self.scale, (0.5 - level / 2, 0.5 + level / 2)
        cuts = self.thresholds
        if cuts is None:
            cuts = np.where(np.isinf(distribution.cuts), distribution.cuts, scale.to_model(distribution.edges[1:-1]))
        below = self._cdf((cuts - mean[:, None]) / deviation[:, None])
        if self.thresholds is None:
            lower, upper = (scale.to_trait(mean + deviation * self._quantile(tail)) for tail in tails)
        else:
            lower, upper = (distribution.distinct[(below < tail).sum(axis=1)] for tail in tails)
        predicted = self.expected(mean, variance, distribution)
        placed = distribution.percentile_at(predicted), distribution.rank_at(predicted)
        probabilities = np.diff(below, axis=1, prepend=0, append=1)
        if self.thresholds is not None:  # from classes to the ranks that hold them
            ranks = distribution.rank_at(distribution.distinct)
            probabilities = probabilities @ np.eye(ranks[-1] + 1)[ranks]
        return Prediction(predicted, *placed, lower, upper, probabilities, "interval around the rank")

    def expected(self, mean: np.ndarray, variance: np.ndarray, distribution: Distribution) -> np.ndarray:
        """In trait units."""
        if self.thresholds is None:
            return self.scale.to_trait(mean, variance)
        above = ndtr((mean[:, None] - self.thresholds) / np.sqrt(variance)[:, None])
        return distribution.distinct[0] + above @ np.diff(distribution.distinct)

    def _curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The errors' distribution function, with tails that reach beyond the errors seen."""
        knots = np.concatenate([[1.5 * self.shape[0]], self.shape, [1.5 * self.shape[-1]]])
        return knots, np.linspace(0, 1, len(knots))

    def _cdf(self, z: np.ndarray) -> np.ndarray:
        return np.interp(z, *self._curve()) if len(self.shape) else ndtr(z)

    def _quantile(self, share: float) -> float:
        return float(np.interp(share, *self._curve()[::-1]) if len(self.shape) else ndtri(share))


def error_shape(errors: np.ndarray) -> np.ndarray:
    """Held-out errors, standardised and sorted, if the Jarque-Bera test finds that they are not normal."""
    errors = (errors - errors.mean()) / errors.std()
    statistic = len(errors) * ((errors**3).mean() ** 2 / 6 + ((errors**4).mean() - 3) ** 2 / 24)
    return np.sort(errors) if statistic > 9.21 else errors[:0]  # p < 0.01
