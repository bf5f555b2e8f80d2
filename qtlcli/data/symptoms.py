"""What the trees learn from."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Feature:
    name: str
    values: np.ndarray  # one a person, NaN where missing; an index into `levels`, if there are any
    levels: tuple[str, ...] = ()

    def take(self, rows: np.ndarray) -> "Feature":
        return Feature(self.name, self.values[rows], self.levels)
