"""Classifiers that ignore the order of the ranks: one-versus-rest logistic regression, and one-versus-one SVM."""

from functools import cache

import numpy as np

from qtlcli.prediction.study import solvers
from qtlcli.prediction.study.learners import TIE, Learner, Reading, Targets, over_grid, sigmoid
from qtlcli.prediction.study.solvers import Hyperparameters


def _fit_lr(x: np.ndarray, targets: Targets, grid: Hyperparameters, final: bool) -> np.ndarray:
    labels = targets.rank == np.arange(targets.k)[:, None]
    return over_grid(solvers.liblinear_logistic if final else solvers.logistic, x, targets, labels, grid)


def _read_lr(scores: np.ndarray, k: int) -> Reading:
    each = sigmoid(scores)
    return Reading.of_rank(scores.argmax(axis=-1), k, each / each.sum(axis=-1, keepdims=True))


@cache
def _pairs(k: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(k, 1)


def _fit_svm(x: np.ndarray, targets: Targets, grid: Hyperparameters, final: bool) -> np.ndarray:
    lower, upper = _pairs(targets.k)
    signs = (targets.rank == lower[:, None]) * 1.0 - (targets.rank == upper[:, None])
    return over_grid(solvers.svc, x, targets, signs, grid)


def _read_svm(scores: np.ndarray, k: int) -> Reading:
    winners = np.where(scores > TIE, *_pairs(k))
    return Reading.of_rank((winners[..., None] == np.arange(k)).sum(axis=-2).argmax(axis=-1), k)


LR = Learner(_fit_lr, _read_lr)
SVM = Learner(_fit_svm, _read_svm)
