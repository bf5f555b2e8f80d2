"""Each compiled solver against LIBSVM, LIBLINEAR or a general-purpose optimiser."""

import numpy as np
import pytest
from liblinear import liblinearutil
from scipy.optimize import LinearConstraint, minimize
from scipy.special import expit
from sklearn.svm import SVC, SVR

from qtlcli.prediction.study import solvers
from qtlcli.prediction.study.learners import Targets
from qtlcli.prediction.study.linear import LEARNERS
from qtlcli.prediction.trainer import TraitTrainer
from tests.support import cohort_of, trainer_of

COSTS = np.array([0.01, 0.1, 1, 10, 100])


@pytest.fixture(params=range(3))
def sample(request):
    random = np.random.default_rng(request.param)
    dosages = random.integers(0, 3, (70, 25)).astype(float)
    cohort = cohort_of(dosages, y=dosages[:, :4].sum(axis=1) + random.normal(size=70))
    return TraitTrainer(trainer_of(cohort), "y").filtered


def fit(name, sample, epsilon=0.0, final=False):
    grid = solvers.Hyperparameters(COSTS, np.full(5, epsilon), np.full(5, len(sample.markers)))
    return LEARNERS[name].fit(sample.x, sample.targets, grid, final)


@pytest.mark.parametrize("epsilon", [0.1, 1.75])
def test_svr_matches_libsvm(sample, epsilon):
    for cost, weights in zip(COSTS, fit("svr", sample, epsilon)):
        oracle = SVR(kernel="linear", C=cost, epsilon=epsilon, tol=1e-8).fit(
            sample.x[:, :-1], sample.targets.percentile
        )
        np.testing.assert_allclose(weights[0], [*oracle.coef_[0], *oracle.intercept_], atol=5e-3)


def test_one_versus_one_matches_libsvm(sample):
    for cost, weights in zip(COSTS, fit("svm", sample)):
        oracle = SVC(kernel="linear", C=cost, tol=1e-8).fit(sample.x[:, :-1], sample.targets.rank)
        np.testing.assert_allclose(weights, np.column_stack([oracle.coef_, oracle.intercept_]), atol=1e-3)
        new = np.column_stack([np.random.default_rng(0).random((50, sample.x.shape[1] - 1)), np.ones(50)])
        assert (LEARNERS["svm"].read(new @ weights.T, 5).rank == oracle.predict(new[:, :-1])).mean() >= 0.98


def test_svor_matches_a_quadratic_program():
    random = np.random.default_rng(4)
    dosages = random.integers(0, 3, (24, 4)).astype(float)
    cohort = cohort_of(dosages, y=dosages.sum(axis=1) + random.normal(size=24))
    sample = TraitTrainer(trainer_of(cohort, ranks=3), "y").filtered
    x, d = sample.x[:, :-1], len(sample.markers)
    signs = np.where(sample.targets.rank > np.arange(2)[:, None], 1, -1).ravel()
    rows = signs[:, None] * np.column_stack([np.vstack([x, x]), np.eye(2).repeat(24, axis=0)])
    for cost, weights in zip(COSTS[1:4], fit("svor", sample)[1:4]):
        oracle = minimize(
            lambda v, cost=cost: v[:d] @ v[:d] / 2 + cost * v[d + 2 :].sum(),
            np.append(np.zeros(d + 2), np.ones(48)),
            constraints=LinearConstraint(np.column_stack([rows, np.eye(48)]), lb=1),
            bounds=[(None, None)] * (d + 2) + [(0, None)] * 48,
            options={"ftol": 1e-12, "maxiter": 500},
        )
        ours = np.append(weights[0, :-1], weights[:, -1])
        np.testing.assert_allclose(ours[:d], oracle.x[:d], atol=1e-3)
        assert ours[:d] @ ours[:d] / 2 + cost * np.maximum(1 - rows @ ours, 0).sum() == pytest.approx(
            oracle.fun, rel=1e-5
        )


@pytest.mark.parametrize("final", [False, True])
def test_logistic_matches_liblinear(sample, final):
    for cost, weights in zip(COSTS, fit("lr", sample, final=final)):
        model = liblinearutil.train(sample.targets.rank, sample.x[:, :-1], f"-s 0 -B 1 -q -e 1e-8 -c {cost}")
        for index, label in enumerate(model.get_labels()):
            np.testing.assert_allclose(weights[label], np.append(*model.get_decfun(index)), atol=1e-3)


def test_platt_svm_matches_the_same_steps_on_libsvm(sample):
    x, labels = sample.x[:, :-1], sample.targets.rank <= 1
    decisions = np.empty(len(x))
    for fold in range(5):
        out = sample.targets.platt_fold == fold
        decisions[out] = SVC(kernel="linear", tol=1e-8).fit(x[~out], labels[~out]).decision_function(x[out])
    target = np.where(labels, (labels.sum() + 1) / (labels.sum() + 2), 1 / ((~labels).sum() + 2))
    a, b = minimize(lambda v: (np.logaddexp(0, z := v[0] * decisions + v[1]) - target * z).sum(), [0, 0]).x
    expected = expit(a * SVC(kernel="linear", tol=1e-8).fit(x, labels).decision_function(x) + b)
    np.testing.assert_allclose(expit(sample.x @ fit("nd-svm", sample)[2, 1]), expected, atol=1e-3)


def test_one_class_and_separable_problems_stay_finite():
    x = np.column_stack([np.arange(12) > 5, np.ones(12)])
    labels = np.array([np.zeros(12), np.ones(12), x[:, 0]], dtype=bool)
    bounds = np.array([0, 12])
    costs = solvers.Hyperparameters(np.full(3, 100.0), np.zeros(3), np.full(3, 1))
    for weights in (solvers.svc(x, bounds, 2.0 * labels - 1, costs), solvers.logistic(x, bounds, labels, costs)):
        assert ((weights @ x.T > 0) == labels).all()
    np.testing.assert_allclose(
        solvers.logistic(x, bounds, labels, costs), solvers.liblinear_logistic(x, bounds, labels, costs), atol=1e-3
    )


@pytest.mark.parametrize("name", LEARNERS)
def test_a_prefix_in_a_batch_is_the_fit_on_those_columns_alone(name, sample):
    sizes = np.arange(len(sample.markers) + 1)
    together = LEARNERS[name].fit(
        sample.x, sample.targets, solvers.Hyperparameters(np.ones(len(sizes)), np.ones(len(sizes)), sizes), False
    )
    for size in sizes:
        columns = [*range(size), -1]
        alone = LEARNERS[name].fit(
            sample.x[:, columns],
            sample.targets,
            solvers.Hyperparameters(np.ones(1), np.ones(1), np.array([size])),
            False,
        )
        np.testing.assert_allclose(together[size] @ sample.x.T, alone[0] @ sample.x[:, columns].T, atol=1e-6)


def design(random, lines, markers):
    return np.column_stack([random.integers(0, 3, (lines, markers)) / 2, np.ones(lines)])


@pytest.mark.parametrize("cached", [0, np.inf])
@pytest.mark.parametrize(("lines", "markers"), [(400, 45), (50, 70)])
def test_logistic_on_many_markers_matches_liblinear_at_every_cost_and_size(lines, markers, cached, caplog, monkeypatch):
    monkeypatch.setattr(solvers, "_CACHED_CELLS", cached)
    random = np.random.default_rng(5)
    x, bounds = design(random, lines, markers), np.array([0, lines])
    x[::7, 3] = 0.37
    values = x[:, :10].sum(axis=1) + random.normal(size=lines)
    labels = values <= np.quantile(values, [0.1, 0.5, 0.7])[:, None]
    settings = [(cost, markers) for cost in [*COSTS, 1e4]] + [(10.0, size) for size in range(28, markers, 3)]
    cost, size = map(np.array, zip(*settings))
    grid = solvers.Hyperparameters(cost, cost * 0, size).repeat(3)
    for problem, weights in enumerate(solvers.logistic(x, bounds, labels, grid)):
        own = x[:, : grid.size[problem]]
        signs = np.where(labels[problem % 3], 1, -1)
        model = liblinearutil.train(signs, own, f"-s 0 -B 1 -q -e 1e-10 -c {grid.cost[problem]}")
        slopes, bias = model.get_decfun()
        np.testing.assert_allclose(x @ weights, (own @ slopes + bias) * model.get_labels()[0], atol=1e-3)
    final = solvers.Hyperparameters(np.ones(3), np.zeros(3), np.full(3, markers))
    for weights, own in zip(solvers.liblinear_logistic(x, bounds, labels, final), labels):
        gradient = weights - (own - expit(x @ weights)) @ x
        assert np.linalg.norm(gradient) < 1e-6 * np.linalg.norm((own - 0.5) @ x)
    assert not caplog.records


def test_an_svm_on_many_markers_matches_libsvm():
    random = np.random.default_rng(6)
    x = design(random, 150, 43)
    signs = np.sign(x[:, :10].sum(axis=1) + random.normal(size=150) - 5)
    grid = solvers.Hyperparameters(COSTS[:3], np.zeros(3), np.full(3, 43))
    for cost, weights in zip(COSTS, solvers.svc(x, np.array([0, 150]), signs[None], grid)):
        oracle = SVC(kernel="linear", C=cost, tol=1e-8).fit(x[:, :-1], signs)
        np.testing.assert_allclose(weights, [*oracle.coef_[0], *oracle.intercept_], atol=1e-3)


@pytest.mark.parametrize("name", LEARNERS)
def test_training_sets_in_one_call_are_each_fitted_as_if_alone(name):
    random = np.random.default_rng(7)
    shapes = (60, 35, 0, 5), (41, 6, 1, 4), (20, 0, 0, 5), (12, 3, 2, 3)  # lines, markers, and the ranks that occur
    sets, padded = [], []
    for lines, markers, low, high in shapes:
        x, rank = design(random, lines, markers), random.integers(low, high, lines)
        sets.append((x, Targets.of(20 * (rank + random.random(lines)), rank, 5, (1,))))
        padded.append(np.insert(x, [markers] * (35 - markers), 0, axis=1))
    grid = solvers.Hyperparameters(COSTS[:3], np.ones(3), np.array([2, 1000, 1000]))
    together = LEARNERS[name].fit(np.vstack(padded), Targets.joined([own for _, own in sets]), grid, False)
    for weights, wide, (x, targets) in zip(np.split(together, len(sets)), padded, sets):
        np.testing.assert_allclose(weights @ wide.T, LEARNERS[name].fit(x, targets, grid, False) @ x.T, atol=1e-6)
