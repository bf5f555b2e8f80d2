"""Inner products of lines' centred dosages, from which every kinship matrix is made."""

from collections.abc import Iterable
from functools import partial
from itertools import combinations

import numpy as np

from qtlcli.markers.dosages import Dosages
from qtlcli.runs import as_slice, chunks
from qtlcli.threads import spread

_STRIP = 1000  # lines


def gram_matrix(training: Dosages) -> np.ndarray:
    """Training lines x training lines, float32."""
    return sum_of_products(map(training.centred, training.blocks()), training.lines)


def sum_of_products(parts: Iterable[np.ndarray], lines: int) -> np.ndarray:
    """Lines x lines, float32: the lines' inner products over all the `parts`, each markers x lines."""
    result = np.zeros((lines, lines), np.float32)
    strips = [as_slice(strip) for strip in chunks(range(lines), -(-lines // -(-lines // _STRIP)))]
    tiles = [*combinations(strips, 2), *zip(strips, strips)]  # those on the diagonal cost half, so they come last

    def add(x: np.ndarray, tile: tuple[slice, slice]) -> None:
        result[tile] += x[:, tile[0]].T @ x[:, tile[1]]

    for part in parts:
        spread(partial(add, part), tiles)
    for rows, columns in combinations(strips, 2):
        result[columns, rows] = result[rows, columns].T
    return result


def cross_products(new: Dosages, training: Dosages, precision: type) -> np.ndarray:
    """New lines x training lines, multiplied in the given `precision`."""
    products: np.ndarray = np.zeros((new.lines, training.lines), precision)
    for block in new.blocks(training.lines):
        theirs: np.ndarray = new.centred(block).astype(precision, copy=False)
        products += theirs.T @ training.centred(block).astype(precision, copy=False)
    return products
