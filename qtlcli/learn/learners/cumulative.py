"""The nondeterministic classifiers' posteriors: k - 1 binary models of Pr(rank <= i)."""

import numpy as np

from qtlcli.learn import solvers
from qtlcli.learn.learners import Learner, Reading, for_each_cost, sigmoid
from qtlcli.learn.ranks import middle_percentile
from qtlcli.learn.training import Sample


def _labels(sample: Sample) -> np.ndarray:
    return sample.rank <= np.arange(sample.distribution.k - 1)[:, None]


def _fit_lr(x: np.ndarray, sample: Sample, costs: np.ndarray, epsilons: np.ndarray, final: bool) -> np.ndarray:
    return for_each_cost(solvers.liblinear_logistic if final else solvers.logistic, x, _labels(sample), costs)


def _fit_svm(x: np.ndarray, sample: Sample, costs: np.ndarray, epsilons: np.ndarray, final: bool) -> np.ndarray:
    # Six SVMs a threshold: five that each leave out a Platt fold, and one on all lines.
    labels, n = _labels(sample), len(x)
    signs = (2.0 * labels - 1)[:, None] * (sample.platt_fold != np.arange(6)[:, None])
    machines = for_each_cost(solvers.svc, x, signs.reshape(-1, n), costs).reshape(-1, 6, x.shape[1])
    decisions = (machines[:, :5] @ x.T)[:, sample.platt_fold, np.arange(n)]
    sigmoids = solvers.platt(decisions, np.tile(labels, (len(costs), 1)))
    weights = machines[:, 5] * sigmoids[:, :1]  # the sigmoid's argument is linear too
    weights[:, -1] += sigmoids[:, 1]
    return weights.reshape(len(costs), len(labels), -1)


def _read(scores: np.ndarray, k: int) -> Reading:
    at_most = np.zeros((*scores.shape[:-1], k + 1))
    at_most[..., 1:-1], at_most[..., -1] = sigmoid(scores), 1
    probabilities = np.maximum(at_most[..., 1:] - at_most[..., :-1], 0)
    probabilities /= probabilities.sum(axis=-1, keepdims=True)
    return Reading(probabilities @ middle_percentile(np.arange(k), k), probabilities.argmax(axis=-1), probabilities)


ND_LR = Learner(_fit_lr, _read, nondeterministic=True)
ND_SVM = Learner(_fit_svm, _read, nondeterministic=True)
