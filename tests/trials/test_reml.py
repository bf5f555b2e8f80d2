"""The mixed model against dense algebra."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from qtlcli.mixed.components import Strata, Term, estimate_components
from qtlcli.mixed.equations import Equations
from tests.trials.plots import replicated, trial, values

seeds = st.integers(0, 10**6)


def projection(variances, x, zs, strata):
    v = np.diag(variances[len(zs) :][strata]) + sum(own * z @ z.T for own, z in zip(variances, zs))
    inverse = np.linalg.inv(v)
    information = x.T @ inverse @ x
    p = inverse - inverse @ x @ np.linalg.solve(information, x.T @ inverse)
    return p, np.linalg.slogdet(v)[1] + np.linalg.slogdet(information)[1]


@pytest.mark.parametrize("seed", range(5))
def test_variances_effects_and_errors_match_dense_reml(seed):
    random = np.random.default_rng(seed)
    place, line, block = random.integers(0, 2, 150), np.arange(150) % 30, random.integers(-1, 12, 150)
    wave = random.normal(size=(150, 6))
    zs = [np.eye(30)[line], np.eye(13)[block][:, :12], wave]
    y = 9 * place + sum(z @ random.normal(size=z.shape[1]) for z in zs) + random.normal(0, 1 + place)
    terms = {
        "line": Term(levels=line, strata=Strata(np.zeros(30, int))),
        "block": Term(levels=block, strata=Strata(np.zeros(12, int))),
        "wave": Term(columns=wave, strata=Strata(np.zeros(6, int))),
    }
    fit = estimate_components(y, {"place": Term(levels=place)} | terms, Strata(place, 2))
    ours = np.concatenate([*(fit.terms[name].variance for name in terms), fit.residual.variance])

    def deviance(logs):
        p, determinants = projection(np.exp(logs), np.eye(2)[place], zs, place)
        return determinants + y @ p @ y

    np.testing.assert_allclose(ours, np.exp(minimize(deviance, np.zeros(5)).x), rtol=0.01, atol=1e-3)
    p = projection(ours, np.eye(2)[place], zs, place)[0]
    for name, z, variance in zip(terms, zs, ours):
        np.testing.assert_allclose(fit.terms[name].effects, variance * z.T @ p @ y, atol=1e-7)
        errors = variance - variance**2 * np.diag(z.T @ p @ z)
        np.testing.assert_allclose(fit.terms[name].error_variances, errors, atol=1e-7)


@given(seeds, st.booleans())
def test_the_sparse_solution_is_the_dense_one_in_either_order(seed, search):
    random = np.random.default_rng(seed)
    group = random.integers(0, 40, 400)
    levels = np.column_stack([4 * group + random.integers(0, 4, 400), 160 + 2 * group + random.integers(0, 2, 400)])
    levels = np.column_stack([levels, np.where(random.random(400) < 0.3, -1, random.integers(240, 243, 400))])
    dense, y, weights = random.normal(size=(400, 2)), random.normal(size=400), random.uniform(0.5, 2, 400)
    penalty, contrast = random.uniform(0.1, 3, 245), random.normal(size=243)
    with patch("qtlcli.mixed.ordering._CHEAP", 0 if search else np.inf):
        found = Equations(levels, 243, dense).solve(y, weights, penalty, contrast)
    z = np.column_stack([np.eye(244)[levels].sum(axis=1)[:, :243], dense])
    inverse = np.linalg.inv(z.T * weights @ z + np.diag(penalty))
    np.testing.assert_allclose(found.effects, inverse @ z.T @ (weights * y), atol=1e-9)
    np.testing.assert_allclose(found.variances, np.diag(inverse), atol=1e-9)
    np.testing.assert_allclose(found.covariances, inverse[:243, :243] @ contrast, atol=1e-9)
    np.testing.assert_allclose(found.leverage, np.diag(z @ inverse @ z.T) * weights, atol=1e-9)


@given(seeds)
def test_values_follow_units_and_ignore_order_and_environment_means(seed):
    random = np.random.default_rng(seed)
    plots = replicated(random, lines=15)[0].sample(frac=0.8, random_state=random)
    shifted = plots.assign(y=1000 * (plots["y"] + 30 * (plots["env"] == "E1"))).sample(frac=1, random_state=random)
    np.testing.assert_allclose(values(shifted) / 1000 - 10, values(plots), atol=0.02)


@pytest.mark.parametrize("replicates", [1, 2])
@pytest.mark.parametrize(("flat", "scale"), [(3, 0), (3, 0.03), (5, 0)])
def test_environments_where_the_trait_hardly_shows_do_not_take_over(replicates, flat, scale):
    plots = replicated(np.random.default_rng(0), environments=6, replicates=replicates)[0]
    plots.loc[plots["env"] < f"E{flat}", "y"] *= scale
    np.testing.assert_allclose(values(plots), plots.groupby("id")["y"].mean(), atol=0.03)


def test_a_very_noisy_environment_counts_for_little():
    random = np.random.default_rng(0)
    plots, truth = replicated(random, environments=4, replicates=1)
    plots["y"] += (plots["env"] == "E2") * random.normal(0, 10, len(plots))
    assert values(plots).corr(truth) > 0.85 > 0.5 > plots.groupby("id")["y"].mean().corr(truth)


def test_a_constant_trait_has_no_heritability():
    plots = replicated(np.random.default_rng(0))[0]
    assert trial(plots.assign(y=5.0)).quality["heritability"].isna().all()


def test_standard_errors_cover_the_true_differences():
    random, z = np.random.default_rng(0), []
    for _ in range(15):
        plots, truth = replicated(random, environments=4)
        found = trial(plots.sample(frac=0.5, random_state=random)).values.set_index("id")
        error = found["value"] - truth[found.index]
        z.append((error - error.mean()) / found["se"])
    assert 0.87 < (pd.concat(z).abs() < 1.645).mean() < 0.94
