"""Boosting and scoring of one alternating decision tree.

Round r tests `values[column[r]] < cut[r]` under the prediction node `parent[r]`. Rows that pass go to the node
`child[r]`, rows that fail to the next, and rows with a missing value to neither. Node 0 is the root, and
column -1 refits it.
"""

import math

import numpy as np

from qtlcli.kernels.jit import helper, kernel

_TIE, _MARGIN = 1e-11, 1e-7


@helper
def _z(low_plus: float, low_minus: float, high_plus: float, high_minus: float, s: float) -> float:
    """Z, less the weight of all rows."""
    spread = math.sqrt((low_plus + s) * (low_minus + s)) + math.sqrt((high_plus + s) * (high_minus + s))
    return 2 * spread - (low_plus + low_minus + high_plus + high_minus)


@helper
def _best_cuts(
    x: np.ndarray,
    order: np.ndarray,
    side: np.ndarray,
    weight: np.ndarray,
    path: np.ndarray,
    depth: np.ndarray,
    total: np.ndarray,
    s: float,
    z: np.ndarray,
    cut: np.ndarray,
    state: np.ndarray,
    least: float,
) -> float:
    """The best midpoint of one numeric column under every node, in one pass over the sorted rows.

    Cuts that are clearly worse than the `least` Z so far are passed over. Returns the new least.
    """
    for node in range(len(z)):
        state[node, 0] = state[node, 1] = 0.0
        state[node, 2], state[node, 3], state[node, 4] = total[node, 0], total[node, 1], math.inf
        z[node] = math.inf
    known = len(order)
    while known and math.isnan(x[order[known - 1]]):
        known -= 1
        row = order[known]
        for step in range(depth[row]):
            state[path[row, step], 2 + side[row]] -= weight[row]
    for place in range(known):
        row = order[place]
        value, own, mass = x[row], side[row], weight[row]
        for step in range(depth[row]):
            node = path[row, step]
            if value > state[node, 4]:
                low_plus, low_minus, high_plus, high_minus = (
                    state[node, 0],
                    state[node, 1],
                    state[node, 2],
                    state[node, 3],
                )
                # Z < least, squared twice: square roots are most of the cost, and few cuts come this close.
                limit = (least + _MARGIN + low_plus + low_minus + high_plus + high_minus) / 2
                low, high = (low_plus + s) * (low_minus + s), (high_plus + s) * (high_minus + s)
                room = limit * abs(limit) - low - high
                if 4 * low * high <= room * abs(room):
                    here = _z(low_plus, low_minus, high_plus, high_minus, s)
                    if here < z[node] - _TIE:
                        z[node], cut[node], least = here, (value + state[node, 4]) / 2, min(least, here)
            state[node, own] += mass
            state[node, 2 + own] -= mass
            state[node, 4] = value
    return least


@kernel
def grow(
    values: np.ndarray,
    flags: np.ndarray,
    slots: np.ndarray,
    midpoints: np.ndarray,
    order: np.ndarray,
    side: np.ndarray,
    rows: np.ndarray,
    log_loss: bool,
    classic: bool,
    weka: bool,
    tests: np.ndarray,
    numbers: np.ndarray,
) -> float:
    """Fill `tests` (parent, column, child) and `numbers` (cut, two values), a row a round. Returns the root's value.

    The first five arguments are a `Design`. `side` is 0 for an affected row and 1 otherwise; `rows` are trained on.
    """
    rounds, columns, n, width = len(tests), len(values), len(side), flags.shape[1]
    most, s = 2 * rounds + 1, 1.0 if weka else 0.0
    score, exact, weight = np.empty(n), np.empty(n), np.empty(n)
    path, depth = np.empty((n, rounds + 1), np.uint16), np.zeros(n, np.uint16)  # the open nodes that a row reaches
    branch = np.empty(n, np.int64)
    visit, level = np.empty(most, np.int64), np.empty(most, np.int64)  # nodes in the order that settles ties
    sums, total, scaled = np.empty((2 * most, width)), np.empty((most, 2)), np.empty(width)
    z, cuts, state, split = np.empty((columns, most)), np.empty((columns, most)), np.empty((most, 5)), np.empty((2, 2))
    nodes, root, visit[0], level[0] = 1, 0.0, 0, 0
    for row in rows:
        score[row], path[row, 0], depth[row] = 0.0, 0, 1
        exact[row] = 0.5 if log_loss else 1.0

    for turn in range(-1, rounds):
        mass = 0.0
        for row in rows:
            mass += float(exact[row])
        # On a grid this coarse every sum of weights is exact. So a branch's weight may be found by subtraction,
        # an empty one weighs exactly 0, and tests that part the rows alike tie whatever the order of summing.
        grid = 2.0 ** (math.floor(math.log2(max(mass, 1e-200))) - 50)
        for node in range(nodes):
            total[node, 0] = total[node, 1] = 0.0
            for slot in range(width):
                sums[2 * node, slot] = sums[2 * node + 1, slot] = 0.0
        for row in rows:
            own = weight[row] = (np.floor(exact[row] / grid) + 1.0) * grid
            for slot in range(width):
                scaled[slot] = own * flags[row, slot]
            for step in range(depth[row]):
                total[path[row, step], side[row]] += own
                line = np.uint64(2 * path[row, step] + side[row])
                for slot in range(width):
                    sums[line, slot] += scaled[slot]

        best, parent, column, cut = math.inf, 0, -1, 0.0
        if not weka:
            best = _z(total[0, 0], total[0, 1], 0.0, 0.0, 0.0)
        least = math.inf
        for feature in range(columns):
            if turn >= 0 and slots[feature, 0] < 0:
                x, ranked = values[feature], order[slots[feature, 1]]
                own_z, own_cuts = z[feature, :nodes], cuts[feature]
                least = _best_cuts(x, ranked, side, weight, path, depth, total, s, own_z, own_cuts, state, least)
        for place in range(nodes if turn >= 0 else 0):
            node = visit[place]
            plus, minus = total[node, 0], total[node, 1]
            if plus + minus == 0 or (weka and min(plus, minus) == 0):
                continue
            for feature in range(columns):
                low, missing = slots[feature, 0], slots[feature, 1]
                if low < 0:
                    here, at = z[feature, node], cuts[feature, node]
                else:
                    low_plus, low_minus = sums[2 * node, low], sums[2 * node + 1, low]
                    high_plus = plus - low_plus - sums[2 * node, missing]
                    high_minus = minus - low_minus - sums[2 * node + 1, missing]
                    here, at = _z(low_plus, low_minus, high_plus, high_minus, s), midpoints[feature]
                if here < best - _TIE:
                    best, parent, column, cut = here, node, feature, at

        child = nodes if column >= 0 else 0
        for earlier in range(turn):
            if tests[earlier, 0] == parent and tests[earlier, 1] == column and numbers[earlier, 0] == cut:
                child = tests[earlier, 2]
        split[0, 0] = split[0, 1] = split[1, 0] = split[1, 1] = 1.0 if weka else 0.5 * max(mass, 1e-200) / len(rows)
        for row in rows:
            branch[row] = -1
            for step in range(depth[row]):
                if path[row, step] == parent:
                    if column < 0 or not math.isnan(values[column, row]):
                        branch[row] = 0 if column < 0 or values[column, row] < cut else 1
                        split[branch[row], side[row]] += exact[row]
                    if classic and parent:
                        depth[row] -= 1
                        path[row, step] = path[row, depth[row]]
                    break
        passed, failed = 0.5 * math.log(split[0, 0] / split[0, 1]), 0.5 * math.log(split[1, 0] / split[1, 1])
        for row in rows:
            if branch[row] >= 0:
                score[row] += failed if branch[row] else passed
                margin = -score[row] if side[row] else score[row]
                exact[row] = 1 / (1 + math.exp(margin)) if log_loss else math.exp(-margin)
                if child == nodes:
                    path[row, depth[row]] = child + branch[row]
                    depth[row] += 1
        if turn < 0:
            root = passed
            continue
        tests[turn, 0], tests[turn, 1], tests[turn, 2] = parent, column, child
        numbers[turn, 0], numbers[turn, 1], numbers[turn, 2] = cut, passed, failed
        if child == nodes:
            _enlist(visit, level, nodes, parent, weka)
            nodes += 2
    return root


@helper
def _enlist(visit: np.ndarray, level: np.ndarray, nodes: int, parent: int, depth_first: bool) -> None:
    """Add the two newest nodes to the order of search: last, or else last among their parent's descendants."""
    level[nodes] = level[nodes + 1] = level[parent] + 1
    place = nodes
    if depth_first:
        place = 1
        while visit[place - 1] != parent:
            place += 1
        while place < nodes and level[visit[place]] > level[parent]:
            place += 1
    for later in range(nodes - 1, place - 1, -1):
        visit[later + 2] = visit[later]
    visit[place], visit[place + 1] = nodes, nodes + 1


@kernel
def staged_scores(
    values: np.ndarray, rows: np.ndarray, root: float, tests: np.ndarray, numbers: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, rows x rounds, with each row's score after each round."""
    reached_by = np.zeros(2 * len(tests) + 1, np.uint16)
    for place in range(len(rows)):
        score, reached_by[0] = root, 1
        for turn in range(len(tests)):
            parent, column, child = tests[turn, 0], tests[turn, 1], tests[turn, 2]
            if column < 0:
                score += numbers[turn, 1]
            else:
                value = values[column, rows[place]]
                reached_by[child] = reached_by[parent] and value < numbers[turn, 0]
                reached_by[child + 1] = reached_by[parent] and value >= numbers[turn, 0]
                score += reached_by[child] * numbers[turn, 1] + reached_by[child + 1] * numbers[turn, 2]
            out[place, turn] = score
