"""The inner cross-validation: choose C, then the prefix of FCBF's list, and keep the held-out residuals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from qtlcli.prediction.study.filtering import FilteredLines
from qtlcli.prediction.study.learners import Learner
from qtlcli.prediction.study.solvers import Hyperparameters


@dataclass(frozen=True)
class Choice:
    cost: float
    epsilon: float
    size: int  # of the prefix
    percentiles: list[np.ndarray]  # predicted for each inner fold

    def at(self, sizes: np.ndarray) -> Hyperparameters:
        """This C and epsilon, with each of these sizes of prefix."""
        return Hyperparameters(np.full(len(sizes), self.cost), np.full(len(sizes), self.epsilon), sizes)


class InnerSearch:
    """For one trait. A learner is tuned once, and its -selected model builds on that."""

    def __init__(
        self, whole: FilteredLines, inner: list[FilteredLines], *, costs: Sequence[float], epsilons: Sequence[float]
    ) -> None:
        self.whole, self.inner = whole, inner
        self._costs, self._epsilons = sorted(set(costs)), sorted(set(epsilons))
        self._tuned: dict[Learner, Choice] = {}

    def tune(self, learner: Learner) -> Choice:
        """The best settings on the whole FCBF list: on a tie the smaller C, then the smaller epsilon."""
        if learner not in self._tuned:
            cost, epsilon = np.array(list(product(self._costs, self._epsilons if learner.regression else [0.0]))).T
            every = np.full(len(cost), len(self.whole.uncertainty))
            self._tuned[learner] = self._best(learner, Hyperparameters(cost, epsilon, every))
        return self._tuned[learner]

    def tune_prefix(self, learner: Learner, max_markers: int | None = None) -> Choice:
        """With C as `tune` chose it, the best prefix of the list: on a tie the shorter."""
        whole = self.tune(learner)
        sizes = np.arange(1, whole.size + 1)[:max_markers]
        return self._best(learner, whole.at(sizes), as_panel=True) if whole.size else whole

    def _best(self, learner: Learner, grid: Hyperparameters, as_panel: bool = False) -> Choice:
        """The entry with the least loss over the inner folds. Ties go to the first, which is the simplest."""
        losses, percentiles = np.zeros(len(grid.cost)), []
        for fold in self.inner:
            possible, out = grid._replace(size=grid.size.clip(max=len(fold.markers))), fold.held_out
            weights = learner.fit(fold.x, fold.targets, possible, False)
            reading = learner.read((out.x_alone if as_panel else out.x) @ weights.transpose(0, 2, 1), fold.targets.k)
            errors = reading.percentile - out.percentile if learner.regression else reading.rank != out.rank
            losses += np.abs(errors).sum(axis=1)
            percentiles.append(reading.percentile)
        best = int(np.argmax(losses <= losses.min() * (1 + 1e-7)))
        size = min(int(grid.size[best]), len(self.whole.markers))
        return Choice(float(grid.cost[best]), float(grid.epsilon[best]), size, [fold[best] for fold in percentiles])
