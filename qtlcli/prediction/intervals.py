"""Intervals of ranks by Algorithm 1, and intervals of values by conformal prediction."""

import numpy as np


def f_on_hit(length: np.ndarray | int, beta: float) -> np.ndarray | float:
    """The F measure of an interval of `length` ranks that holds the true one."""
    return (1 + beta**2) / (beta**2 + length)


def best_intervals(
    probabilities: np.ndarray, beta: float, max_width: int, holding: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Algorithm 1: each line's first and last rank (from 0) with the greatest expected F. Ties go to the shorter.

    `probabilities` is lines x ranks. With `holding` (lines), only the intervals that hold that rank compete.
    """
    k = probabilities.shape[1]
    spans = np.array([(low, low + length) for length in range(min(max_width, k)) for low in range(k - length)])
    expected = np.array(
        [f_on_hit(high - low + 1, beta) * probabilities[:, low : high + 1].sum(axis=1) for low, high in spans]
    )
    if holding is not None:
        expected[(holding < spans[:, :1]) | (holding > spans[:, 1:])] = -1
    best = spans[np.argmax(expected, axis=0)]
    return best[:, 0], best[:, 1]


def conformal_bounds(residuals: np.ndarray, level: float) -> tuple[float, float]:
    """The range that holds a new residual with probability at least `level`, given n sorted held-out ones.

    The n residuals cut the line into n + 1 equally likely gaps. Each tail gives up its own, so a skewed trait gets a
    skewed interval. With too few residuals for the level, a bound is infinite.
    """
    spare = int((len(residuals) + 1) * (1 - level) + 1e-9)
    padded = np.concatenate([[-np.inf], residuals, [np.inf]])
    return padded[spare // 2], padded[-1 - (spare - spare // 2)]
