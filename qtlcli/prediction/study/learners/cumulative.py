"""The nondeterministic classifiers' posteriors: k - 1 binary models of Pr(rank <= i)."""

import numpy as np

from qtlcli.prediction.ranks import middle_percentile
from qtlcli.prediction.study import solvers
from qtlcli.prediction.study.learners import PLATT_FOLDS, Learner, Reading, Targets, over_grid, sigmoid
from qtlcli.prediction.study.solvers import Hyperparameters


def _fit_lr(x: np.ndarray, targets: Targets, grid: Hyperparameters, final: bool) -> np.ndarray:
    return over_grid(solvers.liblinear_logistic if final else solvers.logistic, x, targets, targets.at_most, grid)


def _fit_svm(x: np.ndarray, targets: Targets, grid: Hyperparameters, final: bool) -> np.ndarray:
    # For each threshold, an SVM that leaves out each Platt fold, and one on all lines.
    labels, each = targets.at_most, PLATT_FOLDS + 1
    signs = (2 * labels - 1)[:, None] * (targets.platt_fold != np.arange(each)[:, None])
    machines = over_grid(solvers.svc, x, targets, signs.reshape(-1, len(x)), grid).reshape(-1, each, x.shape[1])
    return solvers.platt(x, targets.bounds, labels, targets.platt_fold, machines).reshape(-1, len(labels), x.shape[1])


def _read(scores: np.ndarray, k: int) -> Reading:
    at_most = np.zeros((*scores.shape[:-1], k + 1))
    at_most[..., 1:-1], at_most[..., -1] = sigmoid(scores), 1
    probabilities = np.maximum(at_most[..., 1:] - at_most[..., :-1], 0)
    probabilities /= probabilities.sum(axis=-1, keepdims=True)
    return Reading(probabilities @ middle_percentile(np.arange(k), k), probabilities.argmax(axis=-1), probabilities)


ND_LR = Learner(_fit_lr, _read, nondeterministic=True)
ND_SVM = Learner(_fit_svm, _read, nondeterministic=True)
