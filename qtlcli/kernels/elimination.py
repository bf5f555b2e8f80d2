"""Recursive elimination in ridge regression, by rank-one updates of the inverse."""

import numpy as np

from qtlcli.kernels.jit import kernel


@kernel
def eliminate(inverse: np.ndarray, weights: np.ndarray, x: np.ndarray, errors: np.ndarray, out: np.ndarray) -> None:
    """Drop the smallest weight until none is left. out[marker] is the rise in squared error when it goes.

    `inverse` is (X'X + ridge)^-1, `x` the test lines' markers x lines, and `errors` their residuals. All are used up.
    """
    name = np.arange(len(weights))
    for last in range(len(weights) - 1, -1, -1):
        least = last
        for marker in range(last):
            if abs(weights[marker]) < abs(weights[least]):
                least = marker
        # Move it to the end, so that what is left stays contiguous.
        name[least], name[last] = name[last], name[least]
        weights[least], weights[last] = weights[last], weights[least]
        for k in range(last + 1):
            inverse[least, k], inverse[last, k] = inverse[last, k], inverse[least, k]
        for k in range(last + 1):
            inverse[k, least], inverse[k, last] = inverse[k, last], inverse[k, least]
        rise, going = 0.0, inverse[last]
        for line in range(len(errors)):
            rise -= errors[line] ** 2
        for marker in range(last + 1):
            share, row, calls = going[marker] / going[last], inverse[marker], x[name[marker]]
            change = share * weights[last]
            for line in range(len(errors)):
                errors[line] += change * calls[line]
            if marker < last:
                weights[marker] -= change
                for k in range(last):
                    row[k] -= share * going[k]
        for line in range(len(errors)):
            rise += errors[line] ** 2
        out[name[last]] = rise
