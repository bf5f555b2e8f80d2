"""Composite interval mapping: scans with cofactors."""

import numpy as np

from qtlcli.kernels.jit import helper, int64, kernel


@helper
def _project(
    products: np.ndarray,
    with_y: np.ndarray,
    markers: np.ndarray,
    cofactors: np.ndarray,
    count: int,
    low: int,
    high: int,
    along: np.ndarray,
    loading: np.ndarray,
) -> None:
    """Orthonormalise the cofactors. along[k] is the k-th one's product with rows low to high; loading[k], with y."""
    for k in range(count):
        marker = markers[cofactors[k]]
        left, value = products[cofactors[k], marker], with_y[marker]
        for j in range(k):
            # The lower triangle of the Cholesky factor is kept in `loading`, after its first column.
            entry = products[cofactors[j], marker]
            for i in range(j):
                entry -= loading[j, 1 + i] * loading[k, 1 + i]
            entry *= loading[j, 1 + j]
            loading[k, 1 + j] = entry
            left, value = left - entry * entry, value - entry * loading[j, 0]
        scale = 1 / np.sqrt(left) if left > 1e-6 else 0.0
        loading[k, 0], loading[k, 1 + k] = value * scale, scale
        row, source = along[k, low:high], products[cofactors[k], low:high]
        for t in range(len(row)):
            row[t] = source[t] * scale
        for j in range(k):
            earlier, weight = along[j, low:high], loading[k, 1 + j] * scale
            for t in range(len(row)):
                row[t] -= weight * earlier[t]


@kernel
def composite_scans(
    products: np.ndarray,
    with_y: np.ndarray,
    markers: np.ndarray,
    windows: np.ndarray,
    terms: int,
    most: int,
    out: np.ndarray,
) -> None:
    """For each trait, choose cofactors forward, then find the share of what they leave that each position explains.

    A position has `terms` orthonormal rows (additive, then dominance), side by side. `markers` are the rows that may be
    cofactors, `products` their inner products with all rows, and `windows` the range of positions at which each is
    left out. `with_y` is traits x rows, for traits of length 1. `out` is traits x positions.
    """
    rows, positions, zero = products.shape[1], out.shape[1], int64(0)
    along, loading = np.zeros((most + 1, rows)), np.zeros((most + 1, most + 2))
    chosen, used = np.zeros(most + 1, np.int64), np.zeros(most + 1, np.int64)
    for trait in range(len(with_y)):
        y, count = with_y[trait], int64(0)
        while count < most:
            best, gain = -1, 1e-12
            for candidate in range(len(markers)):
                left, value = 1.0, float(y[markers[candidate]])
                for k in range(count):
                    left -= along[k, markers[candidate]] ** 2
                    value -= along[k, markers[candidate]] * loading[k, 0]
                if left > 1e-3 and value * value > gain * left:
                    best, gain = candidate, value * value / left
            if best < 0:
                break
            chosen[count] = best
            count += 1
            _project(products, y, markers, chosen, count, zero, rows, along, loading)
        low = int64(0)
        while low < positions:
            high, active = positions, int64(0)
            for k in range(count):
                opens, closes = windows[chosen[k], 0], windows[chosen[k], 1]
                if not opens <= low < closes:
                    used[active] = chosen[k]
                    active += 1
                if low < closes:
                    high = min(high, opens if low < opens else closes)
            _project(products, y, markers, used, active, low * terms, high * terms, along, loading)
            unexplained = 1.0
            for k in range(active):
                unexplained -= loading[k, 0] ** 2
            for position in range(low, high):
                a, d = np.uint64(position * terms), np.uint64(position * terms + terms - 1)
                aa, ad, dd, ay, dy = 1.0, 0.0, 1.0, float(y[a]), float(y[d])
                for k in range(active):
                    aa, ad, dd = aa - along[k, a] ** 2, ad - along[k, a] * along[k, d], dd - along[k, d] ** 2
                    ay, dy = ay - along[k, a] * loading[k, 0], dy - along[k, d] * loading[k, 0]
                explained = ay * ay / aa if aa > 1e-4 else 0.0
                if terms == 2 and aa > 1e-4 and dd - ad * ad / aa > 1e-4:
                    explained += (dy - ay * ad / aa) ** 2 / (dd - ad * ad / aa)
                out[trait, position] = explained / max(unexplained, 1e-9)
            low = high
