"""The nondeterministic classifiers' posteriors: k - 1 binary models of Pr(rank <= i)."""

import numpy as np

from qtlcli.prediction.ranks import middle_percentile
from qtlcli.prediction.study import solvers
from qtlcli.prediction.study.learners import Learner, Reading, Targets, over_grid, sigmoid
from qtlcli.prediction.study.solvers import Hyperparameters


def _labels(targets: Targets) -> np.ndarray:
    return targets.rank <= np.arange(targets.k - 1)[:, None]


def _fit_lr(x: np.ndarray, targets: Targets, grid: Hyperparameters, final: bool) -> np.ndarray:
    return over_grid(solvers.liblinear_logistic if final else solvers.logistic, x, _labels(targets), grid)


def _fit_svm(x: np.ndarray, targets: Targets, grid: Hyperparameters, final: bool) -> np.ndarray:
    # Six SVMs a threshold: five that each leave out a Platt fold, and one on all lines.
    labels, n = _labels(targets), len(x)
    signs = (2.0 * labels - 1)[:, None] * (targets.platt_fold != np.arange(6)[:, None])
    machines = over_grid(solvers.svc, x, signs.reshape(-1, n), grid).reshape(-1, 6, x.shape[1])
    decisions = (
        (machines.reshape(-1, x.shape[1]) @ x.T).reshape(-1, 6 * n).take(targets.platt_fold * n + np.arange(n), 1)
    )
    sigmoids = solvers.platt(decisions, labels)
    weights = machines[:, 5] * sigmoids[:, :1]  # the sigmoid's argument is linear too
    weights[:, -1] += sigmoids[:, 1]
    return weights.reshape(len(grid.cost), len(labels), -1)


def _read(scores: np.ndarray, k: int) -> Reading:
    at_most = np.zeros((*scores.shape[:-1], k + 1))
    at_most[..., 1:-1], at_most[..., -1] = sigmoid(scores), 1
    probabilities = np.maximum(at_most[..., 1:] - at_most[..., :-1], 0)
    probabilities /= probabilities.sum(axis=-1, keepdims=True)
    return Reading(probabilities @ middle_percentile(np.arange(k), k), probabilities.argmax(axis=-1), probabilities)


ND_LR = Learner(_fit_lr, _read, nondeterministic=True)
ND_SVM = Learner(_fit_svm, _read, nondeterministic=True)
