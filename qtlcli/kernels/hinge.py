"""The one solver behind SVC, SVR and SVOR: Mehrotra's interior-point method, in the primal."""

import numpy as np

from qtlcli.kernels.jit import int64, kernel
from qtlcli.kernels.lanes import WIDTH, above, larger, load, splat, store, total
from qtlcli.kernels.newton import (
    factorise,
    gather,
    hessian,
    lane_array,
    lane_triangle,
    longest_run,
    newton_step,
    penalise,
    prepare,
    scatter,
)

_MOST_STEPS = 80
_TOLERANCE = 2e-9  # mean complementarity, relative to the margins, and to C where that is below 1 or above 100


@kernel
def solve_hinge(
    x: np.ndarray,
    bounds: np.ndarray,
    signs: np.ndarray,
    margins: np.ndarray,
    costs: np.ndarray,
    sizes: np.ndarray,
    out: np.ndarray,
) -> int:
    """For each problem b, minimise |w|^2 / 2 + costs[b] x sum over rows i of max(0, margins[b,i] - signs[b,i] x[i].w).

    Each run of lines between `bounds` is fitted on its own, into out[run], which starts as zeros. The rows are copies
    of those lines, and one with sign 0 is left out. `signs` and `margins` are problems x copies x lines, and `costs` is
    problems x 1 x 1. Problem b uses at most the first sizes[b] columns, and the last, which is all ones. That one's
    weight is not penalised, and if `out` has room, each copy has its own. With signs of one kind only, it is that sign
    and the rest are 0, as in LIBSVM. Returns the number of batches that did not converge.
    """
    copies, n, d = signs.shape[1], signs.shape[1] * longest_run(bounds), out.shape[2]
    offsets, penalty = d - x.shape[1] + 1, lane_array(d)
    sign, margin, cost = lane_array(n), lane_array(n), lane_array(int64(1))
    # Row i has the loss xi and the surplus t, with the multipliers C - alpha and alpha.
    alpha, xi, t = lane_array(n), lane_array(n), lane_array(n)
    d_alpha, d_xi, d_t = lane_array(n), lane_array(n), lane_array(n)
    per_alpha, per_rest, weight, goal = lane_array(n), lane_array(n), lane_array(n), lane_array(n)
    curvature, pull, change, xi_goal = lane_array(n), lane_array(n), lane_array(n), lane_array(n)
    w, step, factor = lane_array(d), lane_array(d), lane_triangle(d)
    unsettled = 0
    for run in range(len(out)):
        start, lines = bounds[run], bounds[run + 1] - bounds[run]
        design, n = prepare(x[start : start + lines], copies, offsets), copies * lines
        for first in range(0, out.shape[1], WIDTH):
            size = penalise(design, sizes, first, 1e-10, penalty)
            d = size + offsets
            gather(signs, first, start, lines, sign)
            gather(margins, first, start, lines, margin)
            gather(costs, first, int64(0), int64(1), cost)
            c, scale = load(cost, 0), splat(1.0)
            for i in range(n):
                scale = larger(scale, load(margin, i))
            for i in range(n):
                store(alpha, i, c * 0.5)
                store(xi, i, larger(load(margin, i), 0.0) + scale * 0.5)
                store(t, i, load(xi, i) - load(margin, i))
            for j in range(d):
                store(w, j, splat(0.0))
            unsettled += 1
            for _ in range(_MOST_STEPS):
                gap = splat(0.0)
                for i in range(n):
                    a, s, loss, surplus = load(alpha, i), load(sign, i), load(xi, i), load(t, i)
                    gap += a * surplus + (c - a) * loss
                    both = 1.0 / (a * (c - a))
                    store(per_alpha, i, both * (c - a))
                    store(per_rest, i, both * a)
                    store(weight, i, 1.0 / (both * (surplus * (c - a) + loss * a)))
                    store(curvature, i, load(weight, i) * s * s)
                    store(xi_goal, i, 0.0 - loss)
                    store(goal, i, loss - surplus)
                    store(pull, i, s * (a + load(weight, i) * (loss - surplus)))
                # A lane that is done stands still, so its answer does not depend on its neighbours.
                moving = above(gap, larger(1.0 / larger(1.0 / c, 1.0), c * 0.01) * scale * (2 * n * _TOLERANCE))
                if total(moving) == 0:
                    unsettled -= 1
                    break
                hessian(design, size, curvature, factor)
                factorise(design, size, factor, splat(1.0), penalty, factor)
                length = splat(0.0)
                for correcting in range(2):
                    newton_step(design, size, factor, pull, penalty, w, step, change)
                    steepest, second_order = splat(1.0 - 0.5 * correcting), splat(0.0)
                    for i in range(n):
                        moved, loss, surplus = load(sign, i) * load(change, i), load(xi, i), load(t, i)
                        da = load(weight, i) * (load(goal, i) - moved)
                        dxi = load(xi_goal, i) + loss * da * load(per_rest, i)
                        store(d_alpha, i, da)
                        store(d_xi, i, dxi)
                        store(d_t, i, moved + dxi)
                        second_order += da * moved
                        primal = larger(0.0 - dxi * surplus, 0.0 - (moved + dxi) * loss) / (loss * surplus)
                        dual = larger(da * load(per_rest, i), 0.0 - da * load(per_alpha, i))
                        steepest = larger(steepest, larger(primal, dual))
                    length = 1.0 / steepest
                    if correcting:
                        break
                    shrink = 1.0 - length + length * length * second_order / gap
                    centre = shrink * shrink * shrink * gap * (0.5 / n)
                    for i in range(n):
                        da = load(d_alpha, i)
                        for_t = (centre - da * load(d_t, i)) * load(per_alpha, i) - load(t, i)
                        for_xi = (centre + da * load(d_xi, i)) * load(per_rest, i) - load(xi, i)
                        store(xi_goal, i, for_xi)
                        store(goal, i, for_t - for_xi)
                        store(pull, i, load(sign, i) * (load(alpha, i) + load(weight, i) * (for_t - for_xi)))
                length = moving / larger(1.0 / (length * 0.99), 1.0)
                for i in range(n):
                    store(alpha, i, load(alpha, i) + length * load(d_alpha, i))
                    store(xi, i, load(xi, i) + length * load(d_xi, i))
                    store(t, i, load(t, i) + length * load(d_t, i))
                for j in range(d):
                    store(w, j, load(w, j) + length * load(step, j))
            for j in range(offsets):
                # Where the loss is flat in an offset, LIBSVM takes the middle of the flat stretch.
                slope, down, up = splat(0.0), splat(-1e9), splat(-1e9)
                for i in range(j * n // offsets, (j + 1) * n // offsets):
                    s, shortfall = load(sign, i), load(xi, i) - load(t, i)
                    slope += s * above(shortfall, 0.0)
                    kink, unused = s * shortfall, (1.0 - s * s) * 2e9
                    down = larger(down, kink - above(kink, 0.0) * 2e9 - unused)
                    up = larger(up, 0.0 - kink - (1.0 - above(kink, 0.0)) * 2e9 - unused)
                flat = above(0.5, slope * slope) * above(down, -1e8) * above(up, -1e8)
                store(w, j, load(w, j) + flat * (down - up) * 0.5)
            positive, negative = splat(0.0), splat(0.0)
            for i in range(n):
                positive, negative = larger(positive, load(sign, i)), larger(negative, 0.0 - load(sign, i))
            for j in range(d):
                store(w, j, load(w, j) * positive * negative + (positive - negative) * (1.0 if j < offsets else 0.0))
            scatter(w, first, size, offsets, out[run])
    return unsettled
