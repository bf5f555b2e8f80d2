"""Newton's method for L2 logistic regression, and for Platt's sigmoid."""

import numpy as np

from qtlcli.kernels.jit import helper, int64, kernel
from qtlcli.kernels.lanes import WIDTH, Lanes, above, larger, load, splat, store, total
from qtlcli.kernels.newton import (
    cross_products,
    factorise,
    gather,
    hessian,
    lane_array,
    lane_triangle,
    longest_run,
    multiply,
    newton_step,
    penalise,
    prepare,
    scatter,
)

_MOST_STEPS = 100
_LONGEST = 4.0  # change of any log odds in one step; beyond it the quadratic model cannot be trusted
_SETTLED = 2e-3  # the error after a step is about its square
_SETTLED_SLOWLY = 1e-4  # without the true Hessian, it is about as large as the step
_WIDE = 32  # markers, from which a Hessian costs more than the steps that it saves


@helper
def _sigmoid(z: Lanes) -> Lanes:
    # exp(-z) as the 64th power of a short series, because the maths library has no vector form.
    r = larger(0.0 - larger(z, -36.0), -36.0) * (1 / 64)
    e = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))))))
    for _ in range(6):
        e *= e
    return 1.0 / (1.0 + e)


@helper
def _start(solved: np.ndarray, first: int, period: int, sizes: np.ndarray, size: int, w: np.ndarray) -> None:
    """Each lane starts from the last solution for its labels, which repeat with this period, or else from 0."""
    for j in range(len(w)):
        store(w, j, splat(0.0))
    for lane in range(min(WIDTH, len(solved) - first)):
        earlier = first + lane - (lane // period + 1) * period
        for j in range(min(sizes[first + lane], size) + 1 if earlier >= 0 else 0):
            w[j, lane] = solved[earlier, j - 1]


@helper
def _conjugate(
    n: int,
    d: int,
    curvature: np.ndarray,
    pull: np.ndarray,
    penalty: np.ndarray,
    w: np.ndarray,
    step: np.ndarray,
    change: np.ndarray,
    last_step: np.ndarray,
    last_change: np.ndarray,
) -> None:
    """Turn `step` into Newton's within the plane that it spans with the last. A change is X times its step."""
    h11 = h12 = h22 = g1 = g2 = splat(0.0)
    for i in range(n):
        a, b, bend = load(change, i), load(last_change, i), load(curvature, i)
        h11, h12, h22 = h11 + bend * a * a, h12 + bend * a * b, h22 + bend * b * b
        g1, g2 = g1 + load(pull, i) * a, g2 + load(pull, i) * b
    for j in range(d):
        a, b, bend = load(step, j), load(last_step, j), load(penalty, j)
        h11, h12, h22 = h11 + bend * a * a, h12 + bend * a * b, h22 + bend * b * b
        g1, g2 = g1 - bend * load(w, j) * a, g2 - bend * load(w, j) * b
    h22 = larger(h22, 1e-100)
    of_new = (g1 - g2 * h12 / h22) / larger(h11 - h12 * h12 / h22, h11 * 1e-8 + 1e-100)
    of_last = (g2 - of_new * h12) / h22
    for i in range(n):
        store(change, i, of_new * load(change, i) + of_last * load(last_change, i))
    for j in range(d):
        store(step, j, of_new * load(step, j) + of_last * load(last_step, j))


@kernel
def solve_logistic(
    x: np.ndarray, bounds: np.ndarray, labels: np.ndarray, costs: np.ndarray, sizes: np.ndarray, out: np.ndarray
) -> int:
    """For each problem b, minimise |w|^2 / 2 + costs[b] x the log loss of the 0/1 labels[b], as LIBLINEAR's -s 0 does.

    The arguments and the result are as `solve_hinge`'s, with one copy of the lines. With many markers, most steps are
    conjugate gradients. X'X, which all problems share, preconditions them, until they have cost about as much as the
    true Hessian would.
    """
    n, d, one = longest_run(bounds), x.shape[1], int64(1)
    label, cost, penalty = lane_array(n), lane_array(one), lane_array(d)
    odds, curvature, pull = lane_array(n), lane_array(n), lane_array(n)
    change, last_change = lane_array(n), lane_array(n)
    w, step, last_step, factor, gram = lane_array(d), lane_array(d), lane_array(d), lane_triangle(d), lane_triangle(d)
    unsettled = 0
    for run in range(len(out)):
        start, n = bounds[run], bounds[run + 1] - bounds[run]
        design = prepare(x[start : start + n], one, one)
        most = int64(0)
        for prefix in sizes:
            most = max(most, min(prefix, design.markers))
        if most >= _WIDE:
            cross_products(design, most, gram)
        for first in range(0, out.shape[1], WIDTH):
            size = penalise(design, sizes, first, 1.0, penalty)
            d, patience = size + 1, size // 4 if size >= _WIDE else 1
            gather(labels, first, start, n, label)
            gather(costs, first, int64(0), one, cost)
            c, moving = load(cost, 0), splat(1.0)
            _start(out[run], first, len(labels), sizes, size, w)
            multiply(design, size, w, odds)
            for i in range(n):
                store(last_change, i, splat(0.0))
            for j in range(d):
                store(last_step, j, splat(0.0))
            unsettled += 1
            for steps in range(_MOST_STEPS * patience):
                whole = splat(0.0)
                for i in range(n):
                    p = _sigmoid(load(odds, i))
                    store(curvature, i, c * p * (1.0 - p))
                    store(pull, i, c * (load(label, i) - p))
                    whole += load(curvature, i)
                is_exact = (steps + 1) % patience == 0
                if is_exact:
                    hessian(design, size, curvature, factor)
                if is_exact or steps == 0:
                    matrix, scale = (factor, splat(1.0)) if is_exact else (gram, whole / n)
                    factorise(design, size, matrix, scale, penalty, factor)
                newton_step(design, size, factor, pull, penalty, w, step, change)
                if not is_exact:
                    _conjugate(n, d, curvature, pull, penalty, w, step, change, last_step, last_change)
                longest = splat(0.0)
                for i in range(n):
                    longest = larger(longest, larger(load(change, i), 0.0 - load(change, i)))
                length = moving / larger(longest / (_LONGEST if steps < 20 else 1.0), 1.0)
                for i in range(n):
                    store(odds, i, load(odds, i) + length * load(change, i))
                for j in range(d):
                    store(w, j, load(w, j) + length * load(step, j))
                moving *= above(longest, _SETTLED if is_exact else _SETTLED_SLOWLY)
                if total(moving) == 0:
                    unsettled -= 1
                    break
                step, last_step, change, last_change = last_step, step, last_change, change
            scatter(w, first, size, one, out[run])
    return unsettled


@kernel
def fit_sigmoids(
    x: np.ndarray, bounds: np.ndarray, labels: np.ndarray, folds: np.ndarray, machines: np.ndarray, out: np.ndarray
) -> None:
    """Platt's scaling: for each run of lines and problem b, the weights out[run, b] for the log odds of labels[b].

    machines[run, b] has the SVM that left out each of the lines' `folds`, and last the one to scale, on all lines.
    A trace of ridge on the slope keeps the solver's rounding error from being magnified, where an SVM's weights are 0.
    """
    n, d, ridge = longest_run(bounds), x.shape[1], 1e-5
    value, target, result = lane_array(n), lane_array(n), lane_array(int64(2))
    for run in range(len(out)):
        start, n = bounds[run], bounds[run + 1] - bounds[run]
        for first in range(0, out.shape[1], WIDTH):
            for lane in range(value.shape[1]):
                problem = (first + lane) % out.shape[1]
                for i in range(n):
                    decision = 0.0
                    for j in range(d):
                        decision += machines[run, problem, folds[start + i], j] * x[start + i, j]
                    value[i, lane] = decision
            gather(labels, first, start, n, target)
            positives = splat(0.0)
            for i in range(n):
                positives += load(target, i)
            yes, no = (positives + 1.0) / (positives + 2.0), 1.0 / (n - positives + 2.0)
            for i in range(n):
                store(target, i, no + load(target, i) * (yes - no))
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
            store(result, 0, level - slope * middle)
            store(result, 1, slope)
            for lane in range(min(WIDTH, out.shape[1] - first)):
                for j in range(d):
                    out[run, first + lane, j] = machines[run, first + lane, -1, j] * result[1, lane]
                out[run, first + lane, -1] += result[0, lane]
