"""The allele-sharing and score tests, against MERLIN, a general optimiser, and their own promises."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from qtlcli import api
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.errors import InputError
from qtlcli.linkage.families import Family
from qtlcli.linkage.npl import kong_and_cox
from qtlcli.linkage.polygenic import fit_polygenic
from qtlcli.linkage.scan import null_maxima

FIXTURES = Path(__file__).parent / "fixtures"
pytestmark = pytest.mark.filterwarnings("ignore::qtlcli.api.AnalysisWarning")


def merlin_files(stem, **others):
    return {kind: FIXTURES / f"{stem}.{kind}" for kind in ("ped", "dat", "map", "freq")} | others


@pytest.mark.parametrize("families", ["nuclear", "extended"])
@pytest.mark.parametrize("sharing", ["all", "pairs"])
def test_npl_matches_merlin(families, sharing):
    ours = api.linkage(**merlin_files("npl", ped=FIXTURES / f"npl_{families}.ped.gz"), hwe=0, sharing=sharing).scan
    theirs = pd.read_csv(FIXTURES / "npl_merlin.csv").query("families == @families and sharing == @sharing")
    assert ours.marker.tolist() == theirs.marker.tolist() and set(ours.statistic) == {"npl"} and theirs.lod.max() > 1
    for column, expected in (("z", theirs.z), ("beta", theirs.delta), ("lod", theirs.lod.clip(lower=0))):
        np.testing.assert_allclose(ours[column], expected, atol=0.002)


def test_information_matches_merlin():
    ours = api.linkage(**merlin_files("extended"), hwe=0, statistic="score").scan
    np.testing.assert_allclose(
        ours.information, pd.read_csv(FIXTURES / "extended_information.csv").information, atol=1e-3
    )


def test_families_too_large_to_hold_whole_give_nearly_the_same_scans():
    for statistic in ("npl", "score"):
        whole, split = (api.linkage(**merlin_files("extended"), statistic=statistic, max_bits=n) for n in (16, 6))
        assert any(line.startswith("Split") for line in split.warnings) and split.summary != whole.summary
        assert np.corrcoef(whole.scan.z, split.scan.z)[0, 1] > 0.9


@given(st.integers(0, 10_000), st.integers(1, 30))
def test_kong_and_cox_matches_a_general_optimiser(seed, families):
    scores = np.random.default_rng(seed).uniform(-1.4, 2.5, (3, families))
    for own, delta, root in zip(scores, *kong_and_cox(scores, -0.39, 0.7)):
        best = optimize.minimize_scalar(
            lambda d, own=own: -2 * np.log1p(d * own).sum(), bounds=(-0.39, 0.7), options={"xatol": 1e-8}
        )
        assert (delta, root**2) == pytest.approx((best.x, -best.fun), abs=1e-5)


def test_pair_weights_are_the_slope_of_the_normal_likelihood():
    rng, shape = np.random.default_rng(3), {2: (0, 1), 3: (0, 1), 5: (2, 4), 7: (6, 1)}
    families = [Family({8 * n + c: (8 * n + a, 8 * n + b) for c, (a, b) in shape.items()}) for n in range(25)]
    order = families[0].places(range(8))
    related = np.kron(np.eye(25), 2 * families[0].kinship[np.ix_(order, order)])
    age = rng.normal(size=200)
    y = 3 * age + np.linalg.cholesky(related + np.eye(200)) @ rng.normal(size=200)
    fit = fit_polygenic(families, y, age[:, None], scale="measured", mean=None)

    def profile(share):
        covariance = share * related + (1 - share) * np.eye(200)
        inverse, x = np.linalg.inv(covariance), np.column_stack([np.ones(200), age])
        residuals = y - x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse @ y)
        return residuals / np.sqrt(residuals @ inverse @ residuals / 200), covariance, residuals @ inverse @ residuals

    best = optimize.minimize_scalar(
        lambda h: 200 * np.log(profile(h)[2]) + np.linalg.slogdet(profile(h)[1])[1], bounds=(0, 1)
    )
    assert fit.heritability == pytest.approx(best.x, abs=0.011)
    residuals, covariance, _ = profile(fit.heritability)
    nudge = np.zeros((200, 200))
    nudge[3, 7] = nudge[7, 3] = 1e-5  # half sibs
    up, down = (stats.multivariate_normal.logpdf(residuals, cov=covariance + sign * nudge) for sign in (1, -1))
    assert fit.weights[0][3, 7] == pytest.approx((up - down) / 2e-5, abs=1e-5)


def test_independent_markers_give_sidaks_threshold():
    where = GeneticMap([f"m{n}" for n in range(50)], np.repeat(["1", "2"], 25), np.arange(50.0), "cM")
    highest = null_maxima(np.random.default_rng(1).normal(size=(50, 400)), where, 10_000, 1)
    assert np.quantile(highest, 0.95) == pytest.approx(stats.norm.ppf(0.95 ** (1 / 50)), abs=0.05)


@pytest.fixture(scope="module")
def linked():
    """Ascertained families in two populations, with a quantitative trait that is mostly affection."""
    study = api.simulate_families(populations=2, families=80, pedigrees=0, markers=200, max_sibs=4, seed=5)
    people, rng = study.phenotypes.drop(columns=[*"abcdefghijkl"]), np.random.default_rng(1)
    return study.genotypes, people.assign(level=people.affected + rng.normal(0, 0.2, len(people))), study.map


@pytest.mark.parametrize("statistic", ["auto", "he"])
def test_every_lod_is_its_p_and_populations_add_up(linked, statistic):
    result = api.linkage(*linked, statistic=statistic)
    scan, peaks = result.scan, result.peaks
    chosen = (
        {"affected": "npl", "level": "score"} if statistic == "auto" else dict.fromkeys(("affected", "level"), "he")
    )
    assert dict(zip(scan.trait, scan.statistic)) == chosen
    np.testing.assert_allclose(scan.lod, stats.norm.isf(scan.p.clip(upper=0.5)) ** 2 / np.log(100), atol=1e-6)
    assert (scan.p <= scan.p_genomewide).all() and scan.information.between(0.2, 1).all()
    z = scan.pivot_table("z", ["trait", "marker"], "population").dropna()
    assert np.corrcoef(z["all"], z.nuclear_1 + z.nuclear_2)[0, 1] > 0.97
    assert peaks.position.between(peaks.position_low, peaks.position_high).all()
    best = peaks.query("population == 'all'").iloc[0]
    planted = {"1": 169.6, "3": 296, "5": 5, "9": 5.8}[best.chromosome]
    assert best.p_genomewide < 0.05 and best.position_low - 10 < planted < best.position_high + 10


def test_covariates_and_units_do_not_move_the_score_test(linked):
    genotypes, people, where = linked
    rng = np.random.default_rng(2)
    people = people.assign(age=rng.uniform(20, 60, len(people)), clinic=rng.choice([*"abc"], len(people)))
    confounded = people.assign(level=-1e6 * (people.level + 0.3 * people.age + 5 * (people.clinic == "b")))
    before, after = (
        api.linkage(genotypes, table, where, traits=["level"], covariates=["age", "clinic"]).scan
        for table in (people, confounded)
    )
    np.testing.assert_allclose(after.z, before.z, atol=1e-4)
    assert api.linkage(genotypes, confounded, where, traits=["level"]).scan.lod.max() < before.lod.max() / 2


def test_affected_sibs_alone_show_linkage(linked):
    genotypes, people, where = linked
    ill = people.assign(affected=2, level=people.level).query("father != '0'")[
        lambda own: people.affected[own.index] == 1
    ]
    by_npl = api.linkage(genotypes, ill, where, traits=["affected"]).peaks.iloc[0]
    assert by_npl.p_genomewide < 0.05
    at = {"traits": ["level"], "loci": [by_npl.marker]}
    unaware, aware = (api.linkage(genotypes, ill, where, **at, trait_mean=mean).table3.z.iloc[-1] for mean in (None, 0))
    assert aware > 3 and aware > unaware + 1
    with pytest.raises(InputError, match="npl needs an affection status"):
        api.linkage(genotypes, ill, where, traits=["level"], statistic="npl")


def test_p_values_are_calibrated_in_ascertained_families_with_untyped_parents():
    size = {"populations": 1, "pedigrees": 0, "families": 60, "markers": 300, "max_sibs": 5}
    study, rng = api.simulate_families(**size, untyped_parents=1, linked=False, seed=8), np.random.default_rng(8)
    people = study.phenotypes[["family", "id", "father", "mother"]]
    shared = rng.normal(size=(60, 60))[pd.factorize(people.family)[0]]
    drawn = pd.DataFrame(shared + rng.normal(size=shared.shape))
    top_two = drawn.where(people.father != "0").groupby(people.family).rank(ascending=False) <= 2
    traits = pd.concat([people, (1 * top_two).add_prefix("ill"), (drawn + 2 * top_two).add_prefix("level")], axis=1)
    scan = api.linkage(study.genotypes, traits, study.map, permutations=200).scan
    rates = (scan.p < 0.025).groupby(scan.statistic).mean()
    assert rates.index.tolist() == ["npl", "score"] and rates.between(0.015, 0.035).all()
    assert (scan.groupby("trait").p_genomewide.min() < 0.05).mean() < 0.1
