"""Marker statistics and imputation, on calls of one byte (markers x lines)."""

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.kernels.jit import helper, int32, int64, kernel

REACH = 30  # markers to each side that are searched for a call


@kernel
def marker_sums(calls: np.ndarray, step: int, out: np.ndarray) -> None:
    """Per marker, over the lines with a call: count, sum, sum of squares, and the classes seen.

    A class is a multiple of `step`; bit i is set if some call is exactly i x step or, for a homozygote, rounds
    to it. (A call that was imputed as the mean rounds to the heterozygote, and must not create one.)
    """
    for marker in range(calls.shape[0]):
        row = calls[marker]
        count, total, squares = 0, 0, 0
        for line in range(len(row)):
            used = int32(row[line] != MISSING)
            value = int32(row[line]) * used
            count += used
            total += value
            squares += value * value
        classes = 0
        for level in range(FULL // step + 1):
            nearest = np.uint8(255)  # above `low`; a call below it wraps round
            low = np.uint8(level * step if level * step < FULL else FULL - step // 2 + 1)
            high = np.uint8(level * step if level else step // 2 - 1)
            for line in range(len(row)):
                nearest = min(nearest, np.uint8(row[line] - low))
            classes |= int64(nearest <= high - low) << level
        out[0, marker], out[1, marker], out[2, marker], out[3, marker] = count, total, squares, classes


@kernel
def pair_sums(calls: np.ndarray, first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    """Per pair of markers, over the lines with both calls: count and the sums of a, b, aa, bb and ab."""
    for pair in range(len(first)):
        one, other = calls[first[pair]], calls[second[pair]]
        count, sa, sb, saa, sbb, sab = 0, 0, 0, 0, 0, 0
        for line in range(len(one)):
            used = int32((one[line] != MISSING) & (other[line] != MISSING))
            a, b = int32(one[line]) * used, int32(other[line]) * used
            count, sa, sb, saa, sbb, sab = count + used, sa + a, sb + b, saa + a * a, sbb + b * b, sab + a * b
        out[0, pair], out[1, pair], out[2, pair] = count, sa, sb
        out[3, pair], out[4, pair], out[5, pair] = saa, sbb, sab


@helper
def nearest_class(value: float, classes: int, step: int) -> int:
    """The nearest of a marker's classes. A tie goes to the lower, which is the commoner allele."""
    best, distance = 0, np.inf
    for level in range(FULL // step + 1):
        if (classes >> level) & 1 and abs(value - level * step) < distance - 1e-9:
            best, distance = level * step, abs(value - level * step)
    return best


@helper
def imputed_call(value: float, classes: int, step: int, snap: bool) -> int:
    """An expected dosage as a call, or with `snap` as the marker's nearest class."""
    return nearest_class(value, classes, step) if snap else int(value + 0.5)


@helper
def _flank(
    calls: np.ndarray,
    line: int,
    marker: int,
    side: int,
    source: np.ndarray,
    flip: np.ndarray,
    neighbour: np.ndarray,
    link: np.ndarray,
    centre: np.ndarray,
    spread: np.ndarray,
) -> tuple[float, float]:
    """The nearest call on one side: its correlation with the marker, and its standardised value."""
    correlation = 1.0
    for _ in range(REACH):
        correlation *= link[side, marker]
        marker = neighbour[side, marker]
        if marker < 0:
            break
        call = calls[source[marker], line]
        if call != MISSING:
            return correlation, ((FULL - call if flip[marker] else call) - centre[marker]) / spread[marker]
    return 0.0, 0.0


@kernel
def impute_calls(
    calls: np.ndarray,
    wanted: np.ndarray,
    source: np.ndarray,
    flip: np.ndarray,
    neighbour: np.ndarray,
    link: np.ndarray,
    centre: np.ndarray,
    spread: np.ndarray,
    classes: np.ndarray,
    step: int,
    snap: bool,
    out: np.ndarray,
) -> None:
    """Oriented calls of the `wanted` markers, with missing ones imputed from each line's own flanking calls.

    This is the best linear guess, if correlations multiply along a chromosome. A missing call with no flanking one
    stays MISSING. With `snap`, values go to the marker's nearest class.
    """
    for index in range(len(wanted)):
        marker = wanted[index]
        row, result, turned = calls[source[marker]], out[index], flip[marker]
        incomplete, between, mirror = False, False, np.uint8(FULL)
        for line in range(len(row)):
            call = row[line]
            result[line] = np.uint8(mirror - call) if turned & (call != MISSING) else call
        for line in range(len(row)):
            call = row[line]
            incomplete |= call == MISSING
            between |= (call != 0) & (call != FULL // 2) & (call != FULL) & (call != MISSING)
        if snap and between:
            for line in range(len(row)):
                if result[line] != MISSING:
                    result[line] = nearest_class(float(result[line]), classes[marker], step)
        if not incomplete or (neighbour[0, marker] < 0 and neighbour[1, marker] < 0):
            continue
        for line in range(len(row)):
            if row[line] == MISSING:
                a, left = _flank(calls, line, marker, int64(0), source, flip, neighbour, link, centre, spread)
                b, right = _flank(calls, line, marker, int64(1), source, flip, neighbour, link, centre, spread)
                if a != 0 or b != 0:
                    guess = (a * (1 - b * b) * left + b * (1 - a * a) * right) / (1 - a * a * b * b)
                    value = min(max(centre[marker] + spread[marker] * guess, 0.0), float(FULL))
                    result[line] = imputed_call(value, classes[marker], step, snap)


@kernel
def centre_calls(calls: np.ndarray, mean: np.ndarray, out: np.ndarray) -> None:
    """Dosages less each marker's mean, which also stands in for any call that is still missing."""
    for marker in range(calls.shape[0]):
        row, result, middle = calls[marker], out[marker], np.float32(mean[marker])
        for line in range(len(row)):
            call = row[line]
            result[line] = np.float32(0) if call == MISSING else (np.float32(call) - middle) * np.float32(1 / FULL)
