"""The scan's arithmetic, against dense linear algebra and enumeration."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from qtlcli.analyses.select import plan_search
from qtlcli.data.line_values import LineValues
from qtlcli.io.results.long_table import LongTable
from qtlcli.markers.layout import typing_strata
from qtlcli.markers.probabilities import Chain
from qtlcli.mixed.gls import ReducedRotation, Rotation
from qtlcli.mixed.logistic import LogisticFit
from qtlcli.qtl.methods import Batch, TraitSearch, alike_traits
from qtlcli.qtl.significance import NullDistribution, draw_permutations
from qtlcli.qtl.tables import false_discovery_rates
from tests.support import cohort_of, settings

LINES = 90


@pytest.fixture(scope="module")
def panel():
    random = np.random.default_rng(3)
    dosages = random.binomial(2, random.uniform(0.15, 0.85, (3, 150))[np.arange(LINES) % 3]).astype(float)
    covariate = dosages[:, 4] + random.normal(size=LINES)
    y = 1.5 * dosages[:, 4] + dosages @ random.normal(0, 0.12, 150) + covariate + random.normal(size=LINES)
    weights = random.uniform(0.2, 3, LINES)
    return dosages, covariate, y, weights / weights.mean()


def searched(panel, monkeypatch, kinship, weights):
    dosages, covariate, y, _ = panel
    monkeypatch.setattr(LineValues, "weights", lambda self, trait: weights)
    options = settings(loci__kinship=kinship, loci__permutations=100)
    return TraitSearch(Batch(plan_search(cohort_of(dosages, None, covariate[:, None], y=y), [], options), ["y"]), "y")


def gls(y, design, covariance):
    """The last column's effect, standard error and p; the residual sum of squares; and the REML deviance."""
    precision = np.linalg.inv(covariance)
    information = design.T @ precision @ design
    effects = np.linalg.solve(information, design.T @ precision @ y)
    squares, freedom = (y - design @ effects) @ precision @ (y - design @ effects), len(y) - design.shape[1]
    error = np.sqrt(squares / freedom * np.linalg.inv(information)[-1, -1])
    deviance = freedom * np.log(squares) + np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(information)[1]
    return effects[-1], error, 2 * stats.t.sf(abs(effects[-1]) / error, freedom), squares, deviance


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kinship", ["none", "all"])
def test_the_scan_is_generalised_least_squares(kinship, weighted, panel, monkeypatch):
    dosages, covariate, y, weights = panel
    own = searched(panel, monkeypatch, kinship, weights if weighted else None)
    centred, noise = dosages - dosages.mean(axis=0), np.diag(1 / weights) if weighted else np.eye(LINES)
    related = centred @ centred.T / (centred**2).sum() * LINES * (kinship == "all")

    def covariance(design):
        best = optimize.minimize_scalar(lambda x: gls(y, design, np.exp(x) * related + noise)[-1], bounds=(-6, 7))
        return np.exp(best.x) * related + noise

    null = np.column_stack([np.ones(LINES), covariate])
    for marker in (4, 20, 77):
        design = np.column_stack([null, dosages[:, marker]])
        shared = covariance(design if marker == 4 else null)  # only the best places get variances of their own
        effect, error, p, squares, _ = gls(y, design, shared)
        found = own.association
        assert (abs(found.effect[marker]), found.se[marker]) == pytest.approx((abs(effect), error), rel=0.01, abs=1e-3)
        assert np.log10(found.p[marker]) == pytest.approx(np.log10(p), abs=0.03)
        assert found.lod[marker] == pytest.approx(LINES / 2 * np.log10(gls(y, null, shared)[3] / squares), abs=0.03)
    assert own.loci[0] == 4
    design = np.column_stack([null, dosages[:, [4, 20]]])
    assert own.model.p(20, [4]) == pytest.approx(gls(y, design, covariance(design))[2], rel=0.04)


def test_each_permutation_is_a_whole_weighted_scan_of_permuted_residuals(panel, monkeypatch):
    dosages, covariate, y, weights = panel
    own, root = searched(panel, monkeypatch, "none", weights), np.sqrt(weights)[:, None]
    null = root * np.column_stack([np.ones(LINES), covariate])
    left = np.eye(LINES) - null @ np.linalg.pinv(null)
    x, traits = left @ (root * dosages), (left @ (root[:, 0] * y))[own.batch.permutations] @ left
    r = np.abs(traits @ x / np.outer(np.linalg.norm(traits, axis=1), np.linalg.norm(x, axis=0))).max(axis=1)
    p = 2 * stats.t.sf(r * np.sqrt((LINES - 3) / (1 - r**2)), LINES - 3)
    np.testing.assert_allclose(own.significance.first.maxima, np.sort(-np.log10(p))[::-1], atol=1e-3)


def test_a_reduced_rotation_is_that_of_the_other_markers(panel):
    dosages, covariate, y, weights = panel
    x = (dosages - dosages.mean(axis=0)).T.astype(np.float32)
    whole, direct = (Rotation(LINES, gram=own.T @ own, weights=weights) for own in (x, x[40:]))
    reduced, design = ReducedRotation(whole, whole.rotate(x[:40]), LINES), np.array([np.ones(LINES), covariate])
    ours = reduced.fit(reduced.rotate(y), reduced.rotate(design), 2 * whole.scale / direct.scale)
    theirs = direct.fit(direct.rotate(y), direct.rotate(design), 2)
    np.testing.assert_allclose(reduced.to_lines(ours.residual), direct.to_lines(theirs.residual), atol=1e-3)


def test_only_traits_with_the_same_lines_and_weights_share_work():
    traits = dict.fromkeys("abcd", np.ones(3)) | {"e": np.array([1, np.nan, 1])}
    precision = dict.fromkeys("bd", np.array([0.5, 1, 1.5]))
    batches = alike_traits(LineValues(list("xyz"), traits, np.zeros((3, 0)), precision=precision), list(traits))
    assert batches == [["a", "c"], ["b", "d"], ["e"]]


@given(st.lists(st.sampled_from(["AA", "AB", "BB", "not AA", "not BB", "-"]), min_size=4, max_size=4))
def test_genotype_probabilities_are_a_sum_over_all_pairs_of_gametes(seen):
    position, error = np.array([0.0, 7, 9, 40]), 0.02
    calls = np.array([[{"AA": 0, "AB": 120, "BB": 240}.get(own, 255)] for own in seen], np.uint8)
    ruled_out = np.array([[{"not AA": 0, "not BB": 240}.get(own, 255)] for own in seen], np.uint8)
    r, expected = (1 - np.exp(-np.diff(position) / 50)) / 2, np.zeros((4, 3))
    for gametes in np.array(list(itertools.product((0, 1), repeat=8))).reshape(-1, 2, 4):
        chance = np.where(np.diff(gametes), r, 1 - r).prod()
        for own, true in zip(seen, np.array(["AA", "AB", "BB"])[gametes.sum(axis=0)]):
            if own.startswith("not"):
                chance *= error if own[4:] == true else 1 - error / 2
            elif own != "-":
                chance *= 1 - error if own == true else error / 2
        expected[range(4), gametes.sum(axis=0)] += chance
    expected /= expected.sum(axis=1, keepdims=True)
    chain = Chain.of(position, calls, ruled_out, step=5, error=error)
    ours = chain.autosome("f2")[:, chain.is_marker, 0]
    np.testing.assert_allclose(ours, [expected @ [0, 0.5, 1], expected[:, 1]], atol=1e-6)


def test_without_kinship_the_logistic_test_is_the_ordinary_score_test():
    random = np.random.default_rng(4)
    covariate, x = random.normal(size=(2, 400))
    y = (random.logistic(size=400) < covariate + 0.4 * x - 1).astype(float)
    design = np.column_stack([np.ones(400), covariate])
    effects = optimize.minimize(lambda b: np.logaddexp(0, design @ b).sum() - y @ design @ b, np.zeros(2)).x
    mean = 1 / (1 + np.exp(-design @ effects))
    weighted = design.T * mean * (1 - mean)
    variance = x**2 @ (mean * (1 - mean)) - weighted @ x @ np.linalg.solve(weighted @ design, weighted @ x)
    fit = LogisticFit.of(y, design.T / np.linalg.norm(design, axis=0)[:, None], np.zeros((400, 400)), None)
    assert fit.score(x) == pytest.approx((x @ (y - mean)) ** 2 / variance, rel=0.02)


def test_permutations_stay_among_lines_that_were_typed_alike():
    calls = np.zeros((40, 60), np.uint8)
    calls[10:, ::3] = calls[3, 1] = 255
    strata = typing_strata(calls)
    orders = draw_permutations(strata, 50, np.random.default_rng(0))
    assert (strata == (np.arange(60) % 3 > 0)).all() and (strata[orders] == strata).all()
    assert (np.sort(orders) == np.arange(60)).all() and len(np.unique(orders, axis=0)) == 50


@given(st.floats(0, 400), st.sampled_from([0.0001, 0.01, 0.05, 0.3]), st.booleans())
def test_the_threshold_and_the_genome_wide_p_agree(strength, alpha, cautious):
    null = NullDistribution(np.random.default_rng(0).gumbel(2, 0.4, 1000), 500, alpha, cautious=cautious)
    assert (null.p(strength) < alpha) == (strength > null.threshold)
    assert 0 < null.p(strength + 1) <= null.p(strength) <= 1


def test_q_is_benjamini_and_hochbergs_over_the_traits():
    p = np.array([0.04, 0.001, 0.011, 0.01])
    expected = stats.false_discovery_control(np.append(p, np.ones(16)))[:4]
    np.testing.assert_allclose(false_discovery_rates(p, 20), expected)
    np.testing.assert_allclose(false_discovery_rates(p, 1), p)


def test_a_long_table_is_written_as_printf_would():
    random = np.random.default_rng(5)
    numbers = random.normal(size=4000) * 10.0 ** random.integers(-12, 12, 4000)
    numbers = np.append(numbers, [0, 1, -0.1, 100000, 999999.7, 1e-4, 9.9999999e-5, 1e-300, 1e200, np.nan])
    names = pd.Categorical(np.resize(np.array(["a,b", "=1+1", "\u00e9", None]), len(numbers)))
    rows = b"".join(LongTable(pd.DataFrame({"name": names, "x": numbers}))()).decode().splitlines()
    shown = itertools.cycle(['"a,b"', "'=1+1", "\u00e9", ""])
    assert rows == ["name,x", *(f"{name},{x:.6g}".removesuffix("nan") for name, x in zip(shown, numbers))]


@pytest.fixture
def doubled_haploids():
    """Three chromosomes of 12 markers, 8 cM apart, with a fifth of the calls missing."""
    random = np.random.default_rng(6)
    switches = random.random((120, 3, 12)) < np.append(0.5, np.full(11, 0.074))
    dosages = 2.0 * (switches.cumsum(axis=2) % 2).reshape(120, -1)
    y = dosages[:, 5] + random.normal(size=120)
    dosages[random.random(dosages.shape) < 0.2] = np.nan
    cohort = cohort_of(dosages, np.tile(8.0 * np.arange(12), 3), y=y)
    cohort.population.genotypes.map.chromosome[:] = np.repeat(list("123"), 12)
    return plan_search(cohort, [], settings(loci__kinship="none", loci__genotyping_error=1e-9))


def test_the_threshold_steps_down_over_chromosomes_that_have_a_locus(doubled_haploids):
    own = TraitSearch(Batch(doubled_haploids, ["y"]), "y")
    first, second, third = (span[10] for span in own.model.grid.chromosomes)
    x, y = own.model.grid.dosages(np.array(own.model.grid.chromosomes[2])), own.model.y[own.batch.permutations]
    r = np.abs(y @ x.T / np.linalg.norm(x, axis=1)).max(axis=1) / np.sqrt(120)
    alone = -np.log10(2 * stats.t.sf(r * np.sqrt(118 / (1 - r**2)), 118))
    np.testing.assert_allclose(own.significance.null(third, [first, second]).maxima, np.sort(alone)[::-1], atol=1e-3)
    np.testing.assert_array_equal(
        own.significance.null(first + 30, [first, second]).maxima, own.significance.first.maxima
    )


def test_typing_that_varies_widely_without_steps_is_cut_into_bands():
    calls = np.where(np.arange(100)[:, None] < np.arange(20, 80).repeat(2), 0, 255)
    assert np.bincount(typing_strata(calls)).tolist() == [42, 36, 42]
    assert not typing_strata(calls[:, :50]).any()
