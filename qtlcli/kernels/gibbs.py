"""Gibbs sampling of sparse marker effects, with a kernel term integrated out.

In the kernel's eigenbasis, kernel term plus noise is independent noise whose i-th variance is
genetic x eigenvalue[i] + noise. So the model is a weighted regression, and the two variances mix well.
"""

import numpy as np

from qtlcli.kernels.jit import helper, kernel

_SWAP_REACH = 4
_LONGEST_WAIT = 12


@kernel
def quantise(values: np.ndarray, by_column: np.ndarray, codes: np.ndarray, by_row: np.ndarray) -> None:
    """Write values[j, i] as by_row[j] x codes[j, i] x by_column[i], with codes from -127 to 127."""
    for j in range(len(values)):
        row, out = values[j], codes[j]
        for i in range(len(row)):
            row[i] = row[i] / by_column[i]
        # The bits of a float's magnitude order as integers do, and a maximum of integers vectorises.
        bits, largest = row.view(np.int32), np.int32(0)
        for i in range(len(row)):
            largest = max(largest, np.int32(bits[i] & 0x7FFFFFFF))
        by_row[j] = (np.int32(largest).view(np.float32) + 1e-20) / 127
        factor = np.float32(1 / by_row[j])
        for i in range(len(row)):
            out[i] = np.int8(np.rint(row[i] * factor))


@helper
def _evidence(
    z: np.ndarray, by_marker: np.ndarray, marker: int, weight: np.ndarray, weighted: np.ndarray
) -> tuple[float, float]:
    """The marker's weighted sum of squares, and its product with the weighted residual."""
    squares, product = np.float32(0), np.float32(0)
    for i in range(len(weight)):
        code = np.float32(z[marker, i])
        squares += code * code * weight[i]
        product += code * weighted[i]
    return float(squares) * by_marker[marker] ** 2, float(product) * by_marker[marker]


@helper
def _shift(
    z: np.ndarray, by_marker: np.ndarray, marker: int, change: float, weight: np.ndarray, weighted: np.ndarray
) -> None:
    amount = np.float32(change * by_marker[marker])
    for i in range(len(weight)):
        weighted[i] -= amount * weight[i] * np.float32(z[marker, i])


@helper
def _log_posterior(
    residual: np.ndarray, eigenvalues: np.ndarray, extra: np.ndarray, genetic: float, noise: float, prior: np.ndarray
) -> float:
    """Of the two log variances. The mean takes one degree of freedom, and `extra` are the basis's corrections."""
    squares, log_determinant = 0.0, -np.log(noise)
    for start in range(0, len(residual), 16):  # one logarithm for sixteen terms
        determinant = 1.0
        for i in range(start, min(start + 16, len(residual))):
            variance = genetic * eigenvalues[i] + noise
            squares += residual[i] * residual[i] / variance
            determinant *= variance
        log_determinant += np.log(determinant)
    for i in range(extra.shape[1]):
        variance = genetic * extra[0, i] + noise
        squares += extra[1, i] / variance
        log_determinant += extra[2, i] * np.log(variance)
    return (
        -0.5 * (squares + log_determinant) - prior[0] * np.log(genetic * noise) - prior[1] / genetic - prior[2] / noise
    )


@kernel
def advance_chain(
    z: np.ndarray,
    by_marker: np.ndarray,
    by_direction: np.ndarray,
    eigenvalues: np.ndarray,
    extra: np.ndarray,
    sizes: np.ndarray,
    concentration: np.ndarray,
    stride: int,
    seed: int,
    first: int,
    last: int,
    prior: np.ndarray,
    residual: np.ndarray,
    effect: np.ndarray,
    component: np.ndarray,
    share: np.ndarray,
    variances: np.ndarray,
    effect_sum: np.ndarray,
    dual_sum: np.ndarray,
) -> None:
    """Make the sweeps from `first` up to `last` of y = z' effects + kernel term + noise, with `z` from `quantise`.

    An effect is 0, or normal with variance sizes[c] x scale for a component c from 1; the components' shares are
    Dirichlet(concentration). `prior` holds inverse-gamma parameters: the variances' shape, their two rates, and the
    scale's shape and rate. A sweep visits every `stride`-th marker. A negative `seed` continues this thread's draws.

    The arrays after `prior` are the state: `residual` is y less the effects, and `variances` holds the kernel term's,
    the noise's and the scale. Every sweep adds to the two sums, unless they are empty.
    """
    if seed >= 0:
        np.random.seed(seed)
    markers, n, components = len(z), len(residual), len(sizes)
    active, odds, precisions = np.empty(markers, np.int64), np.zeros(components), np.zeros(components)
    weight, weighted = np.zeros(z.shape[1], np.float32), np.zeros(z.shape[1], np.float32)
    genetic, noise, scale = variances[0], variances[1], variances[2]
    for sweep in range(first, last):
        current = _log_posterior(residual, eigenvalues, extra, genetic, noise, prior)
        for _ in range(3):
            # The data tell the sum of the variances well and their ratio badly, so the two get their own steps.
            whole = (genetic + noise) * np.exp(np.random.normal() * 1.5 / np.sqrt(n))
            ratio = genetic / noise * np.exp(np.random.normal() * min(1.0, 8 / np.sqrt(n)))
            proposed = _log_posterior(
                residual, eigenvalues, extra, whole * ratio / (1 + ratio), whole / (1 + ratio), prior
            )
            if np.log(np.random.random()) < proposed - current:
                genetic, noise, current = whole * ratio / (1 + ratio), whole / (1 + ratio), proposed
        for i in range(n):
            precision = by_direction[i] / (genetic * eigenvalues[i] + noise)
            weight[i], weighted[i] = precision * by_direction[i], precision * residual[i]

        included_odds = 0.0
        for c in range(1, components):
            included_odds += share[c] / share[0]
            precisions[c] = 1 / (sizes[c] * scale)
        for marker in range(sweep % stride, markers, stride):
            squares, product = _evidence(z, by_marker, marker, weight, weighted)
            product += squares * effect[marker]
            top = 0.5 * product * product / (squares + precisions[-1])
            null, luck, chosen, drawn = np.exp(-top), np.random.random(), 0, 0.0
            # No component's Bayes factor exceeds exp(top), so for most markers the draw is known to be 0 already.
            if luck * (null + included_odds) > null:
                odds[0] = share[0] * null
                for c in range(1, components):
                    variance = 1 / (squares + precisions[c])
                    factor = np.exp(0.5 * product * product * variance - top) * np.sqrt(variance * precisions[c])
                    odds[c] = odds[c - 1] + share[c] * factor
                while chosen < components - 1 and luck * odds[-1] > odds[chosen]:
                    chosen += 1
            if chosen:
                precision = squares + precisions[chosen]
                drawn = product / precision + np.random.normal() / np.sqrt(precision)
            if drawn != effect[marker]:
                _shift(z, by_marker, marker, drawn - effect[marker], weight, weighted)
            effect[marker], component[marker] = drawn, chosen

        if stride > _LONGEST_WAIT:  # or an effect would keep one value for many sweeps
            for marker in range(markers):
                if component[marker]:
                    squares, product = _evidence(z, by_marker, marker, weight, weighted)
                    precision = squares + precisions[component[marker]]
                    drawn = (product + squares * effect[marker]) / precision + np.random.normal() / np.sqrt(precision)
                    _shift(z, by_marker, marker, drawn - effect[marker], weight, weighted)
                    effect[marker] = drawn

        large, standardised = 0, 0.0
        for c in range(components):
            odds[c] = 0
        for marker in range(markers):
            if component[marker]:
                odds[component[marker]] += 1
                standardised += effect[marker] * effect[marker] / sizes[component[marker]]
                active[large] = marker
                large += component[marker] >= components - 2
        included = 0.0
        for c in range(1, components):
            included += odds[c]
        odds[0] = markers - included
        scale = (prior[4] + 0.5 * standardised) / np.random.gamma(prior[3] + 0.5 * included, 1.0)
        for c in range(components):
            share[c] = np.random.gamma(concentration[c] + odds[c], 1.0) + 1e-300

        # One marker at a time, a large effect could hardly cross to a linked marker. This move carries it over.
        for _ in range(min(2 * large, 40)):
            slot = int(np.random.random() * large)
            hop = 1 + int(np.random.random() * _SWAP_REACH)
            here = active[slot]
            there = here + (hop if np.random.random() < 0.5 else -hop)
            if there < 0 or there >= markers or component[there]:
                continue
            _shift(z, by_marker, here, -effect[here], weight, weighted)
            prior_precision = 1 / (sizes[component[here]] * scale)
            precision, product = _evidence(z, by_marker, here, weight, weighted)
            other_precision, other_product = _evidence(z, by_marker, there, weight, weighted)
            precision, other_precision = precision + prior_precision, other_precision + prior_precision
            gain = other_product**2 / other_precision - product**2 / precision + np.log(precision / other_precision)
            if np.log(np.random.random()) < 0.5 * gain:
                component[there], component[here], effect[here], active[slot] = component[here], 0, 0.0, there
                here, precision, product = there, other_precision, other_product
            effect[here] = product / precision + np.random.normal() / np.sqrt(precision)
            _shift(z, by_marker, here, effect[here], weight, weighted)

        for i in range(n):
            residual[i] = by_direction[i] * weighted[i] / weight[i]
        for marker in range(len(effect_sum)):
            effect_sum[marker] += effect[marker]
        for i in range(len(dual_sum)):
            dual_sum[i] += genetic * weighted[i] / by_direction[i]
    variances[0], variances[1], variances[2] = genetic, noise, scale
