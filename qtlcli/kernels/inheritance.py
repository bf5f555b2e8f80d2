"""The Lander-Green hidden Markov model of one pedigree, on the inheritance vectors that each marker allows.

A vector has a bit for each meiosis, but for every founder's first: which of a founder's two genes is called the
first is arbitrary. A crossover in that meiosis therefore flips all the founder's other bits. The bits of one parent
lie wholly in the low or the high part of a vector, so the two parts recombine independently.
"""

import numpy as np
from numpy import uint64

from qtlcli.kernels.jit import helper, kernel


@helper
def _allowed_vectors(
    people: np.ndarray,
    calls: np.ndarray,
    frequency: np.ndarray,
    work: np.ndarray,
    chance: np.ndarray,
    dense: np.ndarray,
    vectors: np.ndarray,
    start: int,
) -> int:
    """Add each vector's likelihood to `dense`, list those above 0 from `vectors[start]`, and return the list's end.

    Walks down the pedigree, trying each person's two meioses and the two orders of their alleles, and gives a
    founder's gene an allele when it is first seen. A meiosis that cannot matter is left free, not branched on.
    """
    size, end = len(people), start
    gene, allele, fresh, option, choices, vector, free, needed = 0, 1, 2, 3, 4, 5, 6, 7  # the rows of `work`
    for person in range(size):
        work[needed, person] = calls[person, 0]
        work[allele, 2 * person] = work[allele, 2 * person + 1] = 0
    for person in range(size - 1, -1, -1):
        if work[needed, person] and people[person, 0] >= 0:
            work[needed, people[person, 0]] = work[needed, people[person, 1]] = 1
    work[vector, 0], work[free, 0], work[option, 0], chance[0] = 0, 0, -1, 1.0
    person = 0
    while person >= 0:
        if person == size:
            loose, part = work[free, size], 0
            while True:
                found = uint64(work[vector, size] | part)
                vectors[uint64(end)] = found
                end += dense[found] == 0
                dense[found] += chance[size]
                part = (part - loose) & loose
                if not part:
                    break
            person -= 1
            continue

        if work[option, person] < 0:
            work[option, person], work[free, person + 1] = 0, work[free, person]
            work[choices, person] = 4 if calls[person, 0] != calls[person, 1] else 0
            for side in range(2):
                parent, bit = people[person, side], people[person, 2 + side]
                if bit:
                    first, second = work[allele, work[gene, 2 * parent]], work[allele, work[gene, 2 * parent + 1]]
                    if work[needed, person] and (first != second or not first):
                        work[choices, person] |= 1 << side
                    else:
                        work[free, person + 1] |= bit
        else:
            for side in range(2):
                if work[fresh, 2 * person + side]:
                    work[allele, work[gene, 2 * person + side]] = 0
            work[option, person] = (work[option, person] - work[choices, person]) & work[choices, person]
            if not work[option, person]:
                person -= 1
                continue

        chosen, bits, likelihood = work[option, person], work[vector, person], chance[person]
        for side in range(2):
            parent, which = people[person, side], chosen >> side & 1
            own = work[gene, 2 * parent + which] if parent >= 0 else 2 * person + side
            bits |= people[person, 2 + side] * which
            seen = calls[person, side ^ (chosen >> 2)]
            work[gene, 2 * person + side], work[fresh, 2 * person + side] = own, 0
            if seen and not work[allele, own]:
                work[allele, own], work[fresh, 2 * person + side] = seen, 1
                likelihood *= frequency[seen]
            elif seen and work[allele, own] != seen:
                likelihood = 0.0
        if likelihood > 0:
            person += 1
            work[vector, person], work[option, person], chance[person] = bits, -1, likelihood
    return end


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
def _weigh(values: np.ndarray, by: np.ndarray, out: np.ndarray) -> None:
    """`out` is `values` times `by`, scaled to sum to 1."""
    total = 0.0
    for place in range(len(values)):
        total += values[place] * by[place]
    for place in range(len(values)):
        out[place] = values[place] * by[place] / total


@kernel
def pair_ibd(
    people: np.ndarray,
    layout: tuple[int, int, np.ndarray, np.ndarray],
    pairs: np.ndarray,
    calls: np.ndarray,
    frequencies: np.ndarray,
    thetas: np.ndarray,
    bounds: np.ndarray,
    vectors: np.ndarray,
    stores: np.ndarray,
    tables: np.ndarray,
    index: np.ndarray,
    out: np.ndarray,
    impossible: np.ndarray,
) -> None:
    """Fill `out`, markers x pairs x 2, with the probabilities of 0 and 2 alleles IBD, and flag Mendelian errors.

    `people` has (father, mother, paternal bit, maternal bit), parents first. `calls` is markers x people x 2, with 0
    for untyped. `thetas[m]` leads to marker m, and `bounds` delimits the chromosomes. The four arrays after it are
    scratch space, and `tables` must start as zeros.
    """
    work, chance = np.empty((8, 2 * len(people) + 1), np.int64), np.empty(len(people) + 1)
    edges = np.empty(len(calls) + 1, np.int64)
    emitted, forward, dense, ahead, behind = stores[0], stores[1], tables[2], tables[3], tables[4]
    for chromosome in range(len(bounds) - 1):
        first, last = bounds[chromosome], bounds[chromosome + 1] - 1
        edges[first] = 0
        for marker in range(first, last + 1):
            start = edges[marker]
            end = _allowed_vectors(people, calls[marker], frequencies[marker], work, chance, dense, vectors, start)
            if end == start:
                impossible[marker], end = True, start + (1 << (layout[0] + layout[1]))
                for vector in range(end - start):
                    vectors[start + vector], dense[vector] = vector, 1.0
            edges[marker + 1] = end
            here, likelihood = vectors[start:end], emitted[start:end]
            for place in range(end - start):
                likelihood[place], dense[uint64(here[place])], ahead[place] = dense[uint64(here[place])], 0.0, 1.0
            if marker > first:
                before = edges[marker - 1]
                _carry(vectors[before:start], forward[before:start], here, ahead, thetas[marker], layout, tables, index)
            _weigh(likelihood, ahead, forward[start:end])

        for marker in range(last, first - 1, -1):
            start, end = edges[marker], edges[marker + 1]
            here = vectors[start:end]
            if marker < last:
                _carry(vectors[end : edges[marker + 2]], behind, here, ahead, thetas[marker + 1], layout, tables, index)
            else:
                for place in range(end - start):
                    ahead[place] = 1.0
            _weigh(emitted[start:end], ahead, behind)
            posterior = emitted[start:end]
            _weigh(forward[start:end], ahead, posterior)
            for pair in range(len(pairs)):
                paternal = people[pairs[pair, 0], 2] | people[pairs[pair, 1], 2]
                maternal = people[pairs[pair, 0], 3] | people[pairs[pair, 1], 3]
                out[marker, pair, 0], out[marker, pair, 1] = _shares(here, posterior, paternal, maternal)


@helper
def _shares(vectors: np.ndarray, posterior: np.ndarray, paternal: int, maternal: int) -> tuple[float, float]:
    """Two sibs got different genes from a parent where just one of their bits in that parent's mask is set."""
    none = both = 0.0
    for place in range(len(vectors)):
        from_father, from_mother = vectors[place] & paternal, vectors[place] & maternal
        father_differs = (from_father != 0) & (from_father & (from_father - 1) == 0)
        mother_differs = (from_mother != 0) & (from_mother & (from_mother - 1) == 0)
        none += posterior[place] if father_differs & mother_differs else 0.0
        both += 0.0 if father_differs | mother_differs else posterior[place]
    return none, both
