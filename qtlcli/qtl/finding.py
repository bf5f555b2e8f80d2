"""What one method finds for one trait."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genetic_map import GeneticMap


@dataclass(frozen=True)
class Locus:
    marker: int  # in genome order
    statistic: float
    position: float | None = None  # where that is not the marker's own
    interval: tuple[float, float] | None = None  # where the method has its own


@dataclass(frozen=True)
class Finding:
    loci: list[Locus]
    statistic: np.ndarray  # at each marker, or at each of the `places`
    threshold: float = np.nan
    places: GeneticMap | None = None
    caution: str = ""
