"""The inner cross-validation: choose C, then the prefix of FCBF's list, and keep the held-out residuals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from qtlcli.prediction.study.filtering import FilteredLines
from qtlcli.prediction.study.learners import Learner, Targets
from qtlcli.prediction.study.solvers import Hyperparameters
from qtlcli.runs import as_slice, chunks
from qtlcli.threads import spread

_STACK_CELLS = 1 << 14
_EVERY_PREFIX = 100  # markers. Beyond, each prefix that is tried is a tenth longer than the last
_READ_AT_ONCE = 32  # entries of a grid, which bounds the memory that hundreds of prefixes take


@dataclass(frozen=True)
class Choice:
    cost: float
    epsilon: float
    size: int  # of the prefix
    percentiles: np.ndarray  # predicted for the held-out lines, fold after fold

    def at(self, sizes: np.ndarray) -> Hyperparameters:
        """This C and epsilon, with each of these sizes of prefix."""
        return Hyperparameters(np.full(len(sizes), self.cost), np.full(len(sizes), self.epsilon), sizes)


class _Stack:
    """Inner folds that are fitted in one call. One by one, small ones would spend much of their time in Python."""

    def __init__(self, folds: list[FilteredLines]) -> None:
        self._x, self._targets = _padded([fold.x for fold in folds]), Targets.joined([fold.targets for fold in folds])
        held_out = [fold.held_out for fold in folds]
        lines = np.array([len(own.x) for own in held_out])
        self._is_line = np.arange(lines.max()) < lines[:, None]
        self._held_out = np.zeros((2, *self._is_line.shape, self._x.shape[1]))  # as they are, and as a panel
        self._held_out[:, self._is_line] = (
            _padded([own.x for own in held_out]),
            _padded([own.x_alone for own in held_out]),
        )

    def held_out_scores(self, learner: Learner, grid: Hyperparameters, as_panel: bool) -> np.ndarray:
        """Entries x lines x outputs."""
        weights = learner.fit(self._x, self._targets, grid, False)
        by_fold = weights.reshape(len(self._is_line), -1, *weights.shape[1:])
        return (self._held_out[int(as_panel)] @ by_fold.transpose(1, 0, 3, 2))[:, self._is_line]


def _padded(designs: list[np.ndarray]) -> np.ndarray:
    """One below the other, with markers that are all 0 to make them equally wide."""
    if len(designs) == 1:
        return designs[0]
    result, start = np.zeros((sum(map(len, designs)), max(x.shape[1] for x in designs))), 0
    for x in designs:
        result[start : start + len(x), : x.shape[1] - 1] = x[:, :-1]
        start += len(x)
    result[:, -1] = 1
    return result


class InnerSearch:
    """For one trait. A learner is tuned once, and its -selected model builds on that."""

    def __init__(
        self, whole: FilteredLines, inner: list[FilteredLines], *, costs: Sequence[float], epsilons: Sequence[float]
    ) -> None:
        self.whole, self.inner = whole, inner
        self._costs, self._epsilons = sorted(set(costs)), sorted(set(epsilons))
        self._percentile = np.concatenate([fold.held_out.percentile for fold in inner])
        self._rank = np.concatenate([fold.held_out.rank for fold in inner])
        stacks = min(len(inner), sum(fold.x.size for fold in inner) // _STACK_CELLS + 1)
        self._stacks = [_Stack([inner[index] for index in own]) for own in np.array_split(range(len(inner)), stacks)]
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
        if not (longest := min(whole.size, max_markers or whole.size)):
            return whole
        longer = _EVERY_PREFIX * 1.1 ** np.arange(100)
        sizes = np.unique(np.minimum([*range(1, _EVERY_PREFIX), *longer], longest).astype(int))
        return self._best(learner, whole.at(sizes), as_panel=True)

    def _best(self, learner: Learner, grid: Hyperparameters, as_panel: bool = False) -> Choice:
        """The entry with the least loss over the inner folds. Ties go to the first, which is the simplest."""
        by_stack = spread(lambda stack: stack.held_out_scores(learner, grid, as_panel), self._stacks)
        scores = np.concatenate(by_stack, axis=1)
        losses, percentiles = np.empty(len(scores)), np.empty(scores.shape[:2])
        for part in map(as_slice, chunks(range(len(scores)), _READ_AT_ONCE)):
            reading = learner.read(scores[part], self.whole.targets.k)
            errors = reading.percentile - self._percentile if learner.regression else reading.rank != self._rank
            losses[part], percentiles[part] = np.abs(errors).sum(axis=1), reading.percentile
        best = int(np.argmax(losses <= losses.min() * (1 + 1e-7)))
        size = min(int(grid.size[best]), len(self.whole.markers))
        return Choice(float(grid.cost[best]), float(grid.epsilon[best]), size, percentiles[best].copy())

    def residuals(self, choice: Choice) -> np.ndarray:
        """Sorted, in trait units: observed less predicted, in the inner folds."""
        residuals, start = [], 0
        for fold in self.inner:
            end = start + len(fold.held_out.values)
            residuals.append(fold.held_out.values - fold.distribution.value_at(choice.percentiles[start:end]))
            start = end
        return np.sort(np.concatenate(residuals))
