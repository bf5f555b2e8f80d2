"""Tables as CSV that a spreadsheet shows and never runs."""

import re

import pandas as pd

_FORMULA = re.compile(r"'*[=+\-@]")
_PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?")


def escape(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula. Every reader takes it off."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell) else cell


def csv_bytes(table: pd.DataFrame, digits: int = 10) -> bytes:
    """UTF-8, LF line ends, floats to `digits` significant digits, and empty cells for NaN."""
    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        changes = {cell: escape(cell) for cell in table[name].unique() if escape(cell) is not cell}
        if changes:
            safe[name] = [changes.get(cell, cell) for cell in table[name]]
    safe.columns = [escape(name) for name in table.columns]
    return safe.to_csv(index=False, lineterminator="\n", float_format=f"%.{digits}g").encode()
