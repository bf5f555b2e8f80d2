"""The linear algebra of a Newton step, for eight problems that share one design matrix.

A problem's rows are one or more copies of the lines. Its unknowns are the offsets, one for all copies or one for each,
and then the weights of the first `size` markers. A symmetric matrix is its lower triangle, row after row.
"""

from typing import NamedTuple

import numpy as np

from qtlcli.kernels.jit import helper, int64
from qtlcli.kernels.lanes import CROWDED, WIDTH, Lanes, larger, load, splat, store

_BLOCK = WIDTH  # markers that are stored side by side
_SUMS = 4 if CROWDED else 8  # that `_combine` keeps in registers
_GROUP = 4  # rows that `factorise` works on together


class Design(NamedTuple):
    lines: int
    markers: int  # less any last ones that are all 0
    copies: int
    offsets: int
    panels: np.ndarray  # flat: blocks of markers x lines x _BLOCK, so that a block is read from end to end
    panel: int  # the length of one
    places: np.ndarray  # in `panels`, one list a row: each marker's non-zero lines, all lines, and all markers
    counts: np.ndarray  # of each marker's non-zero lines
    by_line: np.ndarray  # this and the next are lanes to work in
    scratch: np.ndarray


@helper
def lane_array(rows: int) -> np.ndarray:
    """Zeros, aligned to cache lines, with spare rows for `_combine` to overrun."""
    room = np.zeros((rows + _BLOCK + 1) * WIDTH)
    start = (64 - int64(room.ctypes.data) % 64) // 8
    return room[start : start + (rows + _BLOCK) * WIDTH].reshape(rows + _BLOCK, WIDTH)


@helper
def _row(j: int) -> int:
    return j * (j + 1) >> 1


@helper
def lane_triangle(d: int) -> np.ndarray:
    return lane_array(_row(d + _GROUP))


@helper
def longest_run(bounds: np.ndarray) -> int:
    longest = int64(0)
    for run in range(len(bounds) - 1):
        longest = max(longest, bounds[run + 1] - bounds[run])
    return longest


@helper
def gather(source: np.ndarray, first: int, start: int, lines: int, out: np.ndarray) -> None:
    """A run of lines of problems `first` onward into lanes. Problem b is source[b], counting round and round."""
    for lane in range(out.shape[1]):  # as a constant, WIDTH would have the loop unrolled, which is slow to compile
        problem = (first + lane) % len(source)
        for copy in range(source.shape[1]):
            for line in range(lines):
                out[copy * lines + line, lane] = source[problem, copy, start + line]


@helper
def scatter(lanes: np.ndarray, first: int, size: int, offsets: int, out: np.ndarray) -> None:
    """Lanes back to problems: the weights to the start of each row of `out`, and the offsets to its end."""
    for lane in range(min(WIDTH, len(out) - first)):
        for row in range(offsets + size):
            out[first + lane, row - offsets] = lanes[row, lane]


@helper
def prepare(x: np.ndarray, copies: int, offsets: int) -> Design:
    """From `x`, whose columns are the markers and then ones."""
    lines, markers = len(x), x.shape[1] - 1
    panel, longest = (lines + _BLOCK) * _BLOCK, max(lines, _GROUP * (markers + offsets))
    panels = np.zeros((markers // _BLOCK + 1) * panel, x.dtype)
    places, counts = np.empty((markers + 2, max(lines, markers)), np.uint32), np.zeros(markers, np.int64)
    for first in range(0, markers, _BLOCK):
        for i in range(lines):
            for j in range(first, min(first + _BLOCK, markers)):
                panels[first // _BLOCK * panel + i * _BLOCK + j - first] = x[i, j]
                places[j, counts[j]] = i * _BLOCK
                counts[j] += x[i, j] != 0
    for i in range(lines):
        places[markers, i] = i * _BLOCK
    for j in range(markers):
        places[markers + 1, j] = j // _BLOCK * panel + j % _BLOCK
    while markers and not counts[markers - 1]:
        markers -= 1
    return Design(
        lines, markers, copies, offsets, panels, panel, places, counts, lane_array(lines), lane_array(longest)
    )


@helper
def penalise(design: Design, sizes: np.ndarray, first: int, on_offsets: float, penalty: np.ndarray) -> int:
    """Each lane's penalties, which pin its weights beyond its own prefix to 0. Returns the longest prefix."""
    size, offsets = int64(0), design.offsets
    for lane in range(penalty.shape[1]):
        size = max(size, sizes[min(first + lane, len(sizes) - 1)])
    size = min(size, design.markers)
    for lane in range(penalty.shape[1]):
        own = sizes[min(first + lane, len(sizes) - 1)]
        for j in range(offsets + size):
            penalty[j, lane] = on_offsets if j < offsets else 1.0 if j < offsets + own else 1e40
    return size


@helper
def _combine(
    design: Design,
    which: int,
    count: int,
    weights: np.ndarray,
    start: int,
    across_lines: bool,
    outputs: int,
    out: np.ndarray,
    offset: int,
) -> None:
    """Sum over u < count of weights[start + u] x the calls at design.places[which, u], into `out` from `offset`.

    The places are lines, and there is a sum for each marker; or with `across_lines`, the other way round.
    """
    x, places = design.panels, design.places
    apart, jump = (_BLOCK, _BLOCK * _BLOCK) if across_lines else (1, design.panel)
    for first in range(0, outputs, _SUMS):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
        origin = first // _BLOCK * jump + first % _BLOCK * apart
        for u in range(count):
            w, i = load(weights, start + u), origin + places[which, u]
            s0 += w * x[np.uint64(i)]
            s1 += w * x[np.uint64(i + apart)]
            s2 += w * x[np.uint64(i + 2 * apart)]
            s3 += w * x[np.uint64(i + 3 * apart)]
            if _SUMS > 4:
                s4 += w * x[np.uint64(i + 4 * apart)]
                s5 += w * x[np.uint64(i + 5 * apart)]
                s6 += w * x[np.uint64(i + 6 * apart)]
                s7 += w * x[np.uint64(i + 7 * apart)]
        at = offset + first
        store(out, at, s0)
        store(out, at + 1, s1)
        store(out, at + 2, s2)
        store(out, at + 3, s3)
        if _SUMS > 4:
            store(out, at + 4, s4)
            store(out, at + 5, s5)
            store(out, at + 6, s6)
            store(out, at + 7, s7)


@helper
def _sum_copies(design: Design, values: np.ndarray, sums: np.ndarray) -> None:
    """Sum `values`, which has one entry a row: by line into design.by_line, and by offset into `sums`."""
    by_line, lines = design.by_line, design.lines
    for offset in range(design.offsets):
        store(sums, offset, splat(0.0))
    for copy in range(design.copies):
        offset = copy * design.offsets // design.copies
        whole = load(sums, offset)
        for i in range(lines):
            value = load(values, copy * lines + i)
            whole += value
            store(by_line, i, value + load(by_line, i) if copy else value)
        store(sums, offset, whole)


@helper
def multiply(design: Design, size: int, w: np.ndarray, out: np.ndarray) -> None:
    """out = X w."""
    lines = design.lines
    _combine(design, len(design.counts) + 1, size, w, design.offsets, True, lines, out, int64(0))
    for copy in range(design.copies - 1, -1, -1):
        offset = load(w, copy * design.offsets // design.copies)
        for i in range(lines):
            store(out, copy * lines + i, load(out, i) + offset)


@helper
def hessian(design: Design, size: int, curvature: np.ndarray, out: np.ndarray) -> None:
    """out = X' diag(curvature) X."""
    lines, offsets, places, counts = design.lines, design.offsets, design.places, design.counts
    x, by_line, scratch, zero = design.panels, design.by_line, design.scratch, int64(0)
    _sum_copies(design, curvature, scratch)
    for j in range(offsets):
        for k in range(j + 1):
            store(out, _row(j) + k, load(scratch, j) if k == j else splat(0.0))
    for j in range(size):
        column = places[len(counts) + 1, j]
        for u in range(counts[j]):
            store(scratch, u, load(by_line, places[j, u] // _BLOCK) * x[np.uint64(column + places[j, u])])
        _combine(design, j, counts[j], scratch, zero, False, j + 1, out, _row(offsets + j) + offsets)
    for k in range(offsets):
        _combine(
            design, len(counts), lines, curvature if offsets > 1 else by_line, k * lines, False, size, scratch, zero
        )
        for j in range(size):
            store(out, _row(offsets + j) + k, load(scratch, j))


@helper
def cross_products(design: Design, size: int, out: np.ndarray) -> None:
    """out = X'X in every lane, for one copy of the lines. The lanes are free to hold a block of markers meanwhile."""
    block, sums, zero = design.by_line, design.scratch, int64(0)
    store(out, 0, splat(design.lines))
    for first in range(0, size, _BLOCK):
        start, end, whole = first // _BLOCK * design.panel, min(first + _BLOCK, size), splat(0.0)
        for i in range(design.lines):
            for lane in range(block.shape[1]):
                block[i, lane] = design.panels[start + i * _BLOCK + lane]
            whole += load(block, i)
        _combine(design, len(design.counts), design.lines, block, zero, False, end, sums, int64(1))
        store(sums, zero, whole)
        for j in range(first, end):
            for k in range(j + 2):
                store(out, _row(j + 1) + k, splat(sums[k, j - first]))


@helper
def factorise(
    design: Design, size: int, matrix: np.ndarray, scale: Lanes, penalty: np.ndarray, out: np.ndarray
) -> None:
    """Factor diag(penalty) + scale x matrix as L D L'. `out`, which may be `matrix`, gets L around D's inverse."""
    d, times_d = design.offsets + size, design.scratch
    for first in range(0, d, _GROUP):
        end = min(first + _GROUP, d)
        for c in range(end):
            row = _row(c)
            s0, s1 = scale * load(matrix, _row(first) + c), scale * load(matrix, _row(first + 1) + c)
            s2, s3 = scale * load(matrix, _row(first + 2) + c), scale * load(matrix, _row(first + 3) + c)
            for k in range(c):
                own = load(out, row + k)
                s0 -= own * load(times_d, _GROUP * k)
                s1 -= own * load(times_d, _GROUP * k + 1)
                s2 -= own * load(times_d, _GROUP * k + 2)
                s3 -= own * load(times_d, _GROUP * k + 3)
            store(times_d, _GROUP * c, s0)
            store(times_d, _GROUP * c + 1, s1)
            store(times_d, _GROUP * c + 2, s2)
            store(times_d, _GROUP * c + 3, s3)
            if c >= first:
                least = (scale * load(matrix, row + c) + load(penalty, c)) * 1e-15
                store(out, row + c, 1.0 / larger(load(times_d, _GROUP * c + c - first) + load(penalty, c), least))
            for j in range(max(first, c + 1), end):
                store(out, _row(j) + c, load(times_d, _GROUP * c + j - first) * load(out, row + c))


@helper
def newton_step(
    design: Design,
    size: int,
    factor: np.ndarray,
    pull: np.ndarray,
    penalty: np.ndarray,
    w: np.ndarray,
    step: np.ndarray,
    change: np.ndarray,
) -> None:
    """Solve for `step` with the right-hand side X' pull - penalty w. `change` is X step."""
    d = design.offsets + size
    _sum_copies(design, pull, step)
    _combine(design, len(design.counts), design.lines, design.by_line, int64(0), False, size, step, design.offsets)
    for j in range(d):
        value = load(step, j) - load(w, j) * load(penalty, j)
        for k in range(j):
            value -= load(factor, _row(j) + k) * load(step, k)
        store(step, j, value)
    for j in range(d):
        store(step, j, load(step, j) * load(factor, _row(j) + j))
    for j in range(d - 1, 0, -1):
        value = load(step, j)
        for k in range(j):
            store(step, k, load(step, k) - load(factor, _row(j) + k) * value)
    multiply(design, size, step, change)
