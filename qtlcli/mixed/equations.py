"""Henderson's mixed-model equations for factors with many levels, beside a few dense columns."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from qtlcli.errors import TraitError
from qtlcli.kernels import sparse
from qtlcli.memory import require_memory
from qtlcli.mixed.ordering import plan_elimination


@dataclass(frozen=True)
class Solution:
    """Effects are those of the levels, and then of the dense columns."""

    effects: np.ndarray
    variances: np.ndarray  # effects: the diagonal of the equations' inverse, which is their prediction error variance
    covariances: np.ndarray  # levels: with the contrast
    fitted: np.ndarray  # observations
    leverage: np.ndarray  # observations


class Equations:
    """Their pattern is worked out once, and serves for any variances.

    `levels` is observations x factors, numbered through all factors from 0 to `size` - 1, with -1 where a factor does
    not apply. `dense` is observations x columns.
    """

    def __init__(self, levels: np.ndarray, size: int, dense: np.ndarray) -> None:
        plan = plan_elimination(levels, size)
        self._order, self._rank, self._effects, self._dense = plan.order, np.argsort(plan.order), plan.effects, dense
        self._head = head = plan.head
        self._starts, tail = np.append(0, np.cumsum(plan.counts[:head])), size - head
        if (needed := 12.0 * self._starts[-1] + 8.0 * tail**2) > 1e8:
            require_memory(needed, "Analyse the trials in parts, or leave a design factor out with data.ignore.")
        self._rows = np.empty(self._starts[-1], np.int32)
        self._rows[self._starts[:-1]] = np.arange(head)
        if head:
            sparse.trace_fill(self._effects, plan.entries, head, plan.parent, self._starts[:-1] + 1, self._rows)
        first, second = np.triu_indices(levels.shape[1])
        self._places, self._twice = np.full((len(levels), len(first)), -1), 1.0 + (first != second)
        sparse.locate(self._effects, self._starts, self._rows, size, self._places)
        self._diagonal = np.append(self._starts[:-1], len(self._rows) + np.arange(tail) * (tail + 1))
        self._values = np.empty(len(self._rows) + tail**2)
        self._tail = self._values[len(self._rows) :].reshape(tail, tail)

    def solve(self, y: np.ndarray, weights: np.ndarray, penalty: np.ndarray, contrast: np.ndarray) -> Solution:
        """`y` and its `weights`, the inverse residual variances, have one entry an observation.

        `penalty` has each effect's inverse variance, or 0 if it is fixed. `contrast` weighs the levels' effects.
        """
        size, dense = len(self._order), self._dense
        observed = np.column_stack([y, np.zeros(len(y)), dense])
        sides = np.zeros((size, observed.shape[1]))
        sparse.spread(self._effects, observed * weights[:, None], sides, True)
        sides[:, 1] = contrast[self._order]
        variances, leverage = self._solve_levels(weights, penalty[self._order], sides)
        fitted = np.zeros(observed.shape)
        sparse.spread(self._effects, fitted, sides, False)
        sides = sides[self._rank]
        if not dense.shape[1]:
            return Solution(sides[:, 0], variances, sides[:, 1], fitted[:, 0], leverage * weights)
        # The dense columns are fitted to what the levels leave of them.
        left, through = dense - fitted[:, 2:], sides[:, 2:]
        weighted = left * weights[:, None]
        root = lapack.dtrtri(_cholesky(weighted.T @ dense + np.diag(penalty[size:])), lower=True)[0]
        slopes, shared = root.T @ (root @ (y @ weighted)), through @ root.T
        leverage += _row_squares(left @ root.T)
        return Solution(
            effects=np.append(sides[:, 0] - through @ slopes, slopes),
            variances=np.append(variances + _row_squares(shared), _row_squares(root.T)),
            covariances=sides[:, 1] + shared @ (contrast @ shared),
            fitted=fitted[:, 0] + left @ slopes,
            leverage=leverage * weights,
        )

    def _solve_levels(self, weights: np.ndarray, penalty: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, ...]:
        """Solve for `sides` in place. Returns the variance of each level's effect, and of each observation's fit."""
        values, pattern, tail = self._values, (self._starts, self._rows, self._values), self._tail
        values.fill(0)
        values[self._diagonal] = penalty
        sparse.assemble(self._places, weights, values)
        sparse.eliminate_head(*pattern, tail)
        _cholesky(tail.T)
        sparse.substitute(*pattern, False, sides)
        sides[self._head :] = lapack.dpotrs(tail.T, sides[self._head :], lower=True)[0]
        sparse.substitute(*pattern, True, sides)
        lapack.dpotri(tail.T, lower=True, overwrite_c=True)
        sparse.invert_head(*pattern, tail)
        of_fits = np.empty(len(weights))
        sparse.quadratic_forms(self._places, self._twice, values, of_fits)
        return values[self._diagonal][self._rank], of_fits


def _cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower factor, in place if `matrix` is in Fortran order."""
    factor, status = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
    if status:
        raise TraitError("its plots cannot tell the effects of the design and the covariates apart")
    return factor


def _row_squares(matrix: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", matrix, matrix)
