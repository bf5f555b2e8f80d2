"""The phenotypes: first as columns, and then with each in its role."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

# What a column's name suggests.
Hint = Literal[
    "environment",
    "place",
    "time",
    "design",
    "row",
    "column",
    "family",
    "sex",
    "direction",
    "genetic",
    "plot",
    "bookkeeping",
    "",
]


@dataclass(frozen=True)
class Factor:
    codes: np.ndarray  # one a plot, or one a line: an index into `levels`, or -1 where missing
    levels: list[str]  # in natural order

    def labels(self) -> np.ndarray:
        """The levels in lower case, with '' for missing."""
        return np.array([*(level.casefold() for level in self.levels), ""])[self.codes]

    def crossed(self, other: Factor) -> Factor:
        """The combinations that occur."""
        codes = combined(self.codes, other.codes)
        rows = np.unique(codes, return_index=True)[1][int((codes < 0).any()) :]
        names = [(self.levels[self.codes[row]], other.levels[other.codes[row]]) for row in rows]
        return Factor(codes, [" ".join(filter(None, pair)) for pair in names])


def combined(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Numbers, from 0 and in order, the combinations of codes that occur. It is -1 where any code is."""
    result = first.astype(np.int64)
    for codes in others or (np.zeros(len(first), int),):
        known = (result >= 0) & (codes >= 0)
        keys = result[known] * (int(codes.max(initial=0)) + 1) + codes[known]
        result = np.full(len(first), -1)
        result[known] = np.unique(keys, return_inverse=True)[1]
    return result


@dataclass(frozen=True)
class Column:
    """Its cells are read on demand, so that a slip in a column which nothing uses does no harm."""

    name: str
    hint: Hint
    is_numeric: bool
    may_be_trait: bool  # by its name and the file's layout
    factor: Callable[[], Factor]
    numbers: Callable[[], np.ndarray]
    measurements: Callable[[], np.ndarray]  # the same numbers, checked for codes that mean missing


@dataclass(frozen=True)
class Origin:
    """Where each row was read."""

    files: list[str]
    file: np.ndarray
    line: np.ndarray

    def place(self, row: int) -> str:
        return f"{self.files[self.file[row]]}, line {self.line[row]}"


@dataclass(frozen=True)
class PlotTable:
    """The rows of all phenotype files that have an id."""

    line: Factor
    columns: dict[str, Column]
    origin: Origin
    id_header: str  # the name of the column of ids


@dataclass(frozen=True)
class Design:
    """Where the plots were grown. Every array has one row a plot, and -1 or NaN where something is not known."""

    environment: Factor
    factors: dict[str, np.ndarray] = field(default_factory=dict)  # replicates, blocks and sets, within environments
    position: np.ndarray | None = None  # plots x (row, column)
    covariates: np.ndarray | None = None  # plots x columns: those that vary between a line's plots


@dataclass(frozen=True)
class LineLabels:
    """Each has one label a line, in lower case and '' where missing; or is None."""

    groups: np.ndarray | None = None
    family: np.ndarray | None = None
    sex: np.ndarray | None = None
    direction: np.ndarray | None = None  # of the cross, as in R/qtl's pgm


@dataclass(frozen=True)
class Plots:
    line: Factor  # its levels are the lines' ids
    traits: dict[str, np.ndarray]  # one value a plot
    design: Design
    origin: Origin
    covariates: dict[str, np.ndarray]  # those that are fixed for a line, one entry a line: floats, or labels
    labels: LineLabels
    noun: str  # for one of the lines, as far as the file shows what they are


def present(values: np.ndarray) -> np.ndarray:
    """Where floats or labels are not missing."""
    return ~np.isnan(values) if values.dtype == float else values != ""
