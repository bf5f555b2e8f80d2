"""Newton's method for L2 logistic regression, and for Platt's sigmoid."""

import numpy as np

from qtlcli.kernels.jit import helper, int64, kernel
from qtlcli.kernels.lanes import WIDTH, Lanes, above, larger, load, splat, store, total
from qtlcli.kernels.newton import factorise, gather, lane_array, newton_step, penalise, prepare, scatter

_MOST_STEPS = 100
_LONGEST = 4.0  # change of any log odds in one step; beyond it the quadratic model cannot be trusted
_SETTLED = 2e-3  # the error after a step is about its square


@helper
def _sigmoid(z: Lanes) -> Lanes:
    # exp(-z) as the 64th power of a short series, because the maths library has no vector form.
    r = larger(0.0 - larger(z, -36.0), -36.0) * (1 / 64)
    e = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))))))
    for _ in range(6):
        e *= e
    return 1.0 / (1.0 + e)


@kernel
def solve_logistic(x: np.ndarray, labels: np.ndarray, costs: np.ndarray, sizes: np.ndarray, out: np.ndarray) -> int:
    """For each problem b, minimise |w|^2 / 2 + costs[b] x the log loss of the 0/1 labels[b], as LIBLINEAR's -s 0 does.

    Problem b uses the first sizes[b] columns and the last. `costs` is problems x 1, and `out` starts as zeros.
    Returns the number of batches that did not converge.
    """
    n, d = x.shape
    one = int64(1)
    design, penalty = prepare(x, int64(0), one), lane_array(d)
    label, cost, scratch = lane_array(n), lane_array(int64(1)), lane_array(n)
    odds, curvature, pull, change = lane_array(n), lane_array(n), lane_array(n), lane_array(n)
    w, step, factor = lane_array(d), lane_array(d), lane_array(d * d)
    unsettled = 0
    for first in range(0, len(out), WIDTH):
        size = penalise(sizes, first, one, 1.0, penalty)
        d = size + 1
        if d != len(design[1]):
            design = prepare(x, size, one)
        gather(labels, first, label)
        gather(costs, first, cost)
        c, moving = load(cost, 0), splat(1.0)
        for i in range(n):
            store(odds, i, splat(0.0))
        for j in range(d):
            store(w, j, splat(0.0))
        unsettled += 1
        for steps in range(_MOST_STEPS):
            for i in range(n):
                p = _sigmoid(load(odds, i))
                store(curvature, i, c * p * (1.0 - p))
                store(pull, i, c * (load(label, i) - p))
            factorise(design, curvature, penalty, scratch, factor)
            newton_step(design, factor, pull, penalty, w, step, change)
            longest = splat(0.0)
            for i in range(n):
                longest = larger(longest, larger(load(change, i), 0.0 - load(change, i)))
            length = moving / larger(longest / (_LONGEST if steps < 20 else 1.0), 1.0)
            for i in range(n):
                store(odds, i, load(odds, i) + length * load(change, i))
            for j in range(d):
                store(w, j, load(w, j) + length * load(step, j))
            moving *= above(longest, _SETTLED)
            if total(moving) == 0:
                unsettled -= 1
                break
        scatter(w, first, size, one, out)
    return unsettled


@kernel
def fit_sigmoids(decisions: np.ndarray, targets: np.ndarray, out: np.ndarray) -> None:
    """For each problem, the slope and intercept of Pr = sigmoid(slope x decision + intercept).

    A trace of ridge on the slope keeps the solver's rounding error from being magnified, where an SVM's weights are 0.
    """
    n, ridge = decisions.shape[1], 1e-5
    value, target, result = lane_array(n), lane_array(n), lane_array(int64(2))
    for first in range(0, len(decisions), WIDTH):
        gather(decisions, first, value)
        gather(targets, first, target)
        high, low = load(value, 0), 0.0 - load(value, 0)
        for i in range(n):
            high, low = larger(high, load(value, i)), larger(low, 0.0 - load(value, i))
        middle, reach = (high - low) * 0.5, (high + low) * 0.5
        slope, level, moving = splat(0.0), splat(0.0), splat(1.0)
        for steps in range(_MOST_STEPS):
            g1, g0, h11, h10, h00 = 0.0 - slope * ridge, splat(0.0), splat(ridge), splat(0.0), splat(1e-12)
            for i in range(n):
                f = load(value, i) - middle
                p = _sigmoid(slope * f + level)
                miss, bend = load(target, i) - p, p * (1.0 - p)
                g1, g0, h11, h10, h00 = g1 + miss * f, g0 + miss, h11 + bend * f * f, h10 + bend * f, h00 + bend
            determinant = h11 * h00 - h10 * h10
            d1, d0 = (h00 * g1 - h10 * g0) / determinant, (h11 * g0 - h10 * g1) / determinant
            longest = larger(d1, 0.0 - d1) * reach + larger(d0, 0.0 - d0)
            length = moving / larger(longest / (_LONGEST if steps < 20 else 1.0), 1.0)
            slope, level = slope + length * d1, level + length * d0
            moving *= above(longest, _SETTLED)
            if total(moving) == 0:
                break
        store(result, 0, slope)
        store(result, 1, level - slope * middle)
        scatter(result, first, int64(1), int64(1), out)
