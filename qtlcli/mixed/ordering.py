"""The order in which to eliminate effects, so that the equations' factor stays sparse."""

from dataclasses import dataclass

import numpy as np

from qtlcli.kernels import sparse

_DENSE_SPEED = 40  # how many times faster LAPACK's arithmetic is than that on sparse columns
_CHEAP = 2e7  # operations; a better order would not repay the search


@dataclass(frozen=True)
class Elimination:
    """The first `head` effects of the order have sparse columns, and the rest form a dense tail."""

    order: np.ndarray
    effects: np.ndarray  # observations x factors: places in the order, ascending, and padded with its length
    entries: np.ndarray  # sorts the flattened `effects`
    parent: np.ndarray  # the elimination tree
    counts: np.ndarray  # of each column's entries
    head: int
    work: float

    @classmethod
    def of(cls, levels: np.ndarray, order: np.ndarray) -> Elimination:
        size = len(order)
        effects = np.sort(np.append(np.argsort(order), size)[levels], axis=1)
        entries, parent, counts = np.argsort(effects.ravel()), np.full(size, -1), np.ones(size, np.int64)
        sparse.trace_fill(effects, entries, size, parent, counts, np.zeros(0, np.int32))
        work = np.append(0, np.cumsum(counts**2.0))[:-1] + np.arange(size, 0, -1.0) ** 3 / _DENSE_SPEED
        return cls(order, effects, entries, parent, counts, int(work.argmin()), float(work.min()))


def plan_elimination(levels: np.ndarray, size: int) -> Elimination:
    """`levels` is observations x factors, from 0 to `size` - 1, with -1 where a factor does not apply."""
    # Levels with few observations go first, which makes little fill: lines before blocks, and checks last.
    observations = np.bincount(levels[levels >= 0], minlength=size)
    plain = Elimination.of(levels, np.argsort(observations, kind="stable"))
    if plain.work < _CHEAP:
        return plain
    rare, common = np.split(plain.order, [np.count_nonzero(observations <= 2 * np.sqrt(size))])
    if len(rare) < 2:
        return plain
    better = Elimination.of(levels, np.append(rare[_minimum_degree(levels, rare, size)], common))
    return min(plain, better, key=lambda plan: plan.work)


def _minimum_degree(levels: np.ndarray, chosen: np.ndarray, size: int) -> np.ndarray:
    """An order of the `chosen` effects. SciPy gives it only with a factor, so it is asked for an empty one."""
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import spilu

    places = np.nonzero(levels >= 0)[0], levels[levels >= 0]
    design = csc_array((np.ones(len(places[0])), places), shape=(len(levels), size))[:, chosen]
    pattern = csc_array(design.T @ design + eye_array(len(chosen)))
    factor = spilu(pattern, 1, 1, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return np.argsort(factor.perm_c)
