"""Models with a predictive distribution: what `gblup`, `nd-bayes` and those built on it share."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import Imputer
from qtlcli.markers.line_kernel import LineKernel
from qtlcli.markers.relationships import NewLines
from qtlcli.mixed.kinship_model import KinshipModel
from qtlcli.prediction.genomic.interactions import Interactions
from qtlcli.prediction.genomic.predictive import Predictive, error_shape
from qtlcli.prediction.genomic.term import KinshipTerm
from qtlcli.prediction.genomic.transformation import Transformation
from qtlcli.prediction.prediction import Prediction
from qtlcli.prediction.ranks import Distribution

_LEAST_GENETIC = 1 / 3  # of a training line's non-additive part: loci that the markers tag badly end up there too


@dataclass(frozen=True)
class Noise:
    """How a line's residual variance grows with the square of its value's standard error."""

    slope: float
    usual: float  # the median training line's squared standard error


@dataclass(frozen=True)
class TestedLines:
    """What their own records of all traits say of the training lines. Each has one entry a line."""

    measured: np.ndarray  # whether it has a record of this trait
    mean: np.ndarray
    variance: np.ndarray  # of a new measurement
    genetic_error: np.ndarray  # the mean square by which `mean` misses the genetic value


@dataclass(frozen=True, eq=False)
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
    interactions: Interactions | None = None  # beside a term with a marker kernel

    @property
    def is_panel(self) -> bool:
        return self.markers is not None

    def moments(self, new: NewLines, errors: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of each new line's value, on the model's scale, given any standard `errors`."""
        mean, variance = self.genetic_moments(new, additive=False)
        variance = variance + self.unexplained
        if self.tested:
            mean, variance = _or_own(new, mean, self.tested.mean), _or_own(new, variance, self.tested.variance)
        if (own := self.interactions) and self.term:
            features = new.features(self.term.kernel)[0]
            change, copies = new.once(self, "interactions", lambda: own.of_lines(features))
            kept = 1 - new.may_be_training * self._own_record(new, copies) * (1 - _LEAST_GENETIC)
            mean, variance = mean + kept * change, np.maximum(variance - kept * own.gain, variance / 10)
        if (term := self.term) and (doubted := self._doubted(new)).any():
            additive, error = self.genetic_moments(new, additive=True)
            rest = (new.features(term.kernel)[1] - new.features(term.kernel, additive=True)[1]).clip(0)
            mean = mean + doubted * (additive - mean)
            variance = variance + doubted * (error + term.variance * rest + self.unexplained - variance)
        if self.noise and errors is not None:
            variance += np.maximum(self.noise.slope * (errors**2 - self.noise.usual), -0.9 * variance)
        return mean, variance

    def _doubted(self, new: NewLines) -> np.ndarray:
        """For each line, the share of the kernel's non-additive part that is left out.

        For a training line, that part is mostly its own record's residual, and so may be nothing but noise.
        """
        if not (self.term and self.term.kernel.kind == "radial" and new.may_be_training):
            return np.zeros(new.dosages.lines)
        assert isinstance(self.term.kernel, LineKernel)
        return self._own_record(new, new.copies(self.term.kernel)) * (1 - max(self.term.confirmed, _LEAST_GENETIC))

    def _own_record(self, new: NewLines, copies: np.ndarray) -> np.ndarray:
        """Of the records of so many training lines with its genotypes, the share that may be each line's own."""
        share = (copies > 0) / copies.clip(1)
        return _or_own(new, share, self.tested.measured) if self.tested else share

    def genetic_moments(self, new: NewLines, *, additive: bool) -> tuple[np.ndarray, np.ndarray]:
        """The same for what the markers say of its genetic value, or only of the `additive` part of that."""
        return new.once(self, additive, lambda: self._genetic_moments(new, additive))

    def _genetic_moments(self, new: NewLines, additive: bool) -> tuple[np.ndarray, np.ndarray]:
        draws, variance = new.once(self, "markers", lambda: self._from_markers(new.dosages))
        if self.term:
            of_term = self.term.moments(new, additive=additive)
            draws, variance = draws + of_term[0], variance + of_term[1]
        return draws[:, 0], variance + (draws[:, 1:].var(axis=1) if draws.shape[1] > 1 else 0)

    def _from_markers(self, dosages: Dosages) -> tuple[np.ndarray, np.ndarray]:
        """Lines x draws: the sums of their marker effects. And the variance that missing calls add on a panel."""
        parts, variance = [], np.zeros(dosages.lines)
        if self.effects is not None and self.markers is not None:
            alone = dosages.unlinked()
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
        return sum(parts, np.zeros((dosages.lines, 1))), variance

    def additive_effects(self, training: Dosages | None, draws: int | None = 1) -> np.ndarray:
        """Draws x markers: the effects, with the kinship term's additive part among them."""
        result = 0.0 if self.effects is None else self.effects[:draws]
        return np.asarray(result + self.term.effects(training, draws) if self.term and training else result)

    def slopes(self, imputer: Imputer, training: Dosages | None, distribution: Distribution) -> np.ndarray:
        """Of the posterior mean."""
        return self.additive_effects(training)[0] * self.unit(distribution)

    def unit(self, distribution: Distribution) -> float:
        """Trait units to one of the model's, at an average line."""
        high, low = self.predictive.expected(np.array([0.01, -0.01]), np.full(2, self.unexplained), distribution)
        return float(high - low) / 0.02

    def predict(
        self, new: NewLines, distribution: Distribution, level: float, errors: np.ndarray | None = None
    ) -> Prediction:
        """With intervals and rank probabilities from the predictive distribution."""
        return self.predictive.prediction(*self.moments(new, errors), distribution, level)

    def genetic_uncertainty(self, new: NewLines, distribution: Distribution) -> tuple[np.ndarray, np.ndarray]:
        """The standard deviation of each line's genetic value about its prediction, in trait units; and reliability.

        As far as no replicates confirm it, a kernel's non-additive part cannot be told from noise. So its variance
        does not count, and what it adds to the prediction counts as an error.
        """
        (additive, error), (mean, variance) = self.genetic_moments(new, additive=True), self.moments(new)
        error, prior = error + (mean - additive) ** 2, np.full(len(mean), self.marker_variance + self.unmarked, float)
        if term := self.term:
            if term.confirmed:
                error += term.confirmed * (self.genetic_moments(new, additive=False)[1] - error)
            part, whole = (new.features(term.kernel, additive=own)[1] for own in (True, False))
            prior += term.variance * (part + term.confirmed * (whole - part))
        error += self.unmarked
        if self.tested:
            error = np.where(self._doubted(new) > 0, error, _or_own(new, error, self.tested.genetic_error))
        error = np.minimum(error, variance)
        high, low = (
            self.predictive.expected(mean + step, variance - 0.9 * error, distribution)
            for step in (np.sqrt(error), -np.sqrt(error))
        )
        return (high - low) / 2, (1 - error / np.maximum(prior, 1e-12)).clip(0, 1)

    @property
    def hidden_variance(self) -> float:
        """The genetic variance that replicates show, and additive marker effects do not hold."""
        return self.unmarked + (self.term.confirmed * self.term.rest if self.term else 0)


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
        slope = float(np.mean(scale.slope(values) ** 2))
        term, slope = term.confirmed_by(slope * squares - residual), min(slope, residual / squares)
        unmarked += residual - slope * squares
        if weights is not None:
            noise = Noise(slope, float(np.median(errors**2)))
            residual += slope * (noise.usual - squares)
    # To that come the errors of the mean and of the covariates' effects, and any that whole groups share.
    excess = 0.0 if group_folds is None else model.excess_variance(group_folds)
    unexplained = residual + model.residual / lines + fixed_df / (lines - fixed_df) + excess
    exact = None if model.basis.matrix is None else term.coefficients[0] / term.variance
    predictive = Predictive(scale, error_shape(model.leave_one_out(exact)))
    return GenomicFit(predictive, term, None, unexplained, unmarked + excess, noise=noise)
