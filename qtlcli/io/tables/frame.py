"""A DataFrame in the place of an input file."""

from collections.abc import Iterator

import pandas as pd

from qtlcli.errors import InputError
from qtlcli.io.tables import headers
from qtlcli.io.tables.spreadsheet import cell_text
from qtlcli.io.tables.text import Row


class Frame(str):
    """Stands in the settings where a path would. As text, it is the name that messages call it by."""

    table: pd.DataFrame

    @classmethod
    def of(cls, table: pd.DataFrame, role: str) -> Frame:
        frame = cls(f"the {role} DataFrame")
        frame.table = table
        return frame

    def rows(self) -> Iterator[Row]:
        """The header and the rows, numbered as in a CSV file. The index leads, unless it only numbers the rows."""
        table, index = self.table, self.table.index
        if not len(table):
            raise InputError(f"{self} has no rows.")
        names = [_name(label) for label in table.columns]
        columns = [_cells(column) for _, column in table.items()]
        has_ids = any(kind.kind == "O" for kind in table.dtypes) or set(map(headers.plain_name, names)) & {*headers.ID}
        if not (index.name is None and index.dtype.kind in "iu" and has_ids):
            for level in reversed(range(index.nlevels)):
                name, cells = _name(index.names[level]), _cells(index.get_level_values(level))
                if name not in names or not name:
                    names, columns = [name, *names], [cells, *columns]
        yield 1, names
        yield from enumerate(map(list, zip(*columns)), 2)


def _name(label: object) -> str:
    """The levels of a MultiIndex make one name."""
    parts = label if isinstance(label, tuple) else (label,)
    return " ".join(filter(None, (cell_text(part) for part in parts if not pd.isna(part))))


def _cells(column: pd.Series | pd.Index) -> list[str]:
    return ["" if absent else cell_text(cell) for cell, absent in zip(column.tolist(), column.isna().tolist())]
