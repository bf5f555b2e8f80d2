"""The scale on which a genomic model sees a trait: mean 0, variance 1, and for `nd-bayes` transformed to suit it."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.mixed.eigenbasis import Eigenbasis

_CURVATURES = np.linspace(-0.9, 0.9, 37).round(2)


@dataclass(frozen=True)
class Transformation:
    """z is the standardised trait, and the model sees log(1 + curvature z) / curvature, standardised again."""

    mean: float
    sd: float
    curvature: float = 0.0
    log_mean: float = 0.0
    log_sd: float = 1.0

    @classmethod
    def standardising(cls, values: np.ndarray) -> Transformation:
        return cls(float(values.mean()), float(values.std()))

    @classmethod
    def fitted(cls, values: np.ndarray, basis: Eigenbasis | None) -> Transformation:
        """The curvature under which the kinship model fits best, as in Box and Cox's method, if clearly better.

        Without a kinship's `basis`, skew may be genetic, and so it must be much clearer.
        """
        plain = cls.standardising(values)
        z = plain.to_model(values)
        options = _CURVATURES[np.minimum(_CURVATURES * z.min(), _CURVATURES * z.max()) > -0.9]
        logs = np.array([_shifted_log(z, curvature) for curvature in options])
        rotated, relative, penalty = logs - logs.mean(axis=1, keepdims=True), np.ones((1, len(z))), 10
        if basis:
            rotated, penalty = basis.rotate(rotated), 2
            relative = 1 + np.exp(np.linspace(-5, 5, 21))[:, None] * basis.values
        deviance = (len(z) - 1) * np.log(rotated**2 @ (1 / relative).T) + np.log(relative).sum(axis=1)
        deviance = deviance.min(axis=1) + 2 * np.log1p(options[:, None] * z).sum(axis=1) - penalty * (options == 0)
        best = int(deviance.argmin())
        return cls(plain.mean, plain.sd, float(options[best]), float(logs[best].mean()), float(logs[best].std()))

    def shifted(self, offset: float) -> Transformation:
        """With the model's 0 where `offset` was."""
        return replace(self, log_mean=self.log_mean + self.log_sd * offset)

    def slope(self, values: np.ndarray) -> np.ndarray:
        """Of the model's scale, at values in trait units."""
        return 1 / (self.sd * self.log_sd * (1 + self.curvature * (values - self.mean) / self.sd))

    def to_model(self, values: np.ndarray) -> np.ndarray:
        """From trait units."""
        return (_shifted_log((values - self.mean) / self.sd, self.curvature) - self.log_mean) / self.log_sd

    def to_trait(self, modelled: np.ndarray, variance: np.ndarray | float = 0.0) -> np.ndarray:
        """Back to trait units. With a `variance`, the mean of a normal distribution's image."""
        z = self.log_mean + self.log_sd * modelled
        if self.curvature:
            z = np.expm1(self.curvature * z + 0.5 * variance * (self.curvature * self.log_sd) ** 2) / self.curvature
        return self.mean + self.sd * z


def _shifted_log(z: np.ndarray, curvature: float) -> np.ndarray:
    return np.log1p(curvature * z) / curvature if curvature else z
