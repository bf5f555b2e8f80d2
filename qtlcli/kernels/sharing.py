"""What relatives share when the meioses are known, and sums of that over families.

`couples` is people x 2: each one's father and mother, parents first, and -1 for a founder.
"""

import numpy as np
from numpy import uint64

from qtlcli.kernels.jit import helper, int64, kernel

_REMEMBERED = 1 << 13  # sharing scores


@kernel
def descend(couples: np.ndarray, meioses: np.ndarray, genes: np.ndarray) -> None:
    """Fill `genes` with the founder gene that each meiosis hands down. Both are people x parent x outcomes."""
    for person in range(len(couples)):
        for side in range(2):
            parent, own, bits = couples[person, side], genes[person, side], meioses[person, side]
            first, second = genes[max(parent, 0), 0], genes[max(parent, 0), 1]
            for outcome in range(len(own)):
                inherited = second[outcome] if bits[outcome] else first[outcome]
                own[outcome] = inherited if parent >= 0 else 2 * person + side


@kernel
def count_shared(
    couples: np.ndarray, meioses: np.ndarray, genes: np.ndarray, pairs: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, pairs x outcomes, with the alleles IBD. Full sibs share only what came from one gene of a parent."""
    for pair in range(len(pairs)):
        one, other, shared = pairs[pair, 0], pairs[pair, 1], out[pair]
        if couples[one, 0] >= 0 and couples[one, 0] == couples[other, 0] and couples[one, 1] == couples[other, 1]:
            p, q, r, s = meioses[one, 0], meioses[one, 1], meioses[other, 0], meioses[other, 1]
            for at in range(len(shared)):
                shared[at] = (p[at] == r[at]) + (q[at] == s[at])
        else:
            a, b, c, d = genes[one, 0], genes[one, 1], genes[other, 0], genes[other, 1]
            for at in range(len(shared)):
                shared[at] = max((a[at] == c[at]) + (b[at] == d[at]), (a[at] == d[at]) + (b[at] == c[at]))


@kernel
def sharing_scores(genes: np.ndarray, affected: np.ndarray, by_pairs: bool, out: np.ndarray) -> None:
    """Fill `out` with Whittemore and Halpern's S_all, or S_pairs, in each outcome."""
    size, private = len(affected), 2 * len(genes)  # all genes that only one of them carries count as this one
    copies, carried, groups = (
        np.zeros(private + 1, np.int64),
        np.empty((size, 2), np.int64),
        np.empty((4, size), np.int64),
    )
    factorial, keys, known = np.ones(2 * size + 1), np.zeros(_REMEMBERED, np.int64), np.empty(_REMEMBERED)
    for number in range(1, len(factorial)):
        factorial[number] = factorial[number - 1] * number
    for outcome in range(len(out)):
        matches, key = 0, 1
        for own in range(size):
            for side in range(2):
                carried[own, side] = gene = genes[uint64(affected[own]), side, outcome]
                matches += copies[uint64(gene)]
                copies[uint64(gene)] += 1
            matches += carried[own, 0] == carried[own, 1]  # kinship with oneself counts both ways
        for own in range(size):
            first, second = carried[own, 0], carried[own, 1]
            first, second = first if copies[first] > 1 else private, second if copies[second] > 1 else private
            carried[own, 0], carried[own, 1] = min(first, second), max(first, second)
            key += _scrambled(carried[own, 0] * (private + 1) + carried[own, 1] + 1)
        for gene in range(len(copies)):
            copies[gene] = 0
        # Many outcomes give the same genotypes to different people.
        slot = key % _REMEMBERED
        if not by_pairs and keys[slot] != key:
            keys[slot], known[slot] = key, _s_all(carried, copies, groups, factorial)
        out[outcome] = matches if by_pairs else known[slot]


@helper
def _scrambled(number: int) -> int:
    """A hash of 56 bits, so that a sum of some cannot overflow."""
    bits = uint64(number)
    for _ in range(3):
        bits = (bits ^ bits >> uint64(29)) * uint64(0x9E3779B97F4A7C15)
    return int64(bits >> uint64(8))


@helper
def _s_all(carried: np.ndarray, copies: np.ndarray, groups: np.ndarray, factorial: np.ndarray) -> float:
    """The mean, over every way to pick one gene from each person, of the product of each gene's count factorial.

    People who carry the same two genes are summed over together. `copies` must be zeros, and its last gene is private.
    """
    low, high, people, taken = groups[0], groups[1], groups[2], groups[3]
    total, count = 0.0, 0
    for own in range(len(carried)):
        group = 0
        low[count], high[count], people[count], taken[count] = carried[own, 0], carried[own, 1], 0, 0
        while low[group] != low[count] or high[group] != high[count]:
            group += 1
        people[group] += 1
        count += group == count
    group = 0
    while group < count:
        term = 1.0
        for own in range(count):
            copies[low[own]] += taken[own]
            copies[high[own]] += people[own] - taken[own]
            term *= factorial[people[own]] / (factorial[taken[own]] * factorial[people[own] - taken[own]])
        copies[len(copies) - 1] = 0
        for own in range(count):
            for gene in (low[own], high[own]):
                term, copies[gene] = term * factorial[copies[gene]], 0
        total, group = total + term, 0
        while group < count and taken[group] == people[group]:
            taken[group], group = 0, group + 1
        if group < count:
            taken[group] += 1
    return total / 2 ** len(carried)


@kernel
def weigh_pairs(
    ibd: np.ndarray,
    prior: np.ndarray,
    dropped: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
    null: np.ndarray,
) -> None:
    """Sum weighted sharing over each family's pairs, which are `columns[starts[family] : starts[family + 1]]`.

    `ibd`, markers x pairs x 2, and `prior`, pairs x 2, hold the probabilities of 0 and 2 alleles IBD. Fills `out`,
    3 x markers x families, with the weighted excess over the prior, the variance that the markers have taken from the
    prior, and the sum of the squares of the excesses. Adds `dropped`, pairs x outcomes, to `null`, families x outcomes.
    """
    means, variances = np.empty(len(columns)), np.empty(len(columns))
    for family in range(len(starts) - 1):
        for at in range(starts[family], starts[family + 1]):
            pair, sums = columns[at], null[family]
            means[at] = prior[pair, 1] - prior[pair, 0]
            variances[at] = prior[pair, 1] + prior[pair, 0] - means[at] ** 2
            weight, shared = weights[at], dropped[pair]
            for outcome in range(len(sums)):
                sums[outcome] += weight * shared[outcome]
    for marker in range(len(ibd)):
        for family in range(len(starts) - 1):
            total = resolved = squares = 0.0
            for at in range(starts[family], starts[family + 1]):
                none, both = np.float64(ibd[marker, columns[at], 0]), np.float64(ibd[marker, columns[at], 1])
                excess = weights[at] * (both - none - means[at])
                total, squares = total + excess, squares + excess**2
                resolved += weights[at] ** 2 * (variances[at] - both - none + (both - none) ** 2)
            out[0, marker, family], out[1, marker, family], out[2, marker, family] = total, resolved, squares


@kernel
def add_shifted(paths: np.ndarray, shifts: np.ndarray, sums: np.ndarray) -> None:
    """Add to each row of `sums` every row of `paths`, from the start that `shifts`, sums x paths, gives it."""
    for scan in range(len(sums)):
        for family in range(len(paths)):
            total, own = sums[scan], paths[family, shifts[scan, family] :]
            for marker in range(len(total)):
                total[marker] += own[marker]
