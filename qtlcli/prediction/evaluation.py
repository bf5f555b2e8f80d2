"""The result of a cross-validation."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Evaluation:
    noun: str  # for one of the population: line, or individual
    level: float
    ranks: int
    group: str | None  # the column whose groups were held out whole
    traits: list[str]
    predictions: pd.DataFrame
    scores: pd.DataFrame
    tables: dict[int, pd.DataFrame]
    comparison: pd.DataFrame
    averages: pd.DataFrame  # one row a model
    by_cell: bool  # cells were held out, and their lines' other records kept
    in_classes: list[str]  # the traits whose ranks are their classes
    panel_size: pd.DataFrame | None
    adjusted_for: list[str]
    has_subpopulations: bool

    def best_first(self, table: pd.DataFrame) -> pd.DataFrame:
        """`scores` or `averages`, sorted by the yardstick, which is copied to the column `r`."""
        return table.assign(r=table[self.yardstick]).sort_values("r", ascending=False, kind="stable")

    @property
    def yardstick(self) -> str:
        """The score to judge by. Holding out a high group lowers the training mean, which drags a pooled r down."""
        within = self.scores.get("within_group_correlation")
        return "within_group_correlation" if within is not None and within.notna().any() else "value_correlation"
