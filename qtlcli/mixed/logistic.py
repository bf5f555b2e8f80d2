"""The logistic mixed model, for a trait that runs from 0 to 1, by Breslow and Clayton's penalised quasi-likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

_MOST_STEPS = 25
_SETTLED = 0.05  # change in any line's logit
_LARGEST_LOGIT = 7.0
_PRIOR_VARIANCE = 25.0  # of a standardised fixed effect. Without a prior, one that predicts perfectly would be infinite
_MOST_GENETIC = 30.0


@dataclass(frozen=True)
class LogisticFit:
    precision: np.ndarray  # lines x lines: of the working trait, with the fixed effects integrated out
    weighted: np.ndarray  # lines: its product with that trait

    @classmethod
    def of(cls, y: np.ndarray, design: np.ndarray, kinship: np.ndarray, weights: np.ndarray | None) -> "LogisticFit":
        """`design` (columns x lines) has columns of length 1, and `kinship` (lines x lines) a mean diagonal of 1.

        A trait of two values has a binomial's variance. For a score with more, that times an estimated dispersion.
        """
        fixed, binary = _PRIOR_VARIANCE * len(y) * design.T @ design, len(np.unique(y)) == 2
        eta, variances = np.full(len(y), logit(y.mean())), np.array([1.0, 1.0 if binary else 0.3])
        for _ in range(_MOST_STEPS):
            mean = expit(eta)
            working = eta + (y - mean) / (mean * (1 - mean))
            noise = 1 / (mean * (1 - mean) * (1 if weights is None else weights))
            precision = np.linalg.inv(fixed + variances[0] * kinship + np.diag(variances[1] * noise))
            weighted, before = precision @ working, eta
            eta = (working - variances[1] * noise * weighted).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)
            if np.abs(eta - before).max() < _SETTLED:
                break
            # One step of average-information REML, which may not go far.
            free = 1 if binary else 2
            parts = np.array([kinship @ weighted, noise * weighted])[:free]
            slopes = parts @ weighted - [np.vdot(precision, kinship), precision.diagonal() @ noise][:free]
            step = np.linalg.lstsq(parts @ precision @ parts.T, slopes, rcond=None)[0]
            variances[:free] = (variances[:free] + step).clip(variances[:free] / 3, variances[:free] * 2)
            variances = variances.clip(1e-3, [_MOST_GENETIC, 1])
        return cls(precision, weighted)

    def score(self, x: np.ndarray) -> float:
        """The chi-squared, on one degree of freedom, for adding `x` (lines) to the fixed effects."""
        return float((x @ self.weighted) ** 2 / max(x @ self.precision @ x, 1e-12))
