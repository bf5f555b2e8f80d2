"""Folds that depend on the seed and the sorted ids, and on nothing else."""

from collections.abc import Sequence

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
