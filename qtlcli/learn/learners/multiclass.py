"""Classifiers that ignore the order of the ranks: one-versus-rest logistic regression, and one-versus-one SVM."""

import numpy as np

from qtlcli.learn import solvers
from qtlcli.learn.learners import TIE, Learner, Reading, for_each_trial, sigmoid
from qtlcli.learn.solvers import Trials
from qtlcli.learn.training import Sample


def _fit_lr(x: np.ndarray, sample: Sample, trials: Trials, final: bool) -> np.ndarray:
    labels = sample.rank == np.arange(sample.distribution.k)[:, None]
    return for_each_trial(solvers.liblinear_logistic if final else solvers.logistic, x, labels, trials)


def _read_lr(scores: np.ndarray, k: int) -> Reading:
    each = sigmoid(scores)
    return Reading.of_rank(scores.argmax(axis=-1), k, each / each.sum(axis=-1, keepdims=True))


def _fit_svm(x: np.ndarray, sample: Sample, trials: Trials, final: bool) -> np.ndarray:
    lower, upper = np.triu_indices(sample.distribution.k, 1)
    signs = (sample.rank == lower[:, None]) * 1.0 - (sample.rank == upper[:, None])
    return for_each_trial(solvers.svc, x, signs, trials)


def _read_svm(scores: np.ndarray, k: int) -> Reading:
    winners = np.where(scores > TIE, *np.triu_indices(k, 1))
    return Reading.of_rank((winners[..., None] == np.arange(k)).sum(axis=-2).argmax(axis=-1), k)


LR = Learner(_fit_lr, _read_lr)
SVM = Learner(_fit_svm, _read_svm)
