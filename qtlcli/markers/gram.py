"""Inner products of lines' centred dosages, from which every kinship matrix is made."""

from collections.abc import Iterable
from functools import partial
from itertools import combinations

import numpy as np

from qtlcli.data.genotypes import FULL
from qtlcli.lazy import lazy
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


class SharedGram:
    """The products of a whole cohort, computed once for all its folds where no call is missing or fractional.

    Each is an exact whole number that depends on its two lines alone, so a fold learns nothing of other lines.
    """

    def __init__(self, calls: np.ndarray) -> None:
        self._calls = calls  # markers x lines

    @lazy
    def _uncentred(self) -> np.ndarray | None:
        markers, lines = self._calls.shape
        result = np.zeros((lines, lines), np.float32)
        for start in range(0, markers, 2048):
            calls = self._calls[start : start + 2048]
            if ((calls != 0) & (calls != FULL // 2) & (calls != FULL)).any():
                return None
            signed = ((calls == FULL).view(np.int8) - (calls == 0).view(np.int8)).astype(np.float32)
            result += signed.T @ signed
        return result

    def centred(self, rows: np.ndarray, training: np.ndarray) -> np.ndarray | None:
        """Rows x training lines, float32, centred on the latter; None where sharing is not possible, or no gain."""
        if 2 * len(training) < self._calls.shape[1] or (raw := self._uncentred) is None:
            return None
        weights = np.bincount(training, minlength=len(raw)) / len(training)
        means = np.einsum("ij,j->i", raw, weights)
        products = raw[rows].take(training, axis=1)
        products -= means[rows, None]
        products -= means[training] - means @ weights
        products *= 0.25  # dosages run from 0 to 1
        return products
