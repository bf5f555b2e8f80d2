"""The likelihood of two people's genotypes under a relationship, from a hidden Markov model of their sharing."""

import math

import numpy as np

from qtlcli.kernels.jit import kernel

_RESCALE_EVERY = 16  # markers


@kernel
def pair_likelihoods(
    calls: np.ndarray, rarity: np.ndarray, stay: np.ndarray, pairs: np.ndarray, models: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, pairs x models, with log likelihood ratios against being unrelated.

    `calls` is people x markers x 2, and `rarity` is one over each allele's frequency. Two alleles can be IBD, each by
    its own chain, which keeps its state on the way to marker m with chance `stay[m]` and is otherwise drawn afresh.
    `models`, pairs x 3 x models, has the chance that each of the two is IBD, and the rate of genotyping error.
    """
    count = models.shape[2]
    state = np.empty((4, count))
    neither, first, second, both = state[0], state[1], state[2], state[3]
    for pair in range(len(pairs)):
        ours, theirs = calls[pairs[pair, 0]], calls[pairs[pair, 1]]
        chance_first, chance_second, error = models[pair, 0], models[pair, 1], models[pair, 2]
        for model in range(count):
            neither[model], first[model], second[model], both[model], out[pair, model] = 1.0, 0.0, 0.0, 0.0, 0.0
        for marker in range(len(stay)):
            a, b, c, d = ours[marker, 0], ours[marker, 1], theirs[marker, 0], theirs[marker, 1]
            rare_a, rare_b, kept = rarity[marker, a], rarity[marker, b], stay[marker]
            one = 0.25 * (rare_a * ((a == c) + (a == d)) + rare_b * ((b == c) + (b == d)))
            two = rare_a * rare_b * (((a == c) & (b == d)) | ((a == d) & (b == c))) * (1.0 if a == b else 0.5)
            if not a or not c:
                one = two = 1.0
            for model in range(count):
                p, q, r, s = neither[model], first[model], second[model], both[model]
                low, high = chance_first[model] * (p + q) - q, chance_first[model] * (r + s) - s
                p, q, r, s = p - (1 - kept) * low, q + (1 - kept) * low, r - (1 - kept) * high, s + (1 - kept) * high
                low, high = chance_second[model] * (p + r) - r, chance_second[model] * (q + s) - s
                p, q, r, s = p - (1 - kept) * low, q - (1 - kept) * high, r + (1 - kept) * low, s + (1 - kept) * high
                right = (1 - error[model]) ** 2
                neither[model], both[model] = max(p, 0.0), max(s, 0.0) * (1 + right * (two - 1))
                first[model] = max(q, 0.0) * (1 + right * (one - 1))
                second[model] = max(r, 0.0) * (1 + right * (one - 1))
            if marker % _RESCALE_EVERY == 0 or marker == len(stay) - 1:
                for model in range(count):
                    total = neither[model] + first[model] + second[model] + both[model]
                    out[pair, model] += math.log(total)
                    for row in range(4):
                        state[row, model] /= total
