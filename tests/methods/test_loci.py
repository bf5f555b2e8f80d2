"""Scans against least squares, and loci against the simulated truth."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qtlcli.analyses.inputs import load_cohort
from qtlcli.analyses.select import plan_search
from qtlcli.config import load_settings
from qtlcli.kernels.elimination import eliminate
from qtlcli.qtl import cim
from qtlcli.qtl.methods import METHODS, Batch, TraitSearch
from qtlcli.qtl.peaks import separate_peaks
from qtlcli.qtl.stability import resampled_picks

FIXTURES = Path(__file__).parent / "fixtures"


def rss(y, *columns):
    design = np.column_stack([np.ones(len(y)), *columns])
    return ((y - design @ np.linalg.lstsq(design, y, rcond=None)[0]) ** 2).sum()


@pytest.fixture(scope="module", params=["dh", "bc", "ril", "f2"])
def simulated(request, qtlcli, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    sizes = ["--lines=200", "--markers=90", "--chromosomes=4", "--length=120", "--traits=1", "--loci=2"]
    qtlcli("simulate", "cross", f"--type={request.param}", *sizes, "-o", folder)
    settings = load_settings(folder / "config.yaml", {"loci.permutations": 100})
    cohort = load_cohort(settings)
    covariate = cohort.population.genotypes.calls[7] % 255 / 240 + np.random.default_rng(0).normal(size=200)
    cohort = replace(cohort, values=replace(cohort.values, covariates=covariate[:, None]))
    return request.param, folder, TraitSearch(Batch(plan_search(cohort, [], settings), ["trait1"]), "trait1")


def test_the_kind_of_cross_is_recognised(simulated):
    kind, _, search = simulated
    assert search.search.grid.cross == kind and not search.search.kinship.related


def test_marker_regression_is_anova_on_the_typed_lines_with_the_covariates(simulated):
    *_, search = simulated
    grid, curve = search.search.grid, METHODS["mr"](search).statistic
    for marker in range(0, 90, 7):
        calls = grid.genotypes.calls[grid.source[grid.markers[marker]]]
        y, covariate, calls = (own[calls != 255] for own in (search.values, search.batch.values.covariates, calls))
        expected = len(y) / 2 * np.log10(rss(y, covariate) / rss(y, covariate, calls == 120, calls == 240))
        assert curve[marker] == pytest.approx(expected, abs=1e-3)


def test_cim_is_regression_with_the_covariates_and_forward_selected_cofactors(simulated):
    *_, search = simulated
    grid, y, covariate = search.search.grid, search.values, search.batch.values.covariates
    everywhere = cim.scanned_places(grid, 1.0)
    curve, _ = cim.scan(y, search.background, everywhere, search.batch.permutations, cofactors=5, window=10.0)
    terms, places, chosen = grid.segments[0].terms, grid.places, []
    for _ in range(5):
        markers = [row for row in grid.markers if row not in chosen]
        chosen.append(min(markers, key=lambda row: rss(y, covariate, *terms[0, [*chosen, row]])))
    for row in range(0, len(curve), 5):
        far = (places.chromosome[chosen] != places.chromosome[row]) | (
            np.abs(places.position[chosen] - places.position[row]) > 5
        )
        held = covariate, *terms[0, chosen][far]
        assert curve[row] == pytest.approx(100 * np.log10(rss(y, *held) / rss(y, *held, *terms[:, row])), abs=0.01)


def test_every_method_finds_the_largest_locus_with_its_evidence(simulated, qtlcli, tmp_path):
    folder = simulated[1]
    methods = [f"--method={method}" for method in METHODS]
    qtlcli("select", "-c", folder / "config.yaml", *methods, "--no-report", "-o", tmp_path)
    true = pd.read_csv(folder / "truth.csv").sort_values("effect").iloc[-1]
    loci = pd.read_csv(tmp_path / "qtl.csv")
    hits = loci[(loci["chromosome"] == true["chromosome"]) & ((loci["position"] - true["position"]).abs() < 10)]
    hits = hits.drop_duplicates("method")
    assert set(hits["method"]) == set(METHODS)
    assert (hits["increasing_allele"] == true["increasing_allele"]).all()
    assert (hits["p_genomewide"] < 0.01).all() and (hits["stability"] > 0.9).all()
    assert ((hits["position_low"] <= hits["position"]) & (hits["position"] <= hits["position_high"])).all()
    # Effects are estimated jointly, so two markers that flank one locus share its effect.
    linked = (loci["chromosome"] == true["chromosome"]) & ((loci["position"] - true["position"]).abs() < 25)
    effects = loci[linked & (loci["p_genomewide"] < 0.05)].groupby("method")["effect"].sum()
    np.testing.assert_allclose(effects, true["effect"], rtol=0.25)


def test_a_difference_between_subpopulations_is_not_a_locus(qtlcli, tmp_path):
    random = np.random.default_rng(0)
    group = np.arange(160) % 2
    dosages = random.binomial(2, random.uniform(0.1, 0.9, (2, 400))[group])
    ids = pd.Index([f"L{line}" for line in range(160)], name="id")
    pd.DataFrame(dosages, ids).add_prefix("m").to_csv(tmp_path / "g.csv")
    traits = {f"t{n}": 2 * group + random.normal(size=160) for n in range(5)}
    pd.DataFrame(traits | {"real": traits["t0"] + 1.5 * dosages[:, 7]}, ids).to_csv(tmp_path / "p.csv")
    files = ["--genotypes", tmp_path / "g.csv", "--phenotypes", tmp_path / "p.csv"]
    qtlcli("select", *files, "--method=mr", "--no-report", "-o", tmp_path / "out")
    loci = pd.read_csv(tmp_path / "out/qtl.csv")
    significant = loci[loci["p_genomewide"] < 0.05]
    assert len(loci) > 50 and len(significant) <= 3 and "m7" in set(significant["marker"])


def test_elimination_matches_refitting():
    random = np.random.default_rng(1)
    x, new = random.normal(size=(30, 8)), random.normal(size=(12, 8))
    y, truth = x[:, 0] + random.normal(size=30), new[:, 0] + random.normal(size=12)

    def ridge(columns):
        weights = np.linalg.solve(x[:, columns].T @ x[:, columns] + 2 * np.eye(len(columns)), x[:, columns].T @ y)
        return weights, truth - new[:, columns] @ weights

    left, expected, ours = list(range(8)), np.empty(8), np.empty(8)
    weights, errors = ridge(left)
    eliminate(np.linalg.inv(x.T @ x + 2 * np.eye(8)), weights, new.T.copy(), errors, ours)
    while left:
        weights, errors = ridge(left)
        gone = left.pop(np.abs(weights).argmin())
        expected[gone] = (ridge(left)[1] ** 2).sum() - (errors**2).sum()
    np.testing.assert_allclose(ours, expected, atol=1e-9)


def test_resamples_pick_real_markers_and_then_stop():
    random = np.random.default_rng(2)
    x = random.normal(size=(50, 150)).astype(np.float32)
    picks = resampled_picks(x, (2 * x[3] + x[9] + 0.5 * x[-1] * x[-2]).astype(np.float32), 5.0, random)
    assert (picks[:, :3] == [3, 9, -1]).all()


def test_a_shoulder_is_not_a_peak():
    position = np.arange(101.0)
    curve = np.interp(position, [0, 20, 40, 45, 60, 80, 100], [0, 10, 5, 5.5, 1, 6, 0])
    assert separate_peaks(position, curve, 3, 20) == [(20, (16.0, 27.0)), (80, (73.0, 86.0))]


def test_a_difference_between_the_sexes_is_not_a_locus(qtlcli, cross, tmp_path):
    calls = pd.read_csv(cross / "genotypes.csv", index_col=0)
    male = calls["C2M10"] == "A"
    values = 3 * male + np.random.default_rng(0).normal(size=80)
    pd.DataFrame({"sex": male.map({True: "M", False: "F"}), "y": values}).to_csv(tmp_path / "p.csv")
    flags = ["--phenotypes", tmp_path / "p.csv", "--no-report", "-o", tmp_path / "out"]
    qtlcli("select", "-c", cross / "config.yaml", *flags)
    assert pd.read_csv(tmp_path / "out/qtl.csv")["p_genomewide"].min() > 0.05
    assert pd.read_csv(tmp_path / "out/loci.csv").empty


@pytest.mark.parametrize("kind", ["bc", "f2"])
def test_lod_scores_match_rqtl(kind, qtlcli, tmp_path):
    flags = ["--method=mr", "--method=cim", "--set=loci.cofactors=0", "--set=loci.permutations=100", "--no-report"]
    qtlcli("select", "--genotypes", FIXTURES / f"{kind}.csv", *flags, "-o", tmp_path)
    scan = pd.read_csv(tmp_path / "scan.csv").dropna(subset="marker")
    ours = scan.pivot(index="marker", columns="method", values="statistic").rename(columns={"cim": "hk"})
    expected = pd.read_csv(FIXTURES / f"{kind}_lod.csv", index_col="marker")
    assert expected["hk"].max() > 5
    np.testing.assert_allclose(ours.reindex_like(expected), expected, atol=1e-3)
