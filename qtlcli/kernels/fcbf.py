"""Symmetrical uncertainty on bit-packed calls, where a count is an AND and a popcount, and a fold is a mask."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.kernels.jit import helper, int64, kernel


def _ctpop(_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def _compare_bytes(_context: Any, row: Any, start: Any, value: Any) -> Any:
    """Bit i says whether row[start + i] == value, for 64 bytes: one or two vector instructions."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        data = builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])
        first = builder.insert_element(vector(None), arguments[2], ir.IntType(32)(0))
        wanted = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))
        calls = builder.load(builder.bitcast(data, vector.as_pointer()), align=1)
        return builder.bitcast(builder.icmp_unsigned("==", calls, wanted), ir.IntType(64))

    return types.uint64(row, types.int64, types.uint8), emit


_popcount: Any = intrinsic(_ctpop)
_equal_bits: Any = intrinsic(_compare_bytes)
_NEAR = 16  # markers in a stretch of the file


@kernel
def pack_planes(calls: np.ndarray, values: np.ndarray, planes: np.ndarray) -> None:
    """Bit i of planes[row, level] says whether calls[row, i] == values[level], none of which may be 0."""
    whole, tail = calls.shape[1] // 64, np.zeros(64, np.uint8)
    for index in range(len(calls)):
        row = calls[index]
        for line in range(len(row) - 64 * whole):
            tail[line] = row[64 * whole + line]
        for level in range(len(values)):
            for word in range(whole):
                planes[index, level, word] = _equal_bits(row, 64 * word, values[level])
            if whole < planes.shape[2]:
                planes[index, level, whole] = _equal_bits(tail, 0, values[level])


@helper
def _both(planes: np.ndarray, marker: int, level: int, other: np.ndarray, row: int) -> int:
    count = 0
    for word in range(planes.shape[2]):
        count += _popcount(planes[marker, level, word] & other[row, word])
    return count


@helper
def _uncertainty(
    planes: np.ndarray,
    marker: int,
    counts: np.ndarray,
    imputed: np.ndarray,
    entropy: np.ndarray,
    other: np.ndarray,
    other_counts: np.ndarray,
    rows: tuple[int, int],
    other_entropy: float,
    plogp: np.ndarray,
    cells: np.ndarray,
) -> float:
    """SU of a marker with the masked planes `other`, from rows[0] to rows[1], rounded so that noise cannot break a tie.

    Plane 0 holds the missing calls, in place of class 0, whose counts follow from the margins.
    """
    levels, joint = counts.shape[1], 0.0
    for level in range(levels):
        cells[level] = counts[marker, level]
    for row in range(rows[0], rows[1] - 1):
        rest = other_counts[row]
        for level in range(1, levels if rest else 0):
            if counts[marker, level]:
                count = _both(planes, marker, level, other, row)
                if level == imputed[marker]:
                    count += _both(planes, marker, int64(0), other, row)
                joint += plogp[count]
                cells[level] -= count
                rest -= count
        joint += plogp[rest]
        cells[0] -= rest
    for level in range(levels):
        joint += plogp[cells[level]]
    both = entropy[marker] + other_entropy
    return np.rint(2e12 * (both - joint) / max(both, 1e-12)) / 1e12


@kernel
def relevance(
    planes: np.ndarray,
    values: np.ndarray,
    ranks: np.ndarray,
    plogp: np.ndarray,
    counts: np.ndarray,
    imputed: np.ndarray,
    entropy: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each marker's SU with the rank. Also its class counts, the class imputed for its missing calls, and its entropy.

    `planes` is markers x classes x words, `values` each class's dosage, and `ranks` one plane a rank followed by
    their union, which is the training set.
    """
    last = len(ranks) - 1
    rank_counts, cells, rank_entropy = np.zeros(last, np.int64), np.zeros(len(values), np.int64), 0.0
    for rank in range(last):
        for word in range(ranks.shape[1]):
            rank_counts[rank] += _popcount(ranks[rank, word])
        rank_entropy += plogp[rank_counts[rank]]
    for marker in range(len(planes)):
        missing = _both(planes, marker, int64(0), ranks, last)
        called = len(plogp) - 1 - missing
        rest, total = called, 0.0
        for level in range(1, len(values)):
            counts[marker, level] = _both(planes, marker, level, ranks, last)
            rest -= counts[marker, level]
            total += counts[marker, level] * values[level]
        counts[marker, 0] = rest
        mean, nearest, distance = total / max(called, 1), 0, np.inf
        for level in range(len(values) if missing else 0):
            if counts[marker, level] and abs(values[level] - mean) < distance - 1e-9:
                nearest, distance = level, abs(values[level] - mean)
        imputed[marker] = nearest
        counts[marker, nearest] += missing
        entropy[marker] = 0
        for level in range(len(values)):
            entropy[marker] += plogp[counts[marker, level]]
        out[marker] = _uncertainty(
            planes, marker, counts, imputed, entropy, ranks, rank_counts, (int64(0), last), rank_entropy, plogp, cells
        )


@kernel
def drop_redundant(
    planes: np.ndarray,
    mask: np.ndarray,
    plogp: np.ndarray,
    counts: np.ndarray,
    imputed: np.ndarray,
    entropy: np.ndarray,
    to_rank: np.ndarray,
    queue: np.ndarray,
) -> int:
    """Move the markers that FCBF keeps to the front of `queue`, which is in order of relevance. Returns how many.

    A marker goes if any kept one makes it redundant, so these may be tried in any order. The first is the one that last
    did so in the same stretch of the file, because linked markers tend to lie together.
    """
    levels = counts.shape[1]
    leaders = np.empty((levels * len(queue), len(mask)), np.uint64)  # only the pages of the kept ones are touched
    leader_counts, cells = np.zeros(len(leaders), np.int64), np.zeros(levels, np.int64)
    likeliest = np.zeros(len(planes) // _NEAR + 1, np.int64)
    kept = 0
    for marker in queue:
        guess, found = likeliest[marker // _NEAR], kept
        for attempt in range(kept):
            place = guess if attempt == 0 else attempt - (attempt <= guess)
            rows, own = (levels * place, levels * (place + 1)), entropy[queue[place]]
            shared = _uncertainty(
                planes, marker, counts, imputed, entropy, leaders, leader_counts, rows, own, plogp, cells
            )
            if shared >= to_rank[marker]:
                found = place
                break
        likeliest[marker // _NEAR] = found
        if found == kept:
            for level in range(1, levels):
                leader_counts[levels * kept + level - 1] = counts[marker, level]
                for word in range(len(mask)):
                    missing = planes[marker, 0, word] if level == imputed[marker] else np.uint64(0)
                    leaders[levels * kept + level - 1, word] = (planes[marker, level, word] | missing) & mask[word]
            queue[kept] = marker
            kept += 1
    return kept


@kernel
def fill_design(
    imputed: np.ndarray,
    raw: np.ndarray,
    rows: np.ndarray,
    held_out: np.ndarray,
    means: np.ndarray,
    out: np.ndarray,
) -> None:
    """The kept markers' calls (markers x lines) as columns, and a last one that is FULL, in three runs of rows.

    These are the `rows`, the `held_out` lines, and those again with nothing imputed that is missing in `raw`. What is
    still missing gets `means`, which are first replaced by those of the `rows` if any line is held out.
    """
    for marker in range(len(imputed) if len(held_out) else 0):
        called, total = 0, 0
        for line in rows:
            call = int64(imputed[marker, line])
            called += call != MISSING
            total += call * (call != MISSING)
        if called:
            means[marker] = total / called
    for row in range(len(out)):
        later = row - len(rows)
        line = rows[row] if later < 0 else held_out[later % len(held_out)]
        source = raw if later >= len(held_out) else imputed
        for marker in range(len(imputed)):
            out[row, marker] = means[marker] if source[marker, line] == MISSING else imputed[marker, line]
        out[row, -1] = FULL
