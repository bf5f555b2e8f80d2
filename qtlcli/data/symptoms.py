"""What is recorded of people: features for the trees, and traits for linkage."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Feature:
    name: str
    values: np.ndarray  # one a person, NaN where missing; an index into `levels`, if there are any
    levels: tuple[str, ...] = ()

    def take(self, rows: np.ndarray) -> Feature:
        return Feature(self.name, self.values[rows], self.levels)


@dataclass(frozen=True)
class FamilyTrait:
    values: np.ndarray  # one a person, NaN where unknown
    affected: float | None = None  # the value of the affected, if it is an affection status
    optional: bool = False  # scanned only if it can be: nobody asked for it
