"""The hidden Markov model of a cross: genotype probabilities for the scan, and missing calls for prediction."""

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.kernels.calls import imputed_call
from qtlcli.kernels.jit import helper, int64, kernel

UNTYPED = 3  # the row of `emission` for a missing call, after those for the three classes
_UNKNOWN = MISSING - 1  # for now: a missing call whose run has been seen to, and has no call at either end


@helper
def _forward_backward(
    seen: np.ndarray,
    places: np.ndarray,
    count: int,
    emission: np.ndarray,
    transition: np.ndarray,
    start: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
) -> None:
    """For one line at the first `count` of the `places`. `forward` (places x states) ends with the probabilities.

    `seen` holds rows of `emission` (... x states), and `transition[place]` leads from that place to the next.
    """
    states = len(start)
    for t in range(count):
        back, ahead, behind = count - 1 - t, 0.0, 0.0
        for state in range(states):
            f, b = (0.0, 0.0) if t else (start[state], 1.0)
            for other in range(states if t else 0):
                f += forward[t - 1, other] * transition[places[t - 1], other, state]
                later = emission[seen[back + 1], other] * backward[back + 1, other]
                b += transition[places[back], state, other] * later
            forward[t, state], backward[back, state] = f * emission[seen[t], state], b
            ahead, behind = ahead + forward[t, state], behind + b
        for state in range(states):
            forward[t, state] /= ahead
            backward[back, state] /= behind
    for t in range(count):
        both = 0.0
        for state in range(states):
            forward[t, state] *= backward[t, state]
            both += forward[t, state]
        for state in range(states):
            forward[t, state] /= both


@kernel
def state_probabilities(
    seen: np.ndarray, emission: np.ndarray, transition: np.ndarray, start: np.ndarray, out: np.ndarray
) -> None:
    """Along one chromosome. `seen` is lines x places, and `out` is states x places x lines."""
    count, states = seen.shape[1], len(start)
    places, forward, backward = np.arange(count), np.zeros((count, states)), np.zeros((count, states))
    for line in range(len(seen)):
        _forward_backward(seen[line], places, count, emission, transition, start, forward, backward)
        for t in range(count):
            for state in range(states):
                out[state, t, line] = forward[t, state]


@helper
def _shown(call: int, turned: bool, allowed: int) -> int:
    """The row of `emission` for a call. Bit i of `allowed` is set if the cross has the class i."""
    level = ((FULL - call if turned else call) + FULL // 4) // (FULL // 2)
    return level if call != MISSING and (allowed >> level) & 1 else UNTYPED


@kernel
def impute_in_cross(
    calls: np.ndarray,
    wanted: np.ndarray,
    source: np.ndarray,
    flip: np.ndarray,
    neighbour: np.ndarray,
    emission: np.ndarray,
    transition: np.ndarray,
    start: np.ndarray,
    levels: np.ndarray,
    classes: np.ndarray,
    snap: bool,
    out: np.ndarray,
) -> None:
    """Give each call that is MISSING in `out` (`wanted` x lines) its expectation. `levels` are the states' classes.

    The `emission` must allow no error. A call then cuts the chain, and each run of missing ones is a chain of its own.
    One with no call on its chromosome stays MISSING.
    """
    markers, states, allowed = len(source), len(start), int64(0)
    row_of, places, seen = np.full(markers, -1), np.empty(markers, np.int64), np.empty(markers, np.uint8)
    forward, backward = np.empty((markers, states)), np.empty((markers, states))
    for level in levels:
        allowed |= 1 << level
    for index in range(len(wanted)):
        row_of[wanted[index]] = index
    for index in range(len(wanted)):
        own, row = wanted[index], out[index]
        if neighbour[0, own] < 0 and neighbour[1, own] < 0:
            continue
        row_of[own] = index  # a marker may be wanted twice
        for line in range(len(row)):
            if row[line] != MISSING:
                continue
            marker, count, shown = own, int64(0), int64(UNTYPED)
            while shown == UNTYPED and neighbour[0, marker] >= 0 and count < markers:
                marker, count = neighbour[0, marker], count + 1
                shown = _shown(int64(calls[source[marker], line]), flip[marker], allowed)
            places[0], seen[0], count, last = marker, shown, int64(1), int64(UNTYPED)
            while last == UNTYPED and neighbour[1, marker] >= 0 and count < markers:
                marker = neighbour[1, marker]
                last = _shown(int64(calls[source[marker], line]), flip[marker], allowed)
                places[count], seen[count], count = marker, last, count + 1
            _forward_backward(seen, places, count, emission, transition, start, forward, backward)
            for t in range(count):
                marker, value = places[t], 0.0
                if row_of[marker] >= 0 and out[row_of[marker], line] == MISSING:
                    for state in range(states):
                        value += forward[t, state] * levels[state] * (FULL // 2)
                    call = imputed_call(value, classes[marker], int64(FULL // 2), snap)
                    out[row_of[marker], line] = _UNKNOWN if shown == UNTYPED and last == UNTYPED else call
    for index in range(len(wanted)):
        row = out[index]
        for line in range(len(row)):
            row[line] = np.uint8(MISSING) if row[line] == _UNKNOWN else row[line]
