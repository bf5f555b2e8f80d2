"""What one method finds for one trait."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Locus:
    place: int  # on the grid
    statistic: float
    interval: tuple[float, float] | None = None  # where the method has its own


@dataclass(frozen=True)
class Finding:
    loci: list[Locus]
    places: np.ndarray  # those of the grid that the method scans, ascending
    statistic: np.ndarray  # at each of them
    threshold: np.ndarray | float = np.nan  # at each of them, or at all
    caution: str = ""
