"""The scale on which a genomic model sees a trait: mean 0, variance 1, and for `nd-bayes` bent to suit the trait."""

from dataclasses import dataclass

import numpy as np

from qtlcli.learn.relationship import Spectrum

_BENDS = np.linspace(-0.9, 0.9, 37).round(2)


@dataclass(frozen=True)
class Scale:
    """z is the standardised trait, and the model sees log(1 + bend z) / bend, standardised again."""

    mean: float
    spread: float
    bend: float = 0.0
    bent_mean: float = 0.0
    bent_spread: float = 1.0

    @classmethod
    def plain(cls, values: np.ndarray) -> "Scale":
        return cls(float(values.mean()), float(values.std()))

    @classmethod
    def fitted(cls, values: np.ndarray, spectrum: Spectrum) -> "Scale":
        """The bend under which the kernel model fits best, as in Box and Cox's method, if it is clearly better."""
        plain = cls.plain(values)
        z = plain.to_model(values)
        bends = _BENDS[np.minimum(_BENDS * z.min(), _BENDS * z.max()) > -0.9]
        bent = np.array([_bent(z, bend) for bend in bends])
        rotated = (bent - bent.mean(axis=1, keepdims=True)).astype(np.float32) @ spectrum.vectors.T
        relative = 1 + np.exp(np.linspace(-5, 5, 21))[:, None] * spectrum.values
        deviance = (len(z) - 1) * np.log(rotated**2 @ (1 / relative).T) + np.log(relative).sum(axis=1)
        deviance = deviance.min(axis=1) + 2 * np.log1p(bends[:, None] * z).sum(axis=1) - 2 * (bends == 0)
        best = int(deviance.argmin())
        return cls(plain.mean, plain.spread, float(bends[best]), float(bent[best].mean()), float(bent[best].std()))

    def to_model(self, values: np.ndarray) -> np.ndarray:
        return (_bent((values - self.mean) / self.spread, self.bend) - self.bent_mean) / self.bent_spread

    def to_trait(self, modelled: np.ndarray, variance: np.ndarray | float = 0.0) -> np.ndarray:
        """Back to trait units. With a `variance`, the mean of a normal distribution's image."""
        bent = self.bent_mean + self.bent_spread * modelled
        if self.bend:
            bent = np.expm1(self.bend * bent + 0.5 * variance * (self.bend * self.bent_spread) ** 2) / self.bend
        return self.mean + self.spread * bent


def _bent(z: np.ndarray, bend: float) -> np.ndarray:
    return np.log1p(bend * z) / bend if bend else z
