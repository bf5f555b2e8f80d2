"""A table whose rows are joined to lines, and its columns as factors."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.plots import present
from qtlcli.io.tables.table import Table


@dataclass(frozen=True)
class Rows:
    table: Table
    id_column: str
    line: np.ndarray  # each row's line, or -1

    def factor(self, column: str, categorical: bool) -> np.ndarray:
        """Floats, or labels with '' for missing."""
        if categorical or not self.table.is_numeric(column):
            return np.array([label.casefold() for label in self.table.labels(column)])
        return self.table.numbers(column)

    def by_line(self, factor: np.ndarray, lines: int) -> np.ndarray | None:
        """Each line's value, or None if the rows of some line disagree."""
        rows = np.flatnonzero(present(factor) & (self.line >= 0))
        result = np.full(lines, np.nan if factor.dtype == float else "", factor.dtype)
        result[self.line[rows]] = factor[rows]
        return result if (result[self.line[rows]] == factor[rows]).all() else None
