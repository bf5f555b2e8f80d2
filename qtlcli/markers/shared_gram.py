"""The inner products of a whole cohort's calls, computed once for all its folds."""

from collections import deque
from contextlib import suppress

import numpy as np

from qtlcli.data.genotypes import FULL, Genotypes
from qtlcli.kernels.products import add_sparse_product, signed_sums
from qtlcli.lazy import lazy
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.quality import MarkerSums
from qtlcli.runs import slices

_MOST_IRREGULAR = 0.08  # of the calls. With more, a fold's own product is quicker
_STRIP, _BLOCK = 512, 2048  # lines, and markers


class SharedGram:
    """Here a call counts as -1, 0 or 1, and an irregular one, missing or fractional, as 0.

    So each product is an exact whole number that depends on its two lines alone, and a fold learns nothing of other
    lines. It adds its own means, and what it imputes.
    """

    def __init__(self, genotypes: Genotypes) -> None:
        self._genotypes = genotypes

    @lazy
    def _work(self) -> tuple[np.ndarray, np.ndarray, list[_Strip], deque[_Strip]]:
        calls, markers = self._genotypes.calls, np.flatnonzero(MarkerSums.of(self._genotypes).usable)
        products = np.zeros((calls.shape[1],) * 2, np.float32)
        strips = [_Strip(calls, markers, lines, products) for lines in slices(len(products), _STRIP)]
        return markers, products, strips, deque(strips)

    def _products(self) -> tuple[np.ndarray, np.ndarray]:
        """Some markers, and the products over them. The folds that ask first share the work."""
        markers, products, strips, unclaimed = self._work
        with suppress(IndexError):
            while True:
                unclaimed.pop().fill()
        for strip in strips:
            strip.fill()  # or wait for the thread that does
        return markers, products

    def centred(self, ours: Dosages, rows: np.ndarray, training: Dosages, columns: np.ndarray) -> np.ndarray | None:
        """As `cross_products` of these lines, at `rows` and `columns` of the cohort; None if sharing is no gain."""
        theirs = _Side(training)
        if 2 * training.lines < len(self._genotypes.ids) or theirs.irregular.mean() > _MOST_IRREGULAR * training.lines:
            return None
        own, source = theirs if ours is training else _Side(ours), training.imputer.source
        markers, whole = self._products()
        result = whole[rows].take(columns, axis=1)
        for sign, differing in ((-1, np.setdiff1d(markers, source)), (1, np.setdiff1d(source, markers))):
            for some in (differing[block] for block in slices(len(differing), _BLOCK)):
                result += sign * _signed(ours.calls[some]).T @ _signed(training.calls[some])
        result *= 0.25  # dosages run from 0 to 1
        result -= own.sums[:, None]
        result -= theirs.sums
        if own.irregular.any() or theirs.irregular.any():
            halves = np.zeros(result.shape[::-1], np.float32)
            for block in training.blocks():
                if own.irregular[block].any() or theirs.irregular[block].any():
                    changes, middle = theirs.changes(block)
                    if own is not theirs:
                        own_changes, own_middle = own.changes(block)
                        add_sparse_product(*own_changes, middle, result)
                        middle = own_middle
                    add_sparse_product(*changes, middle, halves)
            result += halves.T
            if own is theirs:
                result += halves
        return result


class _Strip:
    def __init__(self, calls: np.ndarray, markers: np.ndarray, lines: slice, products: np.ndarray) -> None:
        self._calls, self._markers, self._lines, self._products = calls, markers, lines, products

    def fill(self) -> bool:
        """Give its lines their products with all up to them, once."""
        return self._is_filled

    @lazy
    def _is_filled(self) -> bool:
        own, upto = self._lines, slice(self._lines.stop)
        total = np.zeros((own.stop - own.start, own.stop), np.float32)
        for block in slices(len(self._markers), _BLOCK):
            signed = _signed(self._calls[self._markers[block], upto])
            total += signed[:, own].T @ signed
        self._products[own, upto], self._products[upto, own] = total, total.T
        return True


class _Side:
    """Some lines' centred dosages: half their signed calls, less an offset, plus changes at irregular calls."""

    def __init__(self, dosages: Dosages) -> None:
        imputer, sums = dosages.imputer, np.zeros(dosages.lines)
        self._dosages, self._offsets = dosages, imputer.mean / FULL - 0.5
        self.irregular = np.empty(len(imputer), np.int64)  # markers: how many calls
        weights = np.where(imputer.flip, -0.5, 0.5) * self._offsets
        signed_sums(dosages.calls, imputer.source, weights, sums, self.irregular)
        self.sums = (sums - self._offsets @ self._offsets / 2).astype(np.float32)  # what the offsets take off a product

    def changes(self, markers: range) -> tuple[tuple[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
        """Those changes (lines x markers, in compressed rows), and the dosages with half of them (markers x lines)."""
        x, raw = self._dosages.centred(markers), self._dosages.raw(np.array(markers))
        at = np.divmod(np.flatnonzero((raw != 0) & (raw != FULL // 2) & (raw != FULL)), x.shape[1])
        changes = x[at] + self._offsets[markers][at[0]].astype(np.float32)
        x[at] -= changes / 2
        order = at[1].argsort(kind="stable")
        return (at[1][order].searchsorted(np.arange(x.shape[1] + 1)), at[0][order], changes[order]), x


def _signed(calls: np.ndarray) -> np.ndarray:
    return ((calls == FULL).view(np.int8) - (calls == 0).view(np.int8)).astype(np.float32)
