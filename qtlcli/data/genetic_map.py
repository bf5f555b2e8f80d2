"""Where markers lie."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np


def natural_key(text: str) -> tuple[list[str | int], str]:
    """Sorts 2 before 10, and SM2 before SM10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,18})", text))], text


def recombination(centimorgans: np.ndarray, selfed: bool = False) -> np.ndarray:
    """Haldane's recombination fraction, in one meiosis or in a line that is selfed until it is inbred."""
    fraction = -0.5 * np.expm1(-centimorgans / 50)
    return 2 * fraction / (1 + 2 * fraction) if selfed else fraction


@dataclass(frozen=True)
class GeneticMap:
    """One entry a marker. An unplaced marker has the chromosome '' and the position NaN."""

    markers: list[str]
    chromosome: np.ndarray  # text
    position: np.ndarray
    unit: str  # "cM" or "bp"; "" if no marker is placed
    is_unit_assumed: bool = False  # the file did not state it, nor show it

    @classmethod
    def unplaced(cls, markers: list[str]) -> GeneticMap:
        """The map of markers that have none."""
        return cls(markers, np.full(len(markers), ""), np.full(len(markers), np.nan), "")

    def take(self, rows: np.ndarray) -> GeneticMap:
        return GeneticMap([self.markers[row] for row in rows], self.chromosome[rows], self.position[rows], self.unit)

    def aligned(self, markers: Sequence[str]) -> GeneticMap:
        """The places of `markers`, joined by name."""
        row_of = {marker: row for row, marker in enumerate(self.markers)}
        rows = np.array([row_of.get(marker, -1) for marker in markers], dtype=int)
        chromosome, position = np.append(self.chromosome, ""), np.append(self.position, np.nan)
        return replace(self, markers=list(markers), chromosome=chromosome[rows], position=position[rows])

    @property
    def placed(self) -> np.ndarray:
        return self.chromosome != ""

    def chromosomes(self) -> dict[str, np.ndarray]:
        """Each chromosome's rows in order of position, chromosomes in natural order."""
        order = np.lexsort((self.position, self.chromosome))
        names, starts = np.unique(self.chromosome[order], return_index=True)
        rows = dict(zip(names.tolist(), np.split(order, starts[1:])))
        return {name: rows[name] for name in sorted(rows, key=natural_key) if name}
