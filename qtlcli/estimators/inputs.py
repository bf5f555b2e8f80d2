"""From scikit-learn's arguments to ours."""

from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState
from sklearn.utils import check_random_state

from qtlcli.data.genotypes import FULL, MISSING, Genotypes

Seed = int | RandomState | None
_MISSING_CODES = (-999, -99, -9, 9, 99, 999)


def seed_of(random_state: Seed) -> tuple[int, ...]:
    """A whole number gives the draws of `qtlcli fit` with that --seed."""
    if isinstance(random_state, int | np.integer):
        return int(random_state), 0, 0
    return int(check_random_state(random_state).randint(2**31)), 0, 0


@dataclass(frozen=True)
class DosageRange:
    """The least and greatest number in the training matrix, which stand for the two homozygotes."""

    low: float
    high: float

    @classmethod
    def of(cls, x: np.ndarray) -> DosageRange:
        return cls(float(np.nanmin(x)), float(np.nanmax(x)))

    def calls(self, x: np.ndarray) -> np.ndarray:
        """From lines x markers, with NaN for missing, to bytes, markers x lines."""
        _refuse_missing_codes(x)
        scaled = np.rint((x.T - self.low) * (FULL / ((self.high - self.low) or 1))).clip(0, FULL)
        return np.ascontiguousarray(np.where(np.isnan(scaled), MISSING, scaled), dtype=np.uint8)

    def genotypes(self, x: np.ndarray) -> Genotypes:
        """The same, with a ploidy."""
        lines, markers = x.shape
        span = round(self.high - self.low)
        ploidy = span if span in (3, 4, 6, 8) else 2
        return Genotypes([""] * lines, [""] * markers, self.calls(x), np.full((markers, 2), ""), "", ploidy)


def _refuse_missing_codes(x: np.ndarray) -> None:
    """A -9 among dosages would pass for a homozygote, and squeeze all the others together."""
    is_code = np.isin(x, _MISSING_CODES)
    if is_code.any() and not (np.abs(x[~is_code]) > 6).any():
        raise ValueError(f"X holds {x[is_code][0]:g}, far from its other dosages. Write a missing call as NaN.")
