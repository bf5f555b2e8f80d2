"""Models on all markers, which have a predictive distribution: what `gblup` and `nd-bayes` share."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from qtlcli.learn.forecast import Forecast, NewLines
from qtlcli.learn.ranks import Distribution
from qtlcli.learn.relationship import Spectrum
from qtlcli.learn.scale import Scale
from qtlcli.learn.training import Lines

_normal_cdf = np.vectorize(lambda z: 0.5 * math.erfc(-z / math.sqrt(2)), otypes=[float])


@dataclass(frozen=True)
class GenomicFit:
    """On the model's scale. Row 0 of the draws is their posterior mean."""

    spectrum: Spectrum
    scale: Scale
    genetic: float  # variance of the kernel term
    noise: float  # and of all else that a new line's value adds
    duals: np.ndarray  # draws x eigenvectors: the kernel term's coefficients
    learned: np.ndarray  # by eigenvector: how much of the kernel term's variance the training lines remove
    effects: np.ndarray | None  # draws x markers
    shape: np.ndarray  # sorted standardised errors; empty where they are normal
    caution: str = ""
    markers: None = None

    def forecast(self, new: NewLines, distribution: Distribution, level: float) -> Forecast:
        kernel, own = self.spectrum.extend(*new.products)
        draws = kernel @ self.duals.T
        if self.effects is not None:
            lines = np.arange(len(draws))
            for block in new.panel.blocks(max(len(lines), len(self.effects))):
                draws += new.panel.centred(new.calls, block, lines).T.astype(float) @ self.effects[:, block].T
        variance = np.maximum(self.genetic * own - kernel**2 @ self.learned, 0) + self.noise
        if len(self.duals) > 1:
            variance += draws[:, 1:].var(axis=1)
        centre, deviation, scale = draws[:, 0], np.sqrt(variance), self.scale
        cuts = np.where(np.isinf(distribution.cuts), distribution.cuts, scale.to_model(distribution.edges[1:-1]))
        below = self._cdf((cuts - centre[:, None]) / deviation[:, None])
        probabilities = np.diff(below, axis=1, prepend=0, append=1)
        lower, upper = (
            scale.to_trait(centre + deviation * self._quantile(0.5 + half)) for half in (-level / 2, level / 2)
        )
        predicted = scale.to_trait(centre, variance)
        percentile = distribution.percentile_at(predicted)
        return Forecast(predicted, percentile, probabilities.argmax(axis=1), lower, upper, probabilities, True)

    def _curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The errors' distribution function, with tails that reach beyond the errors seen."""
        knots = np.concatenate([[1.5 * self.shape[0]], self.shape, [1.5 * self.shape[-1]]])
        return knots, np.linspace(0, 1, len(knots))

    def _cdf(self, z: np.ndarray) -> np.ndarray:
        return np.interp(z, *self._curve()) if len(self.shape) else _normal_cdf(z)

    def _quantile(self, share: float) -> float:
        return float(np.interp(share, *self._curve()[::-1])) if len(self.shape) else NormalDist().inv_cdf(share)


def error_shape(spectrum: Spectrum, residuals: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Standardised leave-one-out errors of the kernel term, if the Jarque-Bera test finds that they are not normal."""
    vectors = spectrum.vectors
    precision = np.einsum("i,ij,ij->j", (1 / variances).astype(np.float32), vectors, vectors)
    errors = (residuals / variances).astype(np.float32) @ vectors / np.sqrt(precision, dtype=float)
    errors = (errors - errors.mean()) / errors.std()
    statistic = len(errors) * ((errors**3).mean() ** 2 / 6 + ((errors**4).mean() - 3) ** 2 / 24)
    return np.sort(errors) if statistic > 9.21 else errors[:0]  # p < 0.01


def unexplained(lines: Lines, spectrum: Spectrum, residuals: np.ndarray, variances: np.ndarray, noise: float) -> float:
    """The noise, plus the errors of the mean and of the covariates' effects, plus any that whole groups share."""
    n, spent = len(residuals), lines.covariate_basis.shape[1]
    result = noise * (1 + 1 / n) + spent / (n - spent)
    if lines.cohort.trial.groups is None:
        return result
    # Leave each inner fold's groups out, in closed form, and see by how much the errors pass what the model expects.
    whitened, excess = spectrum.vectors / np.sqrt(variances, dtype=np.float32)[:, None], 0.0
    weighted = (residuals / np.sqrt(variances)) @ whitened
    for fold in np.unique(lines.inner_folds):
        out = lines.inner_folds == fold
        covariance = np.linalg.inv(whitened[:, out].T @ whitened[:, out] - 1 / (n * noise))
        excess += ((covariance @ weighted[out]) ** 2).sum() - covariance.trace()
    return result + max(excess, 0.0) / n
