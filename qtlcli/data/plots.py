"""The phenotype table, with each column in its role."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Plots:
    """A factor is floats with NaN for missing, or labels with ''."""

    ids: list[str]  # of the lines, in natural order
    line: np.ndarray  # each plot's line, or -1
    traits: dict[str, np.ndarray]  # one value a plot
    environment: str | None  # the factor that is the environment
    plot_factors: dict[str, np.ndarray]  # one entry a plot: those that vary between a line's plots
    line_factors: dict[str, np.ndarray]  # one entry a line: those that do not
    groups: np.ndarray | None  # one label a line
    sex: np.ndarray | None  # one label a line
    direction: np.ndarray | None  # one label a line: of the cross, as in R/qtl's pgm


def present(factor: np.ndarray) -> np.ndarray:
    """Where a factor is not missing."""
    return ~np.isnan(factor) if factor.dtype == float else factor != ""
