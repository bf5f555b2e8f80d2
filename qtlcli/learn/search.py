"""The inner cross-validation: choose C, then the prefix of FCBF's list, and keep the held-out residuals."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from qtlcli.learn.learners import Learner
from qtlcli.learn.training import Sample, Training


@dataclass(frozen=True)
class Choice:
    cost: float
    epsilon: float
    size: int  # of the prefix
    loss: float
    percentiles: list[np.ndarray]  # predicted for each inner fold


def _prefix(x: np.ndarray, size: int) -> np.ndarray:
    return x if size >= x.shape[1] - 1 else x[:, [*range(size), -1]]


def _try(
    learner: Learner, sample: Sample, costs: np.ndarray, epsilons: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each setting, the loss on the sample's held-out lines and their predicted percentiles."""
    weights = learner.fit(_prefix(sample.x, size), sample, costs, epsilons, False)
    reading = learner.read(_prefix(sample.held_x, size) @ weights.transpose(0, 2, 1), sample.distribution.k)
    errors = (
        np.abs(reading.percentile - sample.held_percentile) if learner.regression else reading.rank != sample.held_rank
    )
    return errors.sum(axis=1), reading.percentile


def _best(losses: np.ndarray) -> int:
    return int(np.argmax(losses <= losses.min() * (1 + 1e-7)))  # the first, which is the simplest


def tune(learner: Learner, training: Training) -> Choice:
    """The best settings on the whole FCBF list. Ties go to the smaller C, then the smaller epsilon."""
    if learner not in training.choices:
        grid = training.settings.grid
        epsilons = sorted(set(grid.epsilon)) if learner.regression else [0.0]
        costs, tubes = np.array(list(product(sorted(set(grid.C)), epsilons))).T
        tried = [_try(learner, sample, costs, tubes, len(sample.markers)) for sample in training.inner]
        losses = np.sum([loss for loss, _ in tried], axis=0)
        best, size = _best(losses), len(training.whole.markers)
        training.choices[learner] = Choice(costs[best], tubes[best], size, losses[best], [p[best] for _, p in tried])
    choice: Choice = training.choices[learner]
    return choice


def tune_prefix(learner: Learner, training: Training) -> Choice:
    """With C as `tune` chose it, the best prefix of the list. Ties go to the shorter."""
    whole = tune(learner, training)
    if not whole.size:
        return whole
    settings = np.array([whole.cost]), np.array([whole.epsilon])
    tried = []
    for sample in training.inner:
        sizes = [min(size, len(sample.markers)) for size in range(1, whole.size + 1)]
        results = {size: _try(learner, sample, *settings, size) for size in set(sizes)}
        tried.append([results[size] for size in sizes])
    losses = np.sum([[loss[0] for loss, _ in fold] for fold in tried], axis=0)
    best = _best(losses)
    return Choice(whole.cost, whole.epsilon, best + 1, losses[best], [fold[best][1][0] for fold in tried])


def final_weights(learner: Learner, training: Training, choice: Choice) -> np.ndarray:
    """Outputs x columns, fitted to all the training lines."""
    sample = training.whole
    return learner.fit(
        _prefix(sample.x, choice.size), sample, np.array([choice.cost]), np.array([choice.epsilon]), True
    )[0]
