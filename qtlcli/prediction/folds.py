"""Folds that depend on the seed and the sorted ids, and on nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np


def assign_folds(lines: int, folds: int, seed: Sequence[int], groups: np.ndarray | None = None) -> np.ndarray:
    """Each line's fold, from 0. `groups` has a label a line.

    Groups stay whole. With fewer groups than folds, each group is a fold.
    """
    random = np.random.default_rng(seed)
    if groups is None:
        return random.permutation(lines) % folds
    from sklearn.model_selection import GroupKFold

    splitter = GroupKFold(min(folds, len(set(groups))), shuffle=True, random_state=int(random.integers(2**31)))
    result = np.empty(lines, int)
    for fold, (_, held_out) in enumerate(splitter.split(groups, groups=groups)):
        result[held_out] = fold
    return result


def assign_cell_folds(
    lines: int, traits: int, folds: int, seed: Sequence[int], groups: np.ndarray | None = None
) -> np.ndarray:
    """Traits x lines: each cell's fold, from 0. The cells of a line, or of a group, go to as many folds as they can."""
    first = assign_folds(lines, folds, seed, groups)
    unit = np.arange(lines) if groups is None else np.unique(groups, return_inverse=True)[1]
    steps = np.random.default_rng((*seed, 4)).permuted(np.tile(np.arange(traits), (int(unit.max()) + 1, 1)), axis=1)
    return (first + steps[unit].T) % (first.max() + 1)


@dataclass(frozen=True)
class Folds:
    """Numbers from 1, repeats x lines; 0 leaves a line out. All traits share them, or each has its own."""

    lines: np.ndarray | None = None
    cells: dict[str, np.ndarray] = field(default_factory=dict)

    def of(self, trait: str) -> np.ndarray:
        return self.cells[trait] if self.lines is None else self.lines
