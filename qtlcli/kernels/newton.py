"""The linear algebra of a Newton step, for eight problems that share one design matrix."""

import numpy as np

from qtlcli.kernels.jit import helper, int64
from qtlcli.kernels.lanes import WIDTH, larger, load, splat, store

Design = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
_BLOCK = 8  # sums that `_combine` keeps in registers


@helper
def lane_array(rows: int) -> np.ndarray:
    """Zeros, aligned to cache lines, with spare rows for `_combine` to overrun."""
    room = np.zeros((rows + _BLOCK + 1) * WIDTH)
    start = (64 - int64(room.ctypes.data) % 64) // 8
    return room[start : start + (rows + _BLOCK) * WIDTH].reshape(rows + _BLOCK, WIDTH)


@helper
def gather(source: np.ndarray, first: int, out: np.ndarray) -> None:
    """Problems `first` onward into lanes. Problem b is row b of `source`, counting round and round."""
    for lane in range(WIDTH):
        problem = (first + lane) % len(source)
        for row in range(source.shape[1]):
            out[row, lane] = source[problem, row]


@helper
def scatter(lanes: np.ndarray, first: int, size: int, tail: int, out: np.ndarray) -> None:
    """Lanes back to problems: `size` entries to the start of each row of `out`, and `tail` to its end."""
    for lane in range(min(WIDTH, len(out) - first)):
        for row in range(size + tail):
            out[first + lane, row if row < size else row - size - tail + out.shape[1]] = lanes[row, lane]


@helper
def prepare(x: np.ndarray, size: int, tail: int) -> Design:
    """The first `size` and last `tail` columns of `x`: by row, by column, and each column's non-zero rows and count."""
    n, d = len(x), size + tail
    rows, columns = np.zeros((n, d + _BLOCK)), np.zeros((d, n + _BLOCK))
    nonzero, counts = np.zeros((d + 1, max(n, d)), np.uint32), np.zeros(d, np.int64)
    for j in range(d):
        source, count = j if j < size else j - d + x.shape[1], 0
        for i in range(n):
            rows[i, j] = columns[j, i] = x[i, source]
            nonzero[j, count] = i
            count += x[i, source] != 0
        counts[j] = count
    for i in range(max(n, d)):
        nonzero[d, i] = i
    return rows, columns, nonzero, counts


@helper
def penalise(sizes: np.ndarray, first: int, tail: int, on_tail: float, penalty: np.ndarray) -> int:
    """Each lane's penalties, which pin its weights beyond its own prefix to 0. Returns the longest prefix."""
    size = 0
    for lane in range(WIDTH):
        size = max(size, sizes[min(first + lane, len(sizes) - 1)])
    for lane in range(WIDTH):
        for j in range(size + tail):
            penalty[j, lane] = on_tail if j >= size else 1.0 if j < sizes[min(first + lane, len(sizes) - 1)] else 1e40
    return size


@helper
def _combine(
    matrix: np.ndarray,
    lists: np.ndarray,
    which: int,
    count: int,
    weights: np.ndarray,
    start: int,
    out: np.ndarray,
    offset: int,
) -> None:
    """out[offset + c] = sum over u < count of matrix[lists[which, u], c] x weights[u], for columns c from `start`."""
    for first in range(start, matrix.shape[1] - _BLOCK, _BLOCK):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
        for u in range(count):
            w, i = load(weights, u), lists[which, u]
            s0 += w * matrix[i, np.uint64(first)]
            s1 += w * matrix[i, np.uint64(first + 1)]
            s2 += w * matrix[i, np.uint64(first + 2)]
            s3 += w * matrix[i, np.uint64(first + 3)]
            s4 += w * matrix[i, np.uint64(first + 4)]
            s5 += w * matrix[i, np.uint64(first + 5)]
            s6 += w * matrix[i, np.uint64(first + 6)]
            s7 += w * matrix[i, np.uint64(first + 7)]
        at = offset + first
        store(out, at, s0)
        store(out, at + 1, s1)
        store(out, at + 2, s2)
        store(out, at + 3, s3)
        store(out, at + 4, s4)
        store(out, at + 5, s5)
        store(out, at + 6, s6)
        store(out, at + 7, s7)


@helper
def factorise(
    design: Design, curvature: np.ndarray, penalty: np.ndarray, scratch: np.ndarray, factor: np.ndarray
) -> None:
    """Factor diag(penalty) + X' diag(curvature) X as U' D U, in `factor`: D's inverse on the diagonal, DU above."""
    rows, _, nonzero, counts = design
    d = len(counts)
    for j in range(d):
        for u in range(counts[j]):
            store(scratch, u, load(curvature, nonzero[j, u]) * rows[nonzero[j, u], j])
        _combine(rows, nonzero, j, counts[j], scratch, j, factor, j * d)
        diagonal = load(factor, j * d + j) + load(penalty, j)
        store(factor, j * d + j, diagonal)
        for k in range(j):
            multiplier = load(factor, k * d + j) * load(factor, k * d + k)
            for c in range(j, d):
                store(factor, j * d + c, load(factor, j * d + c) - multiplier * load(factor, k * d + c))
        store(factor, j * d + j, 1.0 / larger(load(factor, j * d + j), diagonal * 1e-15))


@helper
def newton_step(
    design: Design,
    factor: np.ndarray,
    pull: np.ndarray,
    penalty: np.ndarray,
    w: np.ndarray,
    step: np.ndarray,
    change: np.ndarray,
) -> None:
    """Solve for `step` with the right-hand side X' pull - penalty w. `change` is X step."""
    rows, columns, nonzero, counts = design
    n, d, zero = len(rows), len(counts), int64(0)
    _combine(rows, nonzero, d, n, pull, zero, step, zero)
    for j in range(d):
        value = load(step, j) - load(w, j) * load(penalty, j)
        for k in range(j):
            value -= load(factor, k * d + j) * load(step, k)
        store(step, j, value * load(factor, j * d + j))
    for j in range(d - 2, -1, -1):
        value = splat(0.0)
        for c in range(j + 1, d):
            value += load(factor, j * d + c) * load(step, c)
        store(step, j, load(step, j) - value * load(factor, j * d + j))
    _combine(columns, nonzero, d, d, step, zero, change, zero)
