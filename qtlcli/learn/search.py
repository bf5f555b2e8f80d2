"""The inner cross-validation: choose C, then the prefix of FCBF's list, and keep the held-out residuals."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from qtlcli.learn.learners import Learner
from qtlcli.learn.solvers import Trials
from qtlcli.learn.training import Training


@dataclass(frozen=True)
class Choice:
    cost: float
    epsilon: float
    size: int  # of the prefix
    percentiles: list[np.ndarray]  # predicted for each inner fold

    def at(self, sizes: np.ndarray) -> Trials:
        return Trials(np.full(len(sizes), self.cost), np.full(len(sizes), self.epsilon), sizes)


def _search(learner: Learner, training: Training, trials: Trials, as_panel: bool = False) -> Choice:
    """The trial with the least loss over the inner folds. Ties go to the first, which is the simplest."""
    losses, percentiles = np.zeros(len(trials.cost)), []
    for sample in training.inner:
        weights = learner.fit(sample.x, sample, trials._replace(size=trials.size.clip(max=len(sample.markers))), False)
        held_out = sample.held_alone if as_panel else sample.held_x
        reading = learner.read(held_out @ weights.transpose(0, 2, 1), sample.distribution.k)
        errors = reading.percentile - sample.held_percentile if learner.regression else reading.rank != sample.held_rank
        losses += np.abs(errors).sum(axis=1)
        percentiles.append(reading.percentile)
    best = int(np.argmax(losses <= losses.min() * (1 + 1e-7)))
    size = min(int(trials.size[best]), len(training.whole.markers))
    return Choice(float(trials.cost[best]), float(trials.epsilon[best]), size, [fold[best] for fold in percentiles])


def tune(learner: Learner, training: Training) -> Choice:
    """The best settings on the whole FCBF list: on a tie the smaller C, then the smaller epsilon."""
    if learner not in training.choices:
        grid = training.settings.grid
        epsilons = sorted(set(grid.epsilon)) if learner.regression else [0.0]
        cost, epsilon = np.array(list(product(sorted(set(grid.C)), epsilons))).T
        whole = np.full(len(cost), len(training.lines.panel))
        training.choices[learner] = _search(learner, training, Trials(cost, epsilon, whole))
    choice: Choice = training.choices[learner]
    return choice


def tune_prefix(learner: Learner, training: Training) -> Choice:
    """With C as `tune` chose it, the best prefix of the list: on a tie the shorter."""
    whole = tune(learner, training)
    sizes = np.arange(1, whole.size + 1)[: training.settings.max_markers]
    return _search(learner, training, whole.at(sizes), as_panel=True) if whole.size else whole


def final_weights(learner: Learner, training: Training, choice: Choice) -> np.ndarray:
    """Outputs x columns, fitted to all the training lines."""
    sample = training.whole
    return learner.fit(sample.x[:, [*range(choice.size), -1]], sample, choice.at(np.array([choice.size])), True)[0]
