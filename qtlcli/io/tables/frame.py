"""A DataFrame in the place of an input file."""

import pandas as pd

from qtlcli.io.tables import headers


class Frame(str):
    """Stands in the settings where a path would. As text, it is the name that messages call it by."""

    table: pd.DataFrame

    @classmethod
    def of(cls, table: pd.DataFrame, role: str) -> "Frame":
        frame = cls(f"the {role} DataFrame")
        frame.table = table
        return frame

    def with_index(self) -> pd.DataFrame:
        """The table with its index as leading columns, unless that only numbers the rows."""
        table, index = self.table, self.table.index
        if index.name is None and index.dtype.kind == "i":
            has_text = any(kind.kind == "O" for kind in table.dtypes)
            if has_text or any(str(name).casefold() in headers.ID for name in table.columns):
                return table
        names = [name or "" for name in index.names]
        copies = [name for name in names if name in table.columns]
        return table.drop(columns=copies).reset_index(names=names)
