"""Gibbs sampling of sparse marker effects, with a kernel term integrated out.

In the kernel's eigenbasis, kernel term plus noise is independent noise whose i-th variance is
genetic x eigenvalue[i] + noise. So the model is a weighted regression, and the two variances mix well.
"""

import numpy as np

from qtlcli.kernels.jit import helper, kernel

_SWAP_REACH = 4


@helper
def _evidence(z: np.ndarray, marker: int, weight: np.ndarray, weighted: np.ndarray) -> tuple[float, float]:
    """The marker's weighted sum of squares, and its product with the weighted residual."""
    squares, product = np.float32(0), np.float32(0)
    for i in range(len(weight)):
        squares += z[marker, i] * z[marker, i] * weight[i]
        product += z[marker, i] * weighted[i]
    return float(squares), float(product)


@helper
def _shift(z: np.ndarray, marker: int, change: float, weight: np.ndarray, weighted: np.ndarray) -> None:
    amount = np.float32(change)
    for i in range(len(weight)):
        weighted[i] -= amount * weight[i] * z[marker, i]


@helper
def _log_posterior(
    residual: np.ndarray, eigenvalues: np.ndarray, genetic: float, noise: float, prior: np.ndarray
) -> float:
    """Of the two log variances. The mean takes one degree of freedom, in the kernel's null space."""
    squares, log_determinant = 0.0, -np.log(noise)
    for start in range(0, len(residual), 16):  # one logarithm for sixteen terms
        determinant = 1.0
        for i in range(start, min(start + 16, len(residual))):
            variance = genetic * eigenvalues[i] + noise
            squares += residual[i] * residual[i] / variance
            determinant *= variance
        log_determinant += np.log(determinant)
    return (
        -0.5 * (squares + log_determinant) - prior[0] * np.log(genetic * noise) - prior[1] / genetic - prior[2] / noise
    )


@kernel
def sample_effects(
    z: np.ndarray,
    y: np.ndarray,
    eigenvalues: np.ndarray,
    sizes: np.ndarray,
    concentration: np.ndarray,
    prior: np.ndarray,
    sweeps: int,
    stride: int,
    seed: int,
    effect_draws: np.ndarray,
    residual_draws: np.ndarray,
    variance_draws: np.ndarray,
    mean_effect: np.ndarray,
    mean_dual: np.ndarray,
) -> None:
    """Sample y = z' effects + kernel term + noise, where `z` is markers x lines. The first quarter is burn-in.

    An effect is 0, or normal with variance sizes[c] x scale for a component c from 1; the components' shares are
    Dirichlet(concentration). `prior` holds inverse-gamma parameters: the variances' shape, their two rates, and the
    scale's shape and rate. A sweep visits every `stride`-th marker. Draws are kept at even intervals.
    """
    np.random.seed(seed)
    markers, n = z.shape
    components, burn_in = len(sizes), sweeps // 4
    effect, component, active = np.zeros(markers), np.zeros(markers, np.int64), np.zeros(markers, np.int64)
    residual, share, odds = np.zeros(n), np.zeros(components), np.zeros(components)
    weight, weighted = np.zeros(n, np.float32), np.zeros(n, np.float32)
    for i in range(n):
        residual[i] = y[i]
    for c in range(components):
        share[c] = concentration[c]
    genetic, noise, scale, kept = 0.3, 0.4, prior[4] / prior[3], 0
    for sweep in range(sweeps):
        current = _log_posterior(residual, eigenvalues, genetic, noise, prior)
        for _ in range(3):
            # The data tell the sum of the variances well and their ratio badly, so the two get their own steps.
            whole = (genetic + noise) * np.exp(np.random.normal() * 1.5 / np.sqrt(n))
            ratio = genetic / noise * np.exp(np.random.normal() * min(1.0, 8 / np.sqrt(n)))
            proposed = _log_posterior(residual, eigenvalues, whole * ratio / (1 + ratio), whole / (1 + ratio), prior)
            if np.log(np.random.random()) < proposed - current:
                genetic, noise, current = whole * ratio / (1 + ratio), whole / (1 + ratio), proposed
        for i in range(n):
            weight[i] = 1 / (genetic * eigenvalues[i] + noise)
            weighted[i] = residual[i] * weight[i]

        for marker in range(sweep % stride, markers, stride):
            squares, product = _evidence(z, marker, weight, weighted)
            product += squares * effect[marker]
            top = 0.5 * product * product / (squares + 1 / (sizes[-1] * scale))
            odds[0] = share[0] * np.exp(-top)
            for c in range(1, components):
                inflation = 1 + squares * sizes[c] * scale
                odds[c] = odds[c - 1] + share[c] * np.exp(
                    0.5 * product * product * sizes[c] * scale / inflation - top
                ) / np.sqrt(inflation)
            chosen, luck, drawn = 0, np.random.random() * odds[-1], 0.0
            while chosen < components - 1 and luck > odds[chosen]:
                chosen += 1
            if chosen:
                precision = squares + 1 / (sizes[chosen] * scale)
                drawn = product / precision + np.random.normal() / np.sqrt(precision)
            if drawn != effect[marker]:
                _shift(z, marker, drawn - effect[marker], weight, weighted)
            effect[marker], component[marker] = drawn, chosen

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
            _shift(z, here, -effect[here], weight, weighted)
            prior_precision = 1 / (sizes[component[here]] * scale)
            precision, product = _evidence(z, here, weight, weighted)
            other_precision, other_product = _evidence(z, there, weight, weighted)
            precision, other_precision = precision + prior_precision, other_precision + prior_precision
            gain = other_product**2 / other_precision - product**2 / precision + np.log(precision / other_precision)
            if np.log(np.random.random()) < 0.5 * gain:
                component[there], component[here], effect[here], active[slot] = component[here], 0, 0.0, there
                here, precision, product = there, other_precision, other_product
            effect[here] = product / precision + np.random.normal() / np.sqrt(precision)
            _shift(z, here, effect[here], weight, weighted)

        for i in range(n):
            residual[i] = weighted[i] / weight[i]
        if sweep >= burn_in:
            for marker in range(markers):
                mean_effect[marker] += effect[marker] / (sweeps - burn_in)
            for i in range(n):
                mean_dual[i] += genetic * weighted[i] / (sweeps - burn_in)
            if (sweep - burn_in + 1) * len(effect_draws) >= (kept + 1) * (sweeps - burn_in):
                for marker in range(markers):
                    effect_draws[kept, marker] = effect[marker]
                for i in range(n):
                    residual_draws[kept, i] = residual[i]
                variance_draws[kept, 0], variance_draws[kept, 1] = genetic, noise
                kept += 1
