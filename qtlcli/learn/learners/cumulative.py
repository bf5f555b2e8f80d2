"""The nondeterministic classifiers' posteriors: k - 1 binary models of Pr(rank <= i)."""

import numpy as np

from qtlcli.learn import solvers
from qtlcli.learn.learners import Learner, Reading, for_each_trial, sigmoid
from qtlcli.learn.ranks import middle_percentile
from qtlcli.learn.solvers import Trials
from qtlcli.learn.training import Sample


def _labels(sample: Sample) -> np.ndarray:
    return sample.rank <= np.arange(sample.distribution.k - 1)[:, None]


def _fit_lr(x: np.ndarray, sample: Sample, trials: Trials, final: bool) -> np.ndarray:
    return for_each_trial(solvers.liblinear_logistic if final else solvers.logistic, x, _labels(sample), trials)


def _fit_svm(x: np.ndarray, sample: Sample, trials: Trials, final: bool) -> np.ndarray:
    # Six SVMs a threshold: five that each leave out a Platt fold, and one on all lines.
    labels, n = _labels(sample), len(x)
    signs = (2.0 * labels - 1)[:, None] * (sample.platt_fold != np.arange(6)[:, None])
    machines = for_each_trial(solvers.svc, x, signs.reshape(-1, n), trials).reshape(-1, 6, x.shape[1])
    decisions = (
        (machines.reshape(-1, x.shape[1]) @ x.T).reshape(-1, 6 * n).take(sample.platt_fold * n + np.arange(n), 1)
    )
    sigmoids = solvers.platt(decisions, labels)
    weights = machines[:, 5] * sigmoids[:, :1]  # the sigmoid's argument is linear too
    weights[:, -1] += sigmoids[:, 1]
    return weights.reshape(len(trials.cost), len(labels), -1)


def _read(scores: np.ndarray, k: int) -> Reading:
    at_most = np.zeros((*scores.shape[:-1], k + 1))
    at_most[..., 1:-1], at_most[..., -1] = sigmoid(scores), 1
    probabilities = np.maximum(at_most[..., 1:] - at_most[..., :-1], 0)
    probabilities /= probabilities.sum(axis=-1, keepdims=True)
    return Reading(probabilities @ middle_percentile(np.arange(k), k), probabilities.argmax(axis=-1), probabilities)


ND_LR = Learner(_fit_lr, _read, nondeterministic=True)
ND_SVM = Learner(_fit_svm, _read, nondeterministic=True)
