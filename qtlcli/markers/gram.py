"""Inner products of lines' centred dosages, from which every kinship matrix is made."""

import numpy as np

from qtlcli.data.genotypes import FULL
from qtlcli.lazy import lazy
from qtlcli.markers.dosages import Dosages


def gram_matrix(training: Dosages) -> np.ndarray:
    """Training lines x training lines, float32."""
    result = np.zeros((training.lines, training.lines), np.float32)
    for block in training.blocks():
        centred = training.centred(block)
        result += centred.T @ centred
    return result


def cross_products(new: Dosages, training: Dosages, precision: type) -> np.ndarray:
    """New lines x training lines, multiplied in the given `precision`."""
    products = np.zeros((new.lines, training.lines))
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
