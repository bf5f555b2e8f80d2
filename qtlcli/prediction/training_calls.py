"""The calls that a model keeps of its training lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class TrainingCalls:
    """Some markers and lines of a table that all of a model's batches share."""

    table: np.ndarray  # uint8, markers x lines
    markers: np.ndarray
    lines: np.ndarray
    gram: np.ndarray | None = None  # lines x lines: their inner products, where those are slow to compute again

    def calls(self) -> np.ndarray:
        """Markers x lines."""
        return _part(self.table, self.markers, self.lines)


def compacted(kept: Sequence[TrainingCalls]) -> list[TrainingCalls]:
    """All on one table, which holds only what some of them need. Their tables must be equal."""
    if not kept:
        return []
    markers, lines = (np.unique(np.concatenate(side)) for side in zip(*((own.markers, own.lines) for own in kept)))
    table = _part(kept[0].table, markers, lines)
    return [
        replace(own, table=table, markers=markers.searchsorted(own.markers), lines=lines.searchsorted(own.lines))
        for own in kept
    ]


def _part(table: np.ndarray, markers: np.ndarray, lines: np.ndarray) -> np.ndarray:
    for axis, wanted in enumerate((markers, lines)):
        if not np.array_equal(wanted, np.arange(table.shape[axis])):
            table = table.take(wanted, axis=axis)
    return table
