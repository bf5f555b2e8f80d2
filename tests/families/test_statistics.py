"""The Hardy-Weinberg test, thinning, the regressions and their p-values, each against an independent answer."""

from fractions import Fraction
from itertools import combinations
from math import factorial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from qtlcli.data.alleles import Alleles
from qtlcli.linkage.hardy_weinberg import exact_p, hardy_weinberg
from qtlcli.linkage.haseman_elston import haseman_elston, sib_pairs
from qtlcli.linkage.markers import thin
from qtlcli.linkage.sharing import IbdProbabilities

DEFAULTS = {"pair_weights": "2/n", "permutations": 1000, "alpha": 0.05, "seed": 1}


@given(st.integers(0, 40), st.integers(0, 40), st.integers(0, 40))
def test_exact_test_matches_counting(first, mixed, second):
    copies, people = 2 * first + mixed, first + mixed + second

    def ways(heterozygotes):
        alike = (copies - heterozygotes) // 2
        return Fraction(2**heterozygotes, factorial(alike) * factorial(heterozygotes)) / factorial(
            people - alike - heterozygotes
        )

    every = [ways(count) for count in range(copies % 2, min(copies, 2 * people - copies) + 1, 2)]
    expected = sum(count for count in every if count <= ways(mixed)) / sum(every)
    assert exact_p(people, copies, mixed) == pytest.approx(float(expected))


def test_many_alleles_fail_only_out_of_equilibrium():
    calls = np.random.default_rng(1).integers(1, 6, (400, 100, 2)).astype(np.uint8)
    calls[:20, :50, 1] = calls[:20, :50, 0]
    p = hardy_weinberg(Alleles(None, calls, np.full((400, 6), "")))
    assert (p[:20] < 0.01).all() and np.mean(p[20:] < 0.01) < 0.02


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 9)), min_size=1, max_size=40))
def test_thinning_drops_only_markers_beside_one_as_good(markers):
    tenths, information = np.array(markers).T
    keep = thin(tenths / 10, information, 0.5)
    assert (np.diff(np.sort(tenths[keep])) >= 5).all()
    for at, own in zip(tenths[~keep], information[~keep]):
        assert (keep & (abs(tenths - at) < 5) & (information >= own)).any()


def sibling_study(rng, sizes, markers, effect=0.0):
    """Independent markers whose ibd is blurred. The first carries a locus of this `effect`."""
    sibships = [part.tolist() for part in np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])]
    pairs = np.array([pair for sibs in sibships for pair in combinations(sibs, 2)])
    meioses = rng.integers(0, 2, (markers, sum(sizes), 2))
    shared = (meioses[:, pairs[:, 0]] == meioses[:, pairs[:, 1]]).sum(axis=-1)
    chances = 0.8 * np.stack([shared == 0, shared == 2], axis=-1) + 0.05
    values = (
        np.repeat(rng.normal(size=len(sizes)), sizes) + rng.normal(size=sum(sizes)) + effect * meioses[0].sum(axis=1)
    )
    return IbdProbabilities(pairs, chances.astype(np.float32)), sibships, values


def scan(ibd, sibships, values, **options):
    return haseman_elston(ibd, sib_pairs(sibships, np.ones(len(values), bool), values), **DEFAULTS | options)


@pytest.mark.parametrize("scheme", ["equal", "2/n"])
def test_regressions_match_a_general_optimiser_and_least_squares(scheme):
    sizes = [2, 3, 4, 6] * 15
    ibd, sibships, values = sibling_study(np.random.default_rng(2), sizes, 3, effect=1.5)
    ours = scan(ibd, sibships, values, pair_weights=scheme)
    y = np.subtract(*values[ibd.pairs.T]) ** 2
    w = np.concatenate([[2 / n if scheme == "2/n" else 1] * (n * (n - 1) // 2) for n in sizes])
    mean, spread = np.average(y, weights=w), np.sqrt(np.cov(y, aweights=w, ddof=0))
    for marker, (none, both) in enumerate(ibd.values.astype(float).transpose(0, 2, 1)):
        prior = np.array([none, 1 - none - both, both])

        def deviance(p, prior=prior):
            return -2 * w @ np.log((prior * stats.norm.pdf(y, p[0] + p[1] * np.arange(3)[:, None], p[2])).sum(axis=0))

        best = optimize.minimize(deviance, [mean, 0, spread], method="Nelder-Mead", tol=1e-8)
        z = -np.sign(best.x[1]) * np.sqrt(deviance([mean, 0, spread]) - best.fun)
        assert (ours.beta[marker], ours.z[marker]) == pytest.approx((best.x[1], z), abs=1e-4)
        assert ours.lod[marker] == pytest.approx(max(stats.norm.isf(ours.p[marker]), 0) ** 2 / (2 * np.log(10)))
        x = np.column_stack([np.ones(len(y)), np.arange(3) @ prior]) * np.sqrt(w)[:, None]
        (_, slope), (residual,), *_ = np.linalg.lstsq(x, y * np.sqrt(w))
        error = np.sqrt(residual / (w.sum() - 2) * np.linalg.inv(x.T @ x)[1, 1])
        assert ours.z_traditional[marker] == pytest.approx(-slope / error)
    assert ours.z[0] > 2 and ours.p_genomewide[0] < 0.01


@pytest.mark.parametrize("scheme", ["equal", "2/n"])
def test_p_values_are_calibrated_in_mixed_sibships(scheme):
    rng, pointwise, genomewide = np.random.default_rng(4), [], []
    for _ in range(1000):
        ibd, sibships, values = sibling_study(rng, [2, 2, 3, 5] * 3 + [12], 10)
        result = scan(ibd, sibships, np.exp(values / 2), pair_weights=scheme, permutations=200)
        assert (result.p <= result.p_genomewide).all()
        pointwise.append(result.p < 0.025)
        genomewide.append(result.p_genomewide.min() < 0.05)
    assert 0.015 < np.mean(pointwise) < 0.035
    assert 0.03 < np.mean(genomewide) < 0.07


@given(st.sampled_from([1e-9, -3.0, 1e12]), st.integers(-100, 100))
def test_units_do_not_matter(scale, shift):
    ibd, sibships, values = sibling_study(np.random.default_rng(6), [2, 3, 4] * 5, 5)
    before, after = scan(ibd, sibships, values), scan(ibd, sibships, (values + shift) * scale)
    for name in ("z", "z_traditional", "p", "p_genomewide"):
        np.testing.assert_allclose(getattr(after, name), getattr(before, name), atol=2e-3)


def test_a_marker_without_information_is_no_evidence():
    ibd, sibships, values = sibling_study(np.random.default_rng(7), [3] * 20, 3)
    ibd.values[1] = 0.25
    result = scan(ibd, sibships, values)
    assert result.z[1] == result.score[1] == 0 and result.p[1] > 0.4
