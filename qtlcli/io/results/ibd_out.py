"""`ibd.csv`, a pair at a time: it has a row for every pair at every marker."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from qtlcli.io.results.csv_out import csv_cell

HEADER = b"family,id1,id2,marker,p0,p1,p2\n"


def ibd_rows(pairs: Iterable[Sequence[str]], markers: Sequence[str], ibd: np.ndarray) -> Iterator[bytes]:
    """`pairs` are (family, id, id), and `ibd`, markers x pairs x 2, the probabilities of 0 and 2 alleles IBD."""
    endings = [f",{_cells([marker])},%.6f,%.6f,%.6f\n" for marker in markers]
    for index, pair in enumerate(pairs):
        none, both = ibd[:, index].T.astype(float)
        numbers = np.column_stack([none, np.maximum(1 - none - both, 0), both]).ravel().tolist()
        yield (_cells(pair).join(["", *endings]) % tuple(numbers)).encode()


def _cells(cells: Sequence[str]) -> str:
    """As CSV, and as literal text in a % template."""
    return ",".join(map(csv_cell, cells)).replace("%", "%%")
