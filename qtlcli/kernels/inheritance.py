"""The Lander-Green hidden Markov model of one pedigree, on the inheritance vectors that each marker allows.

A vector has a bit for each meiosis, but for every founder's first: which of a founder's two genes is called the
first is arbitrary. A crossover in that meiosis therefore flips all the founder's other bits. The bits of one parent
lie wholly in the low or the high part of a vector, so the two parts recombine independently.
"""

import math

import numpy as np
from numpy import uint64

from qtlcli.kernels.jit import helper, kernel
from qtlcli.kernels.marker_likelihood import ODDS_COLUMNS, WORK_ROWS, allowed_vectors

# The rows of `checks`.
ENTROPY, SURPRISE, MISCALLED, IMPOSSIBLE = range(4)
_NEGLIGIBLE = 1e-7  # vectors that have no more probability than this between them are passed over


@helper
def _recombine(table: np.ndarray, rows: int, width: int, flips: np.ndarray, theta: float) -> None:
    """For each meiosis, let every row trade a share `theta` with the row that a crossover turns it into."""
    for flip in flips:
        run = flip & -flip  # this many rows in a row have partners that are in a row too
        row = 0
        while row < rows:
            if row < row ^ flip:
                here, there = uint64(row * width), uint64((row ^ flip) * width)
                for step in range(uint64(run * width)):
                    ours, theirs = table[here + step], table[there + step]
                    moved = theta * (theirs - ours)
                    table[here + step], table[there + step] = ours + moved, theirs - moved
            row += run


@helper
def _number_parts(vectors: np.ndarray, shift: int, count: int, slot: np.ndarray, parts: np.ndarray) -> int:
    """Number the values that one part of these vectors takes, and return how many there are."""
    for part in range(count):
        slot[part] = 0
    for vector in vectors:
        slot[uint64(vector >> shift & (count - 1))] = 1
    used = 0
    for part in range(count):
        if slot[part]:
            slot[part], parts[used] = used, part
            used += 1
    return used


@helper
def _carry(
    source: np.ndarray,
    mass: np.ndarray,
    target: np.ndarray,
    out: np.ndarray,
    theta: float,
    layout: tuple[int, int, np.ndarray, np.ndarray],
    tables: np.ndarray,
    index: np.ndarray,
) -> None:
    """Move `mass` on the `source` vectors across one interval, to `out` on the `target` vectors.

    The high parts recombine only for low parts that have mass, and the low parts only for high parts that are wanted.
    """
    low_bits, high_bits, low_flips, high_flips = layout
    lows, highs, first, second = 1 << low_bits, 1 << high_bits, tables[0], tables[1]
    low_slot, low_part, high_slot, high_part = index[0], index[1], index[2], index[3]
    had = _number_parts(source, 0, lows, low_slot, low_part)
    wanted = _number_parts(target, low_bits, highs, high_slot, high_part)
    for cell in range(highs * had):
        first[cell] = 0.0
    for cell in range(lows * wanted):
        second[cell] = 0.0
    for place in range(len(source)):
        first[uint64((source[place] >> low_bits) * had + low_slot[uint64(source[place] & (lows - 1))])] = mass[place]
    _recombine(first, highs, had, high_flips, theta)
    for low in range(had):
        for high in range(wanted):
            second[uint64(low_part[low] * wanted + high)] = first[uint64(high_part[high] * had + low)]
    _recombine(second, lows, wanted, low_flips, theta)
    for place in range(len(target)):
        vector = target[place]
        out[place] = second[uint64((vector & (lows - 1)) * wanted + high_slot[uint64(vector >> low_bits)])]


@helper
def _weigh(values: np.ndarray, by: np.ndarray, out: np.ndarray) -> float:
    """`out` is `values` times `by`, scaled to sum to 1. Returns the sum before that."""
    total = 0.0
    for place in range(len(values)):
        total += values[place] * by[place]
    for place in range(len(values)):
        out[place] = values[place] * by[place] / total
    return total


@helper
def _expect(
    vectors: np.ndarray, posterior: np.ndarray, shared: np.ndarray, scores: np.ndarray, sums: np.ndarray
) -> float:
    """Fill the rows of `sums` with each pair's chances of sharing 0 and 2, and the mean scores. Returns the entropy."""
    none, both, means = sums[0], sums[1], sums[2]
    for column in range(len(none)):
        none[column] = both[column] = means[column] = 0.0
    least, entropy = _NEGLIGIBLE / len(vectors), 0.0
    for place in range(len(vectors)):
        chance, vector = posterior[place], uint64(vectors[place])
        if chance > least:
            entropy -= chance * math.log2(chance) if chance > 1e3 * least else 0.0
            for pair in range(uint64(shared.shape[1])):
                none[pair] += chance if shared[vector, pair] == 0 else 0.0
                both[pair] += chance if shared[vector, pair] == 2 else 0.0
            for column in range(uint64(scores.shape[1])):
                means[column] += chance * scores[vector, column]
    return entropy


@kernel
def multipoint(
    people: np.ndarray,
    layout: tuple[int, int, np.ndarray, np.ndarray],
    shared: np.ndarray,
    scores: np.ndarray,
    calls: np.ndarray,
    frequencies: np.ndarray,
    errors: np.ndarray,
    doubt: float,
    thetas: np.ndarray,
    bounds: np.ndarray,
    space: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    ibd: np.ndarray,
    means: np.ndarray,
    checks: np.ndarray,
) -> None:
    """Average `shared` (vectors x pairs) and `scores` (vectors x any) over the vectors' posterior at each marker.

    `people` has (father, mother, paternal bit, maternal bit, children), parents first. `calls` is markers x people x 2,
    with 0 for untyped, and `errors` has each marker's error rate. `thetas[m]` leads to marker m, and `bounds` delimits
    the chromosomes. `space` is scratch, and must start as zeros.

    Fills `ibd`, markers x pairs x 2, with the probabilities of 0 and 2 alleles IBD; `means`, markers x scores; and
    `checks`, 4 x markers. A marker's surprise is how many times less likely the other markers make its calls. It is
    left at 0 unless the surprises from the left and from the right multiply to more than `doubt`.
    """
    vectors, stores, tables, index, dense = space
    size, states = len(people), 1 << (layout[0] + layout[1])
    walk = np.empty((WORK_ROWS, 2 * size + 1), np.int64), np.empty((size + 1, ODDS_COLUMNS)), index[0], tables
    edges, sums = np.empty(len(calls) + 1, np.int64), np.empty((3, max(shared.shape[1], scores.shape[1])))
    emitted, forward, miscalled, ahead, behind, skipped = (
        stores[0],
        stores[1],
        stores[2],
        tables[2],
        tables[3],
        tables[4],
    )
    for chromosome in range(len(bounds) - 1):
        first, last = bounds[chromosome], bounds[chromosome + 1] - 1
        edges[first] = 0
        for marker in range(first, last + 1):
            start, error = edges[marker], errors[marker]
            end = allowed_vectors(people, calls[marker], frequencies[marker], error, walk, dense, vectors, start)
            total = as_called = 0.0
            for place in range(uint64(start), uint64(end)):
                vector = uint64(vectors[place])
                emitted[place] = dense[vector, 0]
                total += dense[vector, 0]
                as_called += dense[vector, 0] > dense[vector, 1]
                if error > 0:
                    miscalled[place] = dense[vector, 1] / dense[vector, 0]
                dense[vector, 0] = dense[vector, 1] = 0.0
            checks[IMPOSSIBLE, marker] = as_called <= 0
            if as_called <= 0:
                end, total = start + states, 1.0 * states
                for place in range(states):
                    vectors[start + place], emitted[start + place], miscalled[start + place] = place, 1.0, 0.0
            edges[marker + 1] = end
            here, likelihood = vectors[start:end], emitted[start:end]
            for place in range(end - start):
                likelihood[place], ahead[place] = likelihood[place] * (states / total), 1 / states
            if marker > first:
                before = edges[marker - 1]
                _carry(vectors[before:start], forward[before:start], here, ahead, thetas[marker], layout, tables, index)
            checks[SURPRISE, marker] = 1 / _weigh(likelihood, ahead, forward[start:end])

        for marker in range(last, first - 1, -1):
            start, end = edges[marker], edges[marker + 1]
            here, later = vectors[start:end], vectors[end : edges[min(marker + 2, last + 1)]]
            if marker < last:
                _carry(later, behind, here, ahead, thetas[marker + 1], layout, tables, index)
            else:
                for place in range(end - start):
                    ahead[place] = 1 / states
            from_left, from_right, with_it, surprise = checks[SURPRISE, marker], 0.0, 0.0, 0.0
            likelihood, so_far = emitted[start:end], forward[start:end]
            for place in range(end - start):
                from_right += likelihood[place] * ahead[place]
                with_it += so_far[place] * ahead[place]
            if from_left / from_right > doubt:
                surprise = from_left if marker == last else 1 / from_right
                if first < marker < last:
                    before, near, far = edges[marker - 1], thetas[marker], thetas[marker + 1]
                    across, without = near + far - 2 * near * far, 0.0
                    _carry(later, behind, vectors[before:start], skipped, across, layout, tables, index)
                    for place in range(start - before):
                        without += forward[before + place] * skipped[place]
                    surprise = from_left * without / with_it
            posterior, wrong = so_far, 0.0
            for place in range(end - start):
                behind[place] = likelihood[place] * ahead[place] / from_right
                posterior[place] = so_far[place] * ahead[place] / with_it
            for place in range(end - start if errors[marker] > 0 else 0):
                wrong += posterior[place] * miscalled[start + place]
            checks[ENTROPY, marker] = _expect(here, posterior, shared, scores, sums)
            checks[SURPRISE, marker], checks[MISCALLED, marker] = surprise, wrong
            for pair in range(shared.shape[1]):
                ibd[marker, pair, 0], ibd[marker, pair, 1] = sums[0, pair], sums[1, pair]
            for column in range(scores.shape[1]):
                means[marker, column] = sums[2, column]
