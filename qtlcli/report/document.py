"""A report as plain data. All its text is users' text: the renderers escape it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

MEASURE = ".4g"  # for a column in mixed units
THREE_DIGITS = "#.3g"  # with any last zeros


@dataclass(frozen=True)
class ReportTable:
    title: str
    rows: pd.DataFrame  # a column with 'p' among the words of its header holds p-values, as does 'q'
    caption: str = ""
    digits: int = 2
    formats: Mapping[str, str] = field(default_factory=dict)  # by header, for columns that `digits` does not suit

    def cells(self) -> list[list[str]]:
        p_values = [name == "q" or "p" in str(name).replace("_", " ").split() for name in self.rows.columns]
        rows = self.rows.itertuples(index=False, name=None)
        styles = [(self.digits, is_p, self.formats.get(name)) for name, is_p in zip(self.rows.columns, p_values)]
        return [[_cell(value, *style) for value, style in zip(row, styles)] for row in rows]

    def numeric(self) -> list[bool]:
        return [pd.api.types.is_numeric_dtype(kind) for kind in self.rows.dtypes]


@dataclass(frozen=True)
class Figure:
    name: str  # becomes a file name, once made safe
    caption: str
    size: tuple[float, float]  # inches
    draw: Callable[[Canvas], None]  # not called under --no-report, so import matplotlib inside it


@dataclass(frozen=True)
class Chapter:
    heading: str
    parts: list[str | ReportTable | Figure]  # a string is a paragraph


@dataclass(frozen=True)
class Report:
    title: str
    summary: list[str]  # the answer in a few plain sentences; also goes to the terminal
    chapters: list[Chapter] = field(default_factory=list)


def aligned(values: pd.Series) -> str:
    """A format with three digits of the values' spread, for a column in one unit."""
    spread = float(values.max() - values.min()) or float(values.abs().max())
    return f",.{min(max(2 - math.floor(math.log10(spread)), 0), 8) if spread > 0 else 0}f"


def _cell(value: object, digits: int, is_p: bool, form: str | None) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, Integral) or not isinstance(value, Real):
        return str(value)
    number = float(value)
    if form == MEASURE and abs(number) >= 1000:
        return f"{number:,.0f}"
    if form == THREE_DIGITS:
        return format(number, form).removesuffix(".") if abs(number) < 999.5 else f"{number:,.0f}"
    if form:
        return format(number, form)
    if is_p:
        return f"{number:.3f}" if number >= 0.0005 else f"{number:.0e}"
    return f"{round(number, digits) + 0.0:.{digits}f}"
