"""Gross errors: plots far beyond the tail of their environment's residuals."""

import numpy as np
import pandas as pd

from qtlcli.trials.patterns import commonest_share

_LEAST = 5.0  # robust standard deviations, however light the tail
_CHANCE = 0.01  # that the fitted tail reaches past the cut in any plot
_SCORE_VALUES = 12


def excess(values: np.ndarray, standardised: np.ndarray, environment: np.ndarray) -> np.ndarray:
    """How far each plot is from what was expected, as a multiple of the cut; 0 where that cannot be judged.

    `standardised` are the plots' deleted residuals over their standard deviations, or NaN.
    """
    known = ~np.isnan(standardised)
    if known.sum() < 20:
        return np.zeros(len(values))
    # The errors inflate their own environment's variance, so its bulk gives the scale. A small one leans on the rest.
    grouped = pd.Series(standardised).groupby(environment)
    centred = standardised - grouped.transform("median").to_numpy()
    own = pd.Series(np.abs(centred)).groupby(environment).transform("quantile", 0.8).to_numpy() / 1.2816
    plots = grouped.transform("count").to_numpy()
    scale = (plots * own + 10 * np.nanquantile(np.abs(centred), 0.8) / 1.2816) / (plots + 10)
    z = np.nan_to_num(centred / np.where(scale > 0, scale, np.inf))
    result = np.abs(z) / np.where(z > 0, _cut(z[known]), _cut(-z[known]))
    return np.where(_can_be_judged(values, environment), result, 0)


def _cut(z: np.ndarray) -> float:
    """Where an exponential tail through two upper quantiles runs out."""
    count, ordered = len(z), np.sort(z)[::-1]
    outer = max(3, count // 25)
    inner = min(4 * outer, count // 2)
    slope = (ordered[outer] - ordered[inner]) / np.log(inner / outer)
    return max(_LEAST, float(ordered[outer] + slope * np.log(outer / _CHANCE)))


def _can_be_judged(values: np.ndarray, environment: np.ndarray) -> np.ndarray:
    """A rare class of a score is no error, nor is any usual value where most plots tie, as when few have lodged."""
    distinct = np.unique(values)
    is_lumpy = (commonest_share(values, environment)[environment] > 0.4) | (len(distinct) <= _SCORE_VALUES)
    low, high = distinct[min(1, len(distinct) - 1)], distinct[max(len(distinct) - 2, 0)]
    reach = 2 * (high - low) if len(distinct) > 3 else np.inf
    return ~is_lumpy | (values > high + reach) | (values < low - reach)


def long_tail(values: np.ndarray, environment: np.ndarray) -> int:
    """1 or -1 if the bulk of the values is skewed that way within environments, else 0."""
    grouped = pd.Series(values).groupby(environment)
    centred = (values - grouped.transform("median")) / grouped.transform("std").replace(0, np.nan)
    low, high = np.abs(np.nan_to_num(centred.quantile([0.05, 0.95])))
    return int(high > 1.25 * low) - int(low > 1.25 * high)


def symmetrised(values: np.ndarray, side: int) -> np.ndarray:
    """On a logarithmic scale that draws in the tail on that `side`. Past the bulk's other end, it is straight."""
    turned = side * values
    if side > 0 and turned.min() > 0 and np.quantile(turned, 0.05) < 0.5 * np.median(turned):
        return np.log(turned)
    low = np.quantile(turned, 0.01)
    above = turned - low
    above /= 0.25 * (np.median(above[above > 0]) if above.max() > 0 else 1)
    return side * (np.log1p(above.clip(0)) + above.clip(max=0))
