"""Separate peaks of a LOD curve, and their support intervals."""

from itertools import pairwise

import numpy as np

DROP = 1.5  # LOD


def threshold(maxima: np.ndarray, alpha: float) -> float:
    """The genome-wide threshold, from each permutation's highest statistic."""
    return float(np.quantile(maxima, 1 - alpha, method="higher"))


def support_interval(position: np.ndarray, curve: np.ndarray, peak: int, drop: float = DROP) -> tuple[float, float]:
    """The outermost places within a `drop` in LOD of the peak, widened to the next place on each side."""
    inside = np.flatnonzero(curve >= curve[peak] - drop)
    return float(position[max(inside[0] - 1, 0)]), float(position[min(inside[-1] + 1, len(curve) - 1)])


def to_markers(at: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """An interval, widened to the flanking markers, which lie `at` these ascending positions."""
    return at[at <= low].max(initial=min(low, at[0])), at[at >= high].min(initial=max(high, at[-1]))


def separate_peaks(
    position: np.ndarray, curve: np.ndarray, least: float, apart: float
) -> list[tuple[int, tuple[float, float]]]:
    """One chromosome's peaks above `least`, with their intervals.

    A peak counts if it is `apart` from every higher one, and the curve falls by 1.5 LOD between them.
    """
    peaks: list[int] = []
    for place in np.argsort(-curve, kind="stable")[: np.count_nonzero(curve > least)].tolist():
        if all(
            abs(position[place] - position[other]) > apart
            and curve[min(place, other) : max(place, other)].min() < curve[place] - DROP
            and curve[place] >= curve[np.abs(position - position[place]) <= apart / 4].max()
            for other in peaks
        ):
            peaks.append(place)
    peaks.sort()
    valleys = [0, *(a + int(curve[a:b].argmin()) for a, b in pairwise(peaks)), len(curve) - 1]
    return [
        (peak, support_interval(position[low : high + 1], curve[low : high + 1], peak - low))
        for peak, low, high in zip(peaks, valleys, valleys[1:])
    ]
