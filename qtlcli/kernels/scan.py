"""Testing every place of a genome scan against one fitted null model."""

import numpy as np

from qtlcli.kernels.jit import kernel


@kernel
def orthonormalise_places(
    terms: np.ndarray, start: int, precision: np.ndarray, along: np.ndarray, inverse: np.ndarray, left: np.ndarray
) -> None:
    """For each place, what makes its terms orthonormal to the null model and to each other.

    `terms` is terms x places x directions, and is read from the place `start`. `along` (terms x places x columns) holds
    their products with the null model's orthonormal columns and, last, with its residual. `inverse` (places x terms x
    terms) gets the inverse of the Cholesky factor of what is left, with a row of zeros for a term that adds nothing.
    `left` gets the share of the first term's sum of squares that is left.
    """
    count, columns = len(terms), along.shape[2] - 1
    products, factor = np.zeros(count), np.zeros(count)
    for place in range(len(left)):
        own = inverse[place]
        for t in range(count):
            whole = 0.0
            for u in range(t + 1):
                one, other, total = terms[t, start + place], terms[u, start + place], np.float32(0)
                for i in range(len(precision)):
                    total += one[i] * other[i] * precision[i]
                whole = products[u] = float(total)
                for k in range(columns):
                    products[u] -= float(along[t, place, k]) * float(along[u, place, k])
            rest = products[t]
            for u in range(t):
                factor[u] = 0.0
                for v in range(u + 1):
                    factor[u] += own[u, v] * products[v]
                rest -= factor[u] * factor[u]
            scale = 1 / np.sqrt(rest) if rest > 1e-4 * whole + 1e-9 else 0.0
            for v in range(count):
                entry = 1.0 if v == t else 0.0
                for u in range(v, t):
                    entry -= factor[u] * own[u, v]
                own[t, v] = entry * scale
            if t == 0:
                left[place] = rest / whole if scale else 0.0


@kernel
def raise_maxima(products: np.ndarray, inverse: np.ndarray, credit: float, maxima: np.ndarray) -> None:
    """Raise each permutation's maximum to the most that one of these places explains of it.

    `products` is terms x places x permutations, and `inverse` is from `orthonormalise_places`. Each term after the
    first counts as explaining at least the `credit`.
    """
    count, permutations = len(products), len(maxima)
    score, share = np.zeros(permutations, np.float32), np.zeros(permutations, np.float32)
    for place in range(len(inverse)):
        for t in range(count):
            for u in range(t + 1):
                weight, row = np.float32(inverse[place, t, u]), products[u, place]
                for p in range(permutations):
                    score[p] = weight * row[p] + (score[p] if u else np.float32(0))
            least = np.float32(credit if t and inverse[place, 0, 0] else 0)
            for p in range(permutations):
                share[p] = max(score[p] * score[p], least) + (share[p] if t else np.float32(0))
        for p in range(permutations):
            maxima[p] = share[p] if share[p] > maxima[p] else maxima[p]
