"""The parts of lines' inner products that folds cannot share."""

import numpy as np

from qtlcli.data.genotypes import FULL
from qtlcli.kernels.jit import int32, kernel


@kernel
def signed_sums(calls: np.ndarray, rows: np.ndarray, weights: np.ndarray, sums: np.ndarray, others: np.ndarray) -> None:
    """Add to each line's sum the `weights` of the `rows` in which it is FULL, less those in which it is 0.

    `others` gets each row's number of calls that are no genotype class of a diploid.
    """
    for index in range(len(rows)):
        row, weight, count = calls[rows[index]], weights[index], 0
        for line in range(len(row)):
            sums[line] += weight * (int32(row[line] == FULL) - int32(row[line] == 0))
        for line in range(len(row)):
            count += int32((row[line] != 0) & (row[line] != FULL // 2) & (row[line] != FULL))
        others[index] = count


@kernel
def add_sparse_product(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray, out: np.ndarray
) -> None:
    """Add a matrix in compressed rows times `dense` to `out`. Four entries at a time is five times SciPy's speed."""
    for row in range(len(out)):
        total, fours = out[row], starts[row + 1] - (starts[row + 1] - starts[row]) % 4
        for k in range(starts[row], fours, 4):
            a, b, c, d = dense[columns[k]], dense[columns[k + 1]], dense[columns[k + 2]], dense[columns[k + 3]]
            p, q, r, s = values[k], values[k + 1], values[k + 2], values[k + 3]
            for i in range(len(total)):
                total[i] += p * a[i] + q * b[i] + r * c[i] + s * d[i]
        for k in range(fours, starts[row + 1]):
            a, p = dense[columns[k]], values[k]
            for i in range(len(total)):
                total[i] += p * a[i]


@kernel
def add_symmetric_product(strip: np.ndarray, x: np.ndarray, total: np.ndarray) -> None:
    """Adds `x` (any x lines) times a `strip` of a lower triangle, and times its transpose, to `total`.

    The strip's rows, a multiple of four, are the last of its columns.
    """
    rows, width = strip.shape
    for row in range(0, rows, 4):
        line = width - rows + row
        for start in range(0, width, 2048):  # so that they stay in the cache for all of x
            stop = min(start + 2048, width)
            a, b = strip[row, start:stop], strip[row + 1, start:stop]
            c, d = strip[row + 2, start:stop], strip[row + 3, start:stop]
            for k in range(len(x)):
                theirs, out = x[k, start:stop], total[k, start:stop]
                xa, xb, xc, xd = x[k, line], x[k, line + 1], x[k, line + 2], x[k, line + 3]
                sa = sb = sc = sd = np.float32(0)
                for j in range(len(a)):
                    fa, fb, fc, fd = np.float32(a[j]), np.float32(b[j]), np.float32(c[j]), np.float32(d[j])
                    own = theirs[j]
                    sa, sb, sc, sd = sa + fa * own, sb + fb * own, sc + fc * own, sd + fd * own
                    out[j] += fa * xa + fb * xb + fc * xc + fd * xd
                total[k, line] += sa
                total[k, line + 1] += sb
                total[k, line + 2] += sc
                total[k, line + 3] += sd
