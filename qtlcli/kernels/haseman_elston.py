"""The EM Haseman-Elston regression at every marker."""

import math

import numpy as np

from qtlcli.kernels.jit import kernel

_TOLERANCE = 1e-6  # on the parameters, for a response of variance 1
_MOST_STEPS = 2000


@kernel
def regress(ibd: np.ndarray, response: np.ndarray, weight: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, markers x 3, with the EM slope, its Z, and the traditional Z.

    `ibd` is markers x pairs x 2: the probabilities of 0 and 2 alleles IBD. Under the weights, `response` has mean 0
    and variance 1. The predictor is the number of alleles shared, less 1.
    """
    pairs, total = len(response), 0.0
    tilt = np.empty(pairs)
    for pair in range(pairs):
        total += weight[pair]
    for marker in range(len(ibd)):
        prior = ibd[marker]
        mean = square = product = 0.0
        for pair in range(pairs):
            shared = np.float64(prior[pair, 1]) - prior[pair, 0]
            mean += weight[pair] * shared / total
            square += weight[pair] * shared * shared / total
            product += weight[pair] * shared * response[pair] / total
        spread = square - mean * mean
        out[marker, 0] = out[marker, 1] = out[marker, 2] = 0.0
        if spread < 1e-12:
            continue
        out[marker, 2] = -product * math.sqrt(max(total - 2, 0.0) / max(spread - product * product, 1e-12))

        level, slope, variance, shrink = 0.0, 0.0, 1.0, 1.0
        for _ in range(_MOST_STEPS):
            # Against sharing one allele, the densities of sharing none and both are shrink / tilt and shrink * tilt.
            shrink = math.exp(max(-0.5 * slope * slope / variance, -300.0))
            for pair in range(pairs):
                tilt[pair] = math.exp(min(max(slope * (response[pair] - level) / variance, -300.0), 300.0))
            mean = square = product = 0.0
            for pair in range(pairs):
                none, both = prior[pair, 0] * shrink / tilt[pair], prior[pair, 1] * shrink * tilt[pair]
                tilt[pair] = none + both + max(1.0 - prior[pair, 0] - prior[pair, 1], 0.0)
                share = weight[pair] / (total * tilt[pair])
                mean += share * (both - none)
                square += share * (both + none)
                product += share * (both - none) * response[pair]
            new_slope = product / max(square - mean * mean, 1e-12)
            new_level, new_variance = -new_slope * mean, max(1 - new_slope * product, 1e-3)
            gain = -math.log(variance) - (1 + level * level) / variance + 1
            if abs(new_slope - slope) + abs(new_level - level) + abs(new_variance - variance) < _TOLERANCE:
                break
            level, slope, variance = new_level, new_slope, new_variance
        ratio = total * gain
        for pair in range(pairs):
            ratio += 2 * weight[pair] * math.log(tilt[pair])
        out[marker, 0], out[marker, 1] = slope, math.copysign(math.sqrt(max(ratio, 0.0)), -slope)
