"""Tables as CSV that a spreadsheet shows and never runs."""

import re
from typing import IO

import numpy as np
import pandas as pd

from qtlcli.io.tables.text import clean

_FORMULA = re.compile(r"'*[=+\-@]")
_PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?")


def csv_cell(value: object) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe, which every reader takes off."""
    text = str(value)
    if isinstance(value, str) and _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text


def cell_texts(values: pd.Index, digits: int = 10) -> list[str]:
    if values.dtype.kind != "f":
        return [csv_cell(value) for value in values.tolist()]
    number = f"%.{digits}g"
    return [number % (value + 0.0) for value in values.tolist()]


def csv_bytes(table: pd.DataFrame, digits: int = 10) -> bytes:
    """UTF-8, LF line ends, floats to `digits` significant digits, and empty cells for NaN."""
    # Formatting each distinct value once is several times faster than DataFrame.to_csv.
    columns = []
    for _, column in table.items():
        codes, distinct = pd.factorize(column)
        columns.append(np.array([*cell_texts(distinct, digits), ""], dtype=object)[codes].tolist())
    rows = [",".join(map(csv_cell, table.columns)), *map(",".join, zip(*columns)), ""]
    return "\n".join(rows).encode()


def read_back(content: IO[bytes]) -> pd.DataFrame:
    """One of our own CSVs, with its names as text and without the apostrophes that `csv_cell` adds."""
    names = ["id", "id1", "id2", "family", "marker"]
    return pd.read_csv(content, converters=dict.fromkeys(names, clean), low_memory=False)
