"""Tables of millions of rows, such as a scan of many traits, which Python writes slower than it computes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qtlcli.io.results.csv_out import cell_texts, csv_cell
from qtlcli.kernels.text import WIDEST_NUMBER, write_rows
from qtlcli.lazy import lazy

_BYTES_AT_A_TIME = 1 << 23


@dataclass(frozen=True, eq=False)
class LongTable:
    """Each column is either categorical, and written as in any table, or numbers, which get six significant digits."""

    coded: pd.DataFrame

    @lazy
    def frame(self) -> pd.DataFrame:
        """With ordinary columns."""
        columns = {name: np.asarray(column) for name, column in self.coded.items()}
        return pd.DataFrame(
            {name: own.astype(float) if own.dtype.kind == "f" else own for name, own in columns.items()}
        )

    def __call__(self) -> Iterator[bytes]:
        """The CSV, in pieces."""
        yield (",".join(map(csv_cell, self.coded.columns)) + "\n").encode()
        texts, columns, offsets, width = list[bytes](), [], [], 0
        for _, column in self.coded.items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                own = [b"", *map(str.encode, cell_texts(column.cat.categories))]  # a missing value has the code -1
                columns.append(column.cat.codes.to_numpy())
                offsets.append(len(texts) + 1)
                texts, width = texts + own, width + max(map(len, own)) + 1
            else:
                columns.append(column.to_numpy())
                offsets.append(0)
                width += WIDEST_NUMBER + 1
        text, starts = np.frombuffer(b"".join(texts), np.uint8), np.cumsum([0, *map(len, texts)])
        powers, shift, rows = 10.0 ** np.arange(-308, 309), np.array(offsets)[:, None], _BYTES_AT_A_TIME // width + 1
        out = np.empty(rows * width, np.uint8)
        for start in range(0, len(self.coded), rows):
            cells = np.array([own[start : start + rows] for own in columns], float) + shift
            yield out[: write_rows(cells, shift[:, 0] > 0, text, starts, powers, out)].tobytes()
