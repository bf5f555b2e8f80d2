"""Models with a predictive distribution: what `gblup`, `nd-bayes` and those built on it share."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import Imputer
from qtlcli.markers.kinship import Kinship
from qtlcli.markers.relationships import NewLines
from qtlcli.mixed.kinship_model import KinshipModel
from qtlcli.prediction.genomic.predictive import Predictive, error_shape
from qtlcli.prediction.genomic.transformation import Transformation
from qtlcli.prediction.prediction import Prediction
from qtlcli.prediction.ranks import Distribution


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
class TestedLines:
    """What their own records of all traits say of the training lines. Each has one entry a line."""

    mean: np.ndarray
    variance: np.ndarray  # of a new measurement
    genetic_error: np.ndarray  # the mean square by which `mean` misses the genetic value


@dataclass(frozen=True)
class GenomicFit:
    """On the model's scale: a kinship term, marker effects, or both. Row 0 of the draws is their posterior mean."""

    predictive: Predictive
    term: KinshipTerm | None
    effects: np.ndarray | None  # draws x markers
    unexplained: float  # the variance of all else that a new line's value adds
    unmarked: float = 0.0  # as much of that as is known to be genetic
    marker_variance: float = 0.0  # among the training lines, of what the effects stand for
    caution: str = ""
    noise: Noise | None = None  # not kept in a model file, whose predictions are for lines that are tested as usual
    markers: np.ndarray | None = None  # of a panel
    pairs: np.ndarray | None = None  # its first markers x the same: the weights of their products
    tested: TestedLines | None = None

    @property
    def is_panel(self) -> bool:
        return self.markers is not None

    def moments(self, new: NewLines, errors: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of each new line's value, on the model's scale, given any standard `errors`."""
        mean, variance = self.genetic_moments(new, additive=False)
        variance += self.unexplained
        if self.tested:
            mean, variance = _or_own(new, mean, self.tested.mean), _or_own(new, variance, self.tested.variance)
        if self.noise and errors is not None:
            variance += np.maximum(self.noise.slope * (errors**2 - self.noise.usual), -0.9 * variance)
        return mean, variance

    def genetic_moments(self, new: NewLines, *, additive: bool) -> tuple[np.ndarray, np.ndarray]:
        """The same for what the markers say of its genetic value, or only of the `additive` part of that."""
        dosages, parts, variance = new.dosages, [], np.zeros(new.dosages.lines)
        if term := self.term:
            kinship, own = new.kinship(term.kinship, additive=additive)
            parts.append(kinship @ term.duals.T)
            variance += np.maximum(term.variance * own - kinship**2 @ term.learned, 0)
        if self.effects is not None and self.markers is not None:
            alone = Dosages(dosages.imputer.unlinked(), dosages.calls)
            x = alone.centred(self.markers).T.astype(float)
            parts.append(x @ self.effects.T)
            if self.pairs is not None:
                first = x[:, : len(self.pairs)]
                parts.append(((first @ self.pairs) * first).sum(axis=1, keepdims=True))
            at_stake = self.effects[0] * alone.imputer.spread[self.markers] / FULL
            variance += at_stake**2 @ (alone.raw(self.markers) == MISSING)
        elif self.effects is not None:
            blocks = dosages.blocks(len(self.effects))
            parts += (dosages.centred(block).T.astype(float) @ self.effects[:, block].T for block in blocks)
        draws = sum(parts[1:], parts[0])
        return draws[:, 0], variance + (draws[:, 1:].var(axis=1) if draws.shape[1] > 1 else 0)

    def additive_effects(self, training: Dosages | None, draws: int | None = 1) -> np.ndarray:
        """Draws x markers: the effects, with the kinship term's additive part among them."""
        result = 0.0 if self.effects is None else self.effects[:draws]
        if (term := self.term) and training:
            by_line = (term.kinship.additive_slope * term.duals[:draws]).astype(np.float32) @ term.kinship.basis.vectors
            result = result + np.hstack([by_line @ training.centred(block).T for block in training.blocks()])
        return np.asarray(result)

    def slopes(self, imputer: Imputer, training: Dosages | None, distribution: Distribution) -> np.ndarray:
        """Of the posterior mean."""
        return self.additive_effects(training)[0] * self.unit(distribution)

    def unit(self, distribution: Distribution) -> float:
        """Trait units to one of the model's, at an average line."""
        return float(self.predictive.slope(np.zeros(1), np.array([self.unexplained]), distribution)[0])

    def predict(
        self, new: NewLines, distribution: Distribution, level: float, errors: np.ndarray | None = None
    ) -> Prediction:
        """With intervals and rank probabilities from the predictive distribution."""
        return self.predictive.prediction(*self.moments(new, errors), distribution, level)

    def genetic_uncertainty(self, new: NewLines, distribution: Distribution) -> tuple[np.ndarray, np.ndarray]:
        """The standard deviation of each line's genetic value about its prediction, in trait units; and reliability.

        Without replicates, a kernel's non-additive part cannot be told from noise. So its variance does not count, and
        what it adds to the prediction counts as an error.
        """
        (additive, error), (mean, variance) = self.genetic_moments(new, additive=True), self.moments(new)
        error, prior = error + self.unmarked + (mean - additive) ** 2, self.marker_variance + self.unmarked
        if self.term:
            prior = prior + self.term.variance * new.kinship(self.term.kinship, additive=True)[1]
        if self.tested:
            error = _or_own(new, error, self.tested.genetic_error)
        slope = self.predictive.slope(mean, variance, distribution)
        return slope * np.sqrt(error), (1 - error / np.maximum(prior, 1e-12)).clip(0, 1)


def _or_own(new: NewLines, values: np.ndarray, own: np.ndarray) -> np.ndarray:
    return values if new.tested is None else np.where(new.tested >= 0, own[new.tested], values)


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
    residual, noise, unmarked = model.residual, None, model.residual / lines
    if weights is not None:
        scale = scale.shifted(float(np.average(scale.to_model(values), weights=weights)))
    if errors is not None:
        # Of the residual, the standard errors account for their share, and the rest is alike for all lines.
        squares = float(np.average(errors**2, weights=weights)) + 1e-300
        slope = min(float(np.mean(scale.slope(values) ** 2)), residual / squares)
        unmarked += residual - slope * squares
        if weights is not None:
            noise = Noise(slope, float(np.median(errors**2)))
            residual += slope * (noise.usual - squares)
    # To that come the errors of the mean and of the covariates' effects, and any that whole groups share.
    excess = 0.0 if group_folds is None else model.excess_variance(group_folds)
    unexplained = residual + model.residual / lines + fixed_df / (lines - fixed_df) + excess
    predictive = Predictive(scale, error_shape(model.leave_one_out()))
    return GenomicFit(predictive, term, None, unexplained, unmarked + excess, noise=noise)
