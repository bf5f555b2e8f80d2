"""Ranks, FCBF, imputation, intervals and GBLUP, against plain statements of each."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.stats import entropy, rankdata
from sklearn.metrics import roc_auc_score

from qtlcli.markers.dosages import Dosages
from qtlcli.markers.gram import cross_products
from qtlcli.markers.relationships import NewLines
from qtlcli.markers.shared_gram import SharedGram
from qtlcli.prediction.genomic.posterior import Prior, _split_r_hat, sample
from qtlcli.prediction.genomic.transformation import Transformation
from qtlcli.prediction.intervals import best_intervals, conformal_bounds
from qtlcli.prediction.models import MODELS
from qtlcli.prediction.ranks import Distribution
from qtlcli.prediction.scores import auc
from qtlcli.prediction.trainer import TraitTrainer
from tests.support import cohort_of, trainer_of

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(2, 7))
def test_percentiles_are_midranks_and_ties_share_a_rank(seed, k):
    values = np.random.default_rng(seed).integers(0, 15, 41).astype(float)
    distribution = Distribution.of(values, k)
    percentile, rank = distribution.place(values)
    np.testing.assert_allclose(percentile, 100 * (rankdata(values) - 0.5) / 41)
    assert (rank == np.minimum((percentile * k / 100 + 1e-9) // 1, k - 1)).all()
    assert (distribution.edges[rank] <= values).all() and (values <= distribution.edges[rank + 1]).all()


def plain_fcbf(x, y):
    def h(*columns):
        return entropy(list(Counter(zip(*columns)).values()))

    def su(a, b):
        return round(2 * (h(a) + h(b) - h(a, b)) / (h(a) + h(b)), 12)

    relevance = [su(column, y) for column in x.T]
    waiting, kept = [m for m in np.argsort(-np.array(relevance), kind="stable") if relevance[m] > 0], []
    while waiting:
        kept.append(waiting.pop(0))
        waiting = [m for m in waiting if su(x[:, kept[-1]], x[:, m]) < relevance[m]]
    return kept


@given(seeds, st.sampled_from([(0, 2), (0, 1, 2), (0, 1)]))
def test_fcbf_matches_brute_force_in_a_fold_with_missing_calls(seed, classes):
    random = np.random.default_rng(seed)
    dosages = random.choice(classes, (90, 12)).astype(float)
    dosages[:, 5] = dosages[:, 2]
    dosages[random.random(dosages.shape) < 0.05] = np.nan
    trainer = trainer_of(cohort_of(dosages))
    fold, ranks = np.sort(random.choice(90, 70, replace=False)), random.integers(0, 5, 70)
    x = np.where(trainer.dosages.imputer.flip, 2 - dosages, dosages)[fold]
    for column in x.T:
        seen = np.unique(column[~np.isnan(column)])
        column[np.isnan(column)] = seen[np.abs(seen - np.nanmean(column)).round(9).argmin()]
    assert trainer.packed.fcbf(fold, ranks)[0].tolist() == plain_fcbf(x, ranks)


def test_a_missing_call_is_its_expectation_given_the_flanks_and_never_a_heterozygote():
    random = np.random.default_rng(0)
    r = 0.5 * (1 - np.exp(-np.array([4, 12]) / 50))
    dosages = 2.0 * (np.column_stack([random.integers(0, 2, 400), random.random((400, 2)) < r]).cumsum(axis=1) % 2)
    dosages[:2] = [[0, np.nan, 2], [2, np.nan, np.nan]]
    dosages[:, 2] = 2 - dosages[:, 2]  # a file need not count the same parent's allele at each marker
    trainer = trainer_of(cohort_of(dosages, [0, 4, 16]))
    filled = trainer.dosages.shares(np.array([1]))[:2, 0]
    expected = [r[0] * (1 - r[1]) / (r[0] * (1 - r[1]) + (1 - r[0]) * r[1]), 1 - r[0]]
    np.testing.assert_allclose(1 - filled if trainer.dosages.imputer.flip[1] else filled, expected, atol=0.003)
    assert set(trainer.dosages.imputed(np.arange(3), snap=True).ravel()) == {0, 240}


@given(seeds, st.integers(2, 8), st.sampled_from([0.5, 1.0, 3.0]), st.integers(1, 4))
def test_algorithm_1_is_optimal_and_proposition_2_holds(seed, k, beta, width):
    p = np.random.default_rng(seed).dirichlet(np.full(k, 0.7), 10)

    def expected_loss(row, low, high):
        return sum(row[y] * (1 - (low <= y <= high) * (1 + beta**2) / (beta**2 + high - low + 1)) for y in range(k))

    for row, low, high in zip(p, *best_intervals(p, beta, width)):
        spans = [(a, b) for a, b in product(range(k), repeat=2) if 0 <= b - a < width]
        assert (low, high) == min(spans, key=lambda span: expected_loss(row, *span))
        assert expected_loss(row, low, high) <= 1 - row.max() + 1e-12


@given(seeds, st.integers(3, 60), st.sampled_from([0.5, 0.8, 0.9, 0.95]))
def test_conformal_bounds_hold_exactly_over_exchangeable_residuals(seed, n, level):
    residuals = np.sort(np.random.default_rng(seed).lognormal(size=n))
    held = [
        low <= value <= high
        for i, value in enumerate(residuals)
        for low, high in [conformal_bounds(np.delete(residuals, i), level)]
    ]
    assert level - 1e-9 <= np.mean(held) <= level + 1 / n + 1e-9


@given(seeds)
def test_auc_matches_scikit_learn_on_two_classes(seed):
    random = np.random.default_rng(seed)
    observed, predicted = np.arange(30) % 2, random.integers(0, 5, 30)
    assert auc(observed, predicted) == pytest.approx(roc_auc_score(observed, predicted))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_gblup_solves_the_mixed_model(is_weighted):
    random = np.random.default_rng(2)
    dosages = random.integers(0, 3, (70, 40)).astype(float)
    y = dosages @ random.normal(size=40) + random.normal(0, 4, 70)
    cohort, errors = cohort_of(dosages, y=y), random.uniform(1, 6, 70) if is_weighted else np.ones(70)
    if is_weighted:
        cohort.values.errors["y"], cohort.values.precision["y"] = errors, errors**-2
    trainer, calls = trainer_of(cohort, np.arange(60)), cohort.population.genotypes.calls
    trait, imputer = TraitTrainer(trainer, "y"), trainer.dosages.imputer
    ours = MODELS["gblup"](trait).predict(NewLines(Dosages(imputer, calls), trainer.dosages), trait.distribution, 0.9)
    kinship, ones = dosages @ dosages.T, np.ones(60)

    def solve(log_ratio):
        inverse = np.linalg.inv(np.exp(log_ratio) * kinship[:60, :60] + np.diag(errors[:60] ** 2))
        mean = ones @ inverse @ y[:60] / inverse.sum()
        residual = y[:60] - mean
        deviance = 59 * np.log(residual @ inverse @ residual) - np.linalg.slogdet(inverse)[1] + np.log(inverse.sum())
        return deviance, mean + np.exp(log_ratio) * kinship[:, :60] @ inverse @ residual

    best = minimize_scalar(lambda v: solve(v)[0], bounds=(-8, 3), method="bounded").x
    np.testing.assert_allclose(ours.predicted, solve(best)[1], atol=2e-3)


@given(seeds, st.sampled_from([0, 0.03, 0.07]), st.booleans())
def test_folds_get_their_own_inner_products_from_the_shared_ones(seed, missing, has_map):
    random = np.random.default_rng(seed)
    dosages = random.integers(0, 3, (70, 60)).astype(float)
    dosages[:55, 0], dosages[:29, 1], dosages[:25, 2], dosages[55:, 2] = 2, np.nan, np.nan, np.nan  # usable in one set
    dosages[random.random(dosages.shape) < missing / 2] = 0.7
    dosages[random.random(dosages.shape) < missing / 2] = np.nan
    cohort, rows, new = cohort_of(dosages, np.arange(60) if has_map else None), np.arange(55), np.arange(50, 70)
    training, genotypes = trainer_of(cohort, rows).dosages, cohort.population.genotypes
    for ours, lines in ((training, rows), (Dosages(training.imputer, genotypes.calls.take(new, axis=1)), new)):
        if (shared := SharedGram(genotypes).centred(ours, lines, training, rows)) is None:
            assert missing > 0.05
        else:
            np.testing.assert_allclose(shared, cross_products(ours, training, float), atol=1e-4)


def test_the_sampler_matches_enumeration():
    """With priors so firm that only the effects are unknown, the posterior over four markers can be summed."""
    random = np.random.default_rng(5)
    dosages = random.integers(0, 3, (40, 4)).astype(float)
    dosages[8:, 1] = dosages[8:, 0]
    y = 0.6 * dosages[:, 0] + random.normal(size=40)
    trainer, y = trainer_of(cohort_of(dosages)), (y - y.mean()) / y.std()
    prior = Prior((1.0,), (1.0,), 1e5, scale=0.2, scale_shape=1e6, genetic=0.3e4, noise=0.4e4, shape=1e4)
    drawn = sample(y, trainer.rotated, prior, fixed=trainer.fixed, draws=20_000, sweeps=30_000, seed=(1, 0, 0))
    kinship = trainer.relationships.radial
    z, rotated = (dosages - dosages.mean(axis=0)).T / 2 @ kinship.basis.vectors.T, kinship.basis.rotate(y)
    models, weights = np.array(list(product([False, True], repeat=4))), []
    for model in models:
        covariance = (
            np.diag(0.3 * kinship.basis.values + 0.4) + 0.2 * 4 / kinship.kernel.mean_norm * z[model].T @ z[model]
        )
        density = np.exp(-0.5 * (rotated @ np.linalg.solve(covariance, rotated) + np.linalg.slogdet(covariance)[1]))
        weights.append(density * 3.0 ** -model.sum())
    np.testing.assert_allclose((drawn.effects != 0).mean(axis=0), np.array(weights) @ models / sum(weights), atol=0.03)


def test_r_hat_tells_a_drifting_chain_from_a_settled_one():
    draws = np.random.default_rng(0).normal(size=(100, 30))
    assert _split_r_hat(draws, 0.0) < 1.03 < 1.1 < _split_r_hat(draws + np.linspace(0, 3, 100)[:, None], 0.0)


def test_a_skewed_trait_is_transformed_and_goes_back():
    random = np.random.default_rng(1)
    trainer = trainer_of(cohort_of(random.integers(0, 3, (200, 30)).astype(float)))
    values = random.lognormal(0, 0.5, 200)
    scale = Transformation.fitted(values, trainer.relationships.radial.basis)
    assert np.corrcoef(scale.to_model(values), np.log(values))[0, 1] > 0.995
    np.testing.assert_allclose(scale.to_trait(scale.to_model(values)), values)


def test_the_sampler_finds_loci_when_each_sweep_visits_a_part_of_the_markers():
    random = np.random.default_rng(3)
    dosages, loci = random.integers(0, 3, (400, 6100)).astype(float), [7, 2000, 4097, 6098]  # one in each rotation
    genetic = dosages[:, loci] @ [1, -1, 1, -1]
    cohort = cohort_of(dosages, y=genetic + random.normal(0, 0.8, 400))
    trainer = trainer_of(cohort, np.arange(300))
    fit = MODELS["nd-bayes"](trait := TraitTrainer(trainer, "y"))
    assert sorted(np.argsort(-np.abs(fit.effects[0]))[:4]) == loci
    new = NewLines(Dosages(trainer.dosages.imputer, cohort.population.genotypes.calls[:, 300:].copy()), trainer.dosages)
    ours, values = fit.predict(new, trait.distribution, 0.9), cohort.values.traits["y"][300:]
    assert np.corrcoef(ours.predicted, genetic[300:])[0, 1] > 0.97
    assert 0.82 <= np.mean((ours.lower < values) & (values < ours.upper)) <= 0.97
