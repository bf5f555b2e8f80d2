"""The logistic mixed model, for a trait that runs from 0 to 1, by Breslow and Clayton's penalised quasi-likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from qtlcli.runs import slices

_MOST_STEPS = 25
_SETTLED = 0.05  # change in any line's logit
_LARGEST_LOGIT = 7.0
_PRIOR_VARIANCE = 25.0  # of a standardised fixed effect. Without a prior, one that predicts perfectly would be infinite
_MOST_GENETIC = 30.0
_LINES_AT_A_TIME = 2048


class _ByLines:
    """The inverse of the working trait's covariance: `fixed`'s products + `genetic` x `kinship` + diagonal `noise`.

    `traces` are those of its products with the last two terms.
    """

    def __init__(self, fixed: np.ndarray, kinship: np.ndarray, genetic: float, noise: np.ndarray) -> None:
        covariance = fixed.T @ fixed
        covariance += genetic * kinship
        covariance[np.diag_indices(len(noise))] += noise
        self._matrix = np.linalg.inv(covariance)
        self.traces = np.array([genetic * np.vdot(self._matrix, kinship), self._matrix.diagonal() @ noise])

    def times(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self._matrix


class _ByMarkers:
    """The same by Woodbury's identity, where the kinship is the products of a few `markers` (markers x lines)."""

    def __init__(self, fixed: np.ndarray, markers: np.ndarray, genetic: float, noise: np.ndarray) -> None:
        self._fixed, self._markers, self._noise = fixed, markers, noise
        prior = np.repeat([1, 1 / genetic], [len(fixed), len(markers)])
        products = np.diag(prior)
        for lines in slices(len(noise), _LINES_AT_A_TIME):
            part = np.vstack([fixed[:, lines], markers[:, lines]]) / np.sqrt(noise[lines])
            products += part @ part.T
        self._inverse = np.linalg.inv(products)
        spent = 1 - prior * self._inverse.diagonal()
        self.traces = np.array([spent[len(fixed) :].sum(), len(noise) - spent.sum()])

    def times(self, rows: np.ndarray) -> np.ndarray:
        weighted, count = rows / self._noise, len(self._fixed)
        effects = np.concatenate([weighted @ self._fixed.T, weighted @ self._markers.T], axis=-1) @ self._inverse
        return weighted - (effects[..., :count] @ self._fixed + effects[..., count:] @ self._markers) / self._noise


@dataclass(frozen=True)
class LogisticFit:
    precision: _ByLines | _ByMarkers  # of the working trait, with the fixed effects integrated out
    weighted: np.ndarray  # lines: its product with that trait

    @classmethod
    def of(cls, y: np.ndarray, design: np.ndarray, kinship: np.ndarray, weights: np.ndarray | None) -> LogisticFit:
        """`design` (columns x lines) has columns of length 1. `kinship` has a mean diagonal of 1, and is given as lines
        x lines, or as fewer rows (markers x lines) whose products it is.

        A trait of two values has a binomial's variance. For a score with more, that times an estimated dispersion.
        """
        fixed, binary, whole = (
            np.sqrt(_PRIOR_VARIANCE * len(y)) * design,
            len(np.unique(y)) == 2,
            len(kinship) == len(y),
        )
        eta, variances = np.full(len(y), logit(y.mean())), np.array([1.0, 1.0 if binary else 0.3])
        for _ in range(_MOST_STEPS):
            mean = expit(eta)
            working = eta + (y - mean) / (mean * (1 - mean))
            noise = 1 / (mean * (1 - mean) * (1 if weights is None else weights))
            precision = (_ByLines if whole else _ByMarkers)(fixed, kinship, variances[0], variances[1] * noise)
            weighted, before = precision.times(working), eta
            eta = (working - variances[1] * noise * weighted).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)
            if np.abs(eta - before).max() < _SETTLED:
                break
            # One step of average-information REML, which may not go far.
            free = 1 if binary else 2
            parts = np.array([kinship @ weighted if whole else kinship @ weighted @ kinship, noise * weighted])[:free]
            slopes = parts @ weighted - (precision.traces / variances)[:free]
            step = np.linalg.lstsq(precision.times(parts) @ parts.T, slopes, rcond=None)[0]
            variances[:free] = (variances[:free] + step).clip(variances[:free] / 3, variances[:free] * 2)
            variances = variances.clip(1e-3, [_MOST_GENETIC, 1])
        return cls(precision, weighted)

    def score(self, x: np.ndarray) -> float:
        """The chi-squared, on one degree of freedom, for adding `x` (lines) to the fixed effects."""
        return float((x @ self.weighted) ** 2 / max(self.precision.times(x) @ x, 1e-12))
