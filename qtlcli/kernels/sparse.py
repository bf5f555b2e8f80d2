"""Cholesky factors of sparse mixed-model equations, and the entries of their inverse that lie in the same pattern.

Effects are numbered in the order of elimination. The first `head` have sparse columns: `rows[starts[j]:starts[j + 1]]`,
ascending from the diagonal. The rest form a dense `tail`, of which the upper triangle is used, and are left to LAPACK.
`effects` is observations x terms, each row ascending, and padded at its end with the number of effects.
"""

import numpy as np

from qtlcli.kernels.jit import kernel

_ALIKE = 3  # times as many entries, up to which a later column is quicker run through whole than searched


@kernel
def trace_fill(
    effects: np.ndarray, order: np.ndarray, head: int, parent: np.ndarray, cursor: np.ndarray, rows: np.ndarray
) -> None:
    """Visit the factor's entries below the diagonal, and step each column's `cursor` on.

    `order` sorts the flattened `effects`. With no `rows` this counts the entries, and makes the elimination tree in
    `parent`, which starts as -1. With them, it lists those of the first `head` columns.
    """
    size, terms = len(parent), effects.shape[1]
    mark = np.full(size, -1, np.int64)
    for entry in order:
        observation, term = entry // terms, entry % terms
        row = effects[observation, term]
        if row == size:
            break
        for earlier in range(term):
            column = effects[observation, earlier]
            while column < head and column != row and mark[column] != row:
                mark[column] = row
                if parent[column] < 0:
                    parent[column] = row
                if len(rows):
                    rows[cursor[column]] = row
                cursor[column] += 1
                column = parent[column]


@kernel
def locate(effects: np.ndarray, starts: np.ndarray, rows: np.ndarray, size: int, out: np.ndarray) -> None:
    """Where each pair of an observation's effects is stored, with the tail after the head; `out` starts as -1."""
    head = len(starts) - 1
    for observation in range(len(effects)):
        own, pair = effects[observation], 0
        for first in range(len(own)):
            column = own[first]
            for second in range(first, len(own)):
                if own[second] < size and column >= head:
                    out[observation, pair] = len(rows) + (column - head) * (size - head) + own[second] - head
                elif own[second] < size:
                    low, high = starts[column], starts[column + 1] - 1
                    while low < high:
                        middle = (low + high) // 2
                        low, high = (middle + 1, high) if rows[middle] < own[second] else (low, middle)
                    out[observation, pair] = low
                pair += 1


@kernel
def assemble(places: np.ndarray, weights: np.ndarray, values: np.ndarray) -> None:
    """Add each observation's weight at its `places`."""
    for observation in range(len(places)):
        for pair in range(places.shape[1]):
            if places[observation, pair] >= 0:
                values[places[observation, pair]] += weights[observation]


@kernel
def quadratic_forms(places: np.ndarray, twice: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """The sum of the entries among each observation's effects. `twice` is 2 for a pair off the diagonal, else 1."""
    for observation in range(len(places)):
        total = 0.0
        for pair in range(places.shape[1]):
            if places[observation, pair] >= 0:
                total += twice[pair] * values[places[observation, pair]]
        out[observation] = total


@kernel
def eliminate_head(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, tail: np.ndarray) -> None:
    """In place: the head becomes L of L D L', with D on its diagonal, and the tail its Schur complement."""
    head = len(starts) - 1
    dense = np.zeros(head + len(tail))
    for column in range(head):
        first, end = starts[column], starts[column + 1]
        for p in range(first + 1, end):
            dense[rows[p]] = values[p]
        for p in range(first + 1, end):
            row, factor = rows[p], values[p] / values[first]
            if row < head and starts[row + 1] - starts[row] < _ALIKE * (end - p):
                theirs, places = values[starts[row] : starts[row + 1]], rows[starts[row] : starts[row + 1]]
                for q in range(len(theirs)):
                    theirs[q] -= factor * dense[np.uint64(places[q])]
            elif row < head:
                at = starts[row]
                for q in range(p, end):
                    while rows[at] != rows[q]:
                        at += 1
                    values[at] -= factor * values[q]
            else:
                target = tail[row - head]
                for q in range(p, end):
                    target[np.uint64(rows[q] - head)] -= factor * values[q]
            values[p], dense[row] = factor, 0.0


@kernel
def substitute(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, backward: bool, sides: np.ndarray) -> None:
    """One pass over the head, in place on `sides` (effects x right-hand sides). The tail is solved between the two."""
    head = len(starts) - 1
    for step in range(head):
        column = head - 1 - step if backward else step
        own = sides[column]
        if backward:
            for side in range(len(own)):
                own[side] /= values[starts[column]]
        for p in range(starts[column] + 1, starts[column + 1]):
            source, target = (sides[rows[p]], own) if backward else (own, sides[rows[p]])
            factor = values[p]
            for side in range(len(own)):
                target[side] -= factor * source[side]


@kernel
def invert_head(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, tail: np.ndarray) -> None:
    """Takahashi's recursion: given the inverse's `tail`, replace the head's factor by the inverse's entries."""
    head = len(starts) - 1
    sums, dense = np.zeros(head + len(tail)), np.zeros(head + len(tail))
    for column in range(head - 1, -1, -1):
        first, end = starts[column], starts[column + 1]
        for p in range(first + 1, end):
            sums[rows[p]], dense[rows[p]] = 0.0, values[p]
        for p in range(first + 1, end):
            row, factor, at = rows[p], values[p], starts[min(rows[p], head)]
            total = factor * (values[at] if row < head else tail[row - head, row - head])
            if row < head and starts[row + 1] - at < _ALIKE * (end - p):
                theirs, places = values[at + 1 : starts[row + 1]], rows[at + 1 : starts[row + 1]]
                for q in range(len(theirs)):
                    total += theirs[q] * dense[np.uint64(places[q])]
                    sums[np.uint64(places[q])] += theirs[q] * factor
            else:
                for q in range(p + 1, end):
                    if row < head:
                        while rows[at] != rows[q]:
                            at += 1
                        entry = values[at]
                    else:
                        entry = tail[np.uint64(row - head), np.uint64(rows[q] - head)]
                    total += entry * values[q]
                    sums[np.uint64(rows[q])] += entry * factor
            sums[row] += total
        diagonal = 1 / values[first]
        for p in range(first + 1, end):
            diagonal += values[p] * sums[rows[p]]
            values[p], dense[rows[p]] = -sums[rows[p]], 0.0
        values[first] = diagonal


@kernel
def spread(effects: np.ndarray, by_observation: np.ndarray, by_effect: np.ndarray, to_effects: bool) -> None:
    """With Z the design: by_effect += Z' by_observation if `to_effects`, else by_observation += Z by_effect."""
    for observation in range(len(effects)):
        for term in range(effects.shape[1]):
            effect = effects[observation, term]
            for side in range(by_effect.shape[1] if effect < len(by_effect) else 0):
                if to_effects:
                    by_effect[effect, side] += by_observation[observation, side]
                else:
                    by_observation[observation, side] += by_effect[effect, side]
