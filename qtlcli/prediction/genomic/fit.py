"""Models on all markers, which have a predictive distribution: what `gblup` and `nd-bayes` share."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from qtlcli.markers.kinship import Kinship
from qtlcli.markers.relationships import NewLines
from qtlcli.mixed.kinship_model import KinshipModel
from qtlcli.prediction.genomic.transformation import Transformation
from qtlcli.prediction.prediction import Prediction
from qtlcli.prediction.ranks import Distribution

_normal_cdf = np.vectorize(lambda z: 0.5 * math.erfc(-z / math.sqrt(2)), otypes=[float])


@dataclass(frozen=True)
class KinshipTerm:
    """The part of a breeding value that is predicted from relatives."""

    kinship: Kinship
    variance: float
    duals: np.ndarray  # draws x directions: its coefficients
    learned: np.ndarray  # directions: how much of its variance the training lines remove


@dataclass(frozen=True)
class Noise:
    """How a line's residual variance grows with the square of its value's standard error."""

    slope: float
    usual: float  # the median training line's squared standard error


@dataclass(frozen=True)
class GenomicFit:
    """On the model's scale: a kinship term, marker effects, or both. Row 0 of the draws is their posterior mean."""

    scale: Transformation
    term: KinshipTerm | None
    effects: np.ndarray | None  # draws x markers
    unexplained: float  # the variance of all else that a new line's value adds
    shape: np.ndarray  # sorted standardised errors; empty where they are normal
    caution: str = ""
    noise: Noise | None = None  # not kept in a model file, whose predictions are for lines that are tested as usual
    markers: None = None

    def moments(self, new: NewLines, errors: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of each new line's value, on the model's scale, given any standard `errors`."""
        dosages, parts, variance = new.dosages, [], np.full(new.dosages.lines, self.unexplained)
        if self.noise and errors is not None:
            variance += self.noise.slope * (errors**2 - self.noise.usual)
        if term := self.term:
            kinship, own = term.kinship.extend(new.products, new.norms)
            parts.append(kinship @ term.duals.T)
            variance += np.maximum(term.variance * own - kinship**2 @ term.learned, 0)
        if self.effects is not None:
            blocks = dosages.blocks(len(self.effects))
            parts += (dosages.centred(block).T.astype(float) @ self.effects[:, block].T for block in blocks)
        draws = sum(parts[1:], parts[0])
        return draws[:, 0], variance + (draws[:, 1:].var(axis=1) if draws.shape[1] > 1 else 0)

    def predict(
        self, new: NewLines, distribution: Distribution, level: float, errors: np.ndarray | None = None
    ) -> Prediction:
        """With intervals and rank probabilities from the predictive distribution."""
        centre, variance = self.moments(new, errors)
        deviation, scale = np.sqrt(variance), self.scale
        cuts = np.where(np.isinf(distribution.cuts), distribution.cuts, scale.to_model(distribution.edges[1:-1]))
        below = self._cdf((cuts - centre[:, None]) / deviation[:, None])
        probabilities = np.diff(below, axis=1, prepend=0, append=1)
        lower, upper = (
            scale.to_trait(centre + deviation * self._quantile(0.5 + half)) for half in (-level / 2, level / 2)
        )
        predicted = scale.to_trait(centre, variance)
        percentile = distribution.percentile_at(predicted)
        return Prediction(predicted, percentile, probabilities.argmax(axis=1), lower, upper, probabilities, True)

    def _curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The errors' distribution function, with tails that reach beyond the errors seen."""
        knots = np.concatenate([[1.5 * self.shape[0]], self.shape, [1.5 * self.shape[-1]]])
        return knots, np.linspace(0, 1, len(knots))

    def _cdf(self, z: np.ndarray) -> np.ndarray:
        return np.interp(z, *self._curve()) if len(self.shape) else _normal_cdf(z)

    def _quantile(self, share: float) -> float:
        return float(np.interp(share, *self._curve()[::-1])) if len(self.shape) else NormalDist().inv_cdf(share)


def genomic_fit(
    values: np.ndarray,
    scale: Transformation,
    model: KinshipModel,
    term: KinshipTerm,
    *,
    fixed: np.ndarray,
    errors: np.ndarray | None,
    group_folds: np.ndarray | None,
) -> GenomicFit:
    """A fit with no marker effects, and with what `model` leaves of the training lines' `values` as its errors."""
    (lines, fixed_df), weights = fixed.shape, model.basis.weights
    residual, noise = model.residual, None
    if weights is not None:
        scale = scale.shifted(float(np.average(scale.to_model(values), weights=weights)))
    if weights is not None and errors is not None:
        # Of the residual, the standard errors account for their share, and the rest is alike for all lines.
        squares = float(np.mean(weights * errors**2))
        slope = min(float(np.mean(scale.slope(values) ** 2)), residual / squares)
        noise = Noise(slope, float(np.median(errors**2)))
        residual += slope * (noise.usual - squares)
    # To that come the errors of the mean and of the covariates' effects, and any that whole groups share.
    unexplained = residual + model.residual / lines + fixed_df / (lines - fixed_df)
    if group_folds is not None:
        unexplained += model.excess_variance(group_folds)
    return GenomicFit(scale, term, None, unexplained, _error_shape(model), noise=noise)


def _error_shape(model: KinshipModel) -> np.ndarray:
    """Sorted, standardised leave-one-out errors, if the Jarque-Bera test finds that they are not normal."""
    errors = model.leave_one_out()
    errors = (errors - errors.mean()) / errors.std()
    statistic = len(errors) * ((errors**3).mean() ** 2 / 6 + ((errors**4).mean() - 3) ** 2 / 24)
    return np.sort(errors) if statistic > 9.21 else errors[:0]  # p < 0.01
