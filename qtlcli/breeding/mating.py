"""Choosing a set of crosses: the most useful ones, while their parents keep enough diversity."""

from dataclasses import dataclass

import numpy as np

_PRICES = np.array([0, *2.0 ** np.arange(-2, 9, 0.5)])  # of kinship, in standard deviations of merit


@dataclass(frozen=True)
class Plan:
    crosses: np.ndarray  # among the pairs
    merit: float  # their mean
    kinship: float  # the mean among their parents, each counted as often as it is used, and with itself


def mating_plans(pairs: np.ndarray, merit: np.ndarray, kinship: np.ndarray, *, count: int, max_use: int) -> list[Plan]:
    """From the most gain to the most diversity; none is beaten in both. `pairs` (2 x pairs) index `kinship`.

    Each is chosen one cross at a time, by merit less a price on what the cross adds to the parents' mean kinship.
    """
    plans = [_greedy(pairs, merit, kinship, count, max_use, price * (merit.std() or 1)) for price in _PRICES]
    most, frontier = max(len(plan.crosses) for plan in plans), list[Plan]()
    for plan in sorted(plans, key=lambda own: (-own.merit, own.kinship)):
        if len(plan.crosses) == most and (not frontier or plan.kinship < frontier[-1].kinship - 1e-9):
            frontier.append(plan)
    return frontier


def _greedy(pairs: np.ndarray, merit: np.ndarray, kinship: np.ndarray, count: int, max_use: int, price: float) -> Plan:
    (first, second), own, uses, chosen = pairs, kinship.diagonal(), np.zeros(len(kinship)), []
    # `count` times the mean kinship grows by a pair's own terms, and by twice those with the parents so far.
    score = merit - price * (own[first] + own[second] + 2 * kinship[first, second]) / (4 * count)
    for _ in range(count):
        cost = np.where(uses < max_use, price * (kinship @ uses) / (2 * count), np.inf)
        net = score - cost[first] - cost[second]
        if net[best := int(net.argmax())] == -np.inf:
            break
        chosen.append(best)
        score[best] = -np.inf
        uses[pairs[:, best]] += 1
    return Plan(np.array(chosen), float(merit[chosen].mean()), float(uses @ kinship @ uses / uses.sum() ** 2))
