"""`choose`: its algebra against brute force and simulated progeny, and its tables."""

import re
from dataclasses import replace
from html import escape
from itertools import combinations
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qtlcli import api
from qtlcli.breeding.effects import _factor_of_rest, effect_draws
from qtlcli.breeding.mating import mating_plans
from qtlcli.breeding.progeny import coancestry, progeny_variances
from qtlcli.data.genetic_map import GeneticMap, recombination
from qtlcli.markers.relationships import NewLines
from qtlcli.mixed.eigenbasis import Eigenbasis
from tests.support import ROOT, csvs

pytestmark = pytest.mark.filterwarnings("ignore::qtlcli.api.AnalysisWarning")


@pytest.mark.parametrize("selfed", [False, True])
def test_the_variance_is_that_of_simulated_progeny(selfed):
    random = np.random.default_rng(0)
    position, chromosome = np.sort(random.uniform(0, 90, (2, 12))).ravel(), np.repeat(["1", "2"], 12)
    parents, effects = random.integers(0, 2, (24, 3)), random.normal(size=(4, 24))
    switch = recombination(np.where(np.arange(24) % 12, np.diff(position, prepend=0), np.inf))

    def gamete(one, other):
        return np.where((random.random((20_000, 24)) < switch).cumsum(axis=1) % 2, one, other)

    genetic_map, errors = GeneticMap([""] * 24, chromosome, position, "cM"), effects - effects.mean(axis=0)
    ours = progeny_variances(parents.astype(np.float32), effects.mean(axis=0), errors, genetic_map, selfed=selfed)
    for first, second in combinations(range(3), 2):
        pair = parents[:, first], parents[:, second]
        for _ in range(10 if selfed else 0):
            pair = gamete(*pair), gamete(*pair)
        assert ours[first, second] == pytest.approx((gamete(*pair) @ effects.T).var(axis=0).mean(), rel=0.04)


def test_kinship_is_the_inbreeding_of_the_f1():
    random = np.random.default_rng(1)
    frequency = random.uniform(0.2, 0.8, 20_000)
    one, other, third = (random.random((3, 20_000)) < frequency).astype(np.float32)
    kinship = coancestry(np.array([one, other, (one + third) / 2]).T, frequency)
    np.testing.assert_allclose(kinship, [[1, 0, 0.5], [0, 1, 0], [0.5, 0, 0.5]], atol=0.03)


@given(st.integers(0, 1000), st.integers(1, 8), st.integers(1, 4))
def test_plans_keep_their_limits_and_trade_gain_for_diversity(seed, count, max_use):
    random, pairs = np.random.default_rng(seed), np.array(np.triu_indices(9, 1))
    merit, kinship = random.normal(size=9)[pairs].sum(axis=0), np.corrcoef(random.normal(size=(9, 12)))
    plans = mating_plans(pairs, merit, kinship, count=count, max_use=max_use)
    for plan in plans:
        parents = pairs[:, plan.crosses].ravel()
        assert len(set(plan.crosses)) == len(plan.crosses) <= count and np.bincount(parents).max() <= max_use
        assert plan.kinship == pytest.approx(kinship[np.ix_(parents, parents)].mean())
    assert (np.diff([[plan.merit, plan.kinship] for plan in plans], axis=0) <= 0).all()
    if max_use >= count:
        assert plans[0].merit == pytest.approx(np.sort(merit)[-count:].mean())


@pytest.fixture(scope="module")
def lines():
    """Two correlated traits, tested on the first 120 of 300 doubled haploids."""
    cross, random = api.simulate_cross(lines=300, markers=80, chromosomes=4, missing=0), np.random.default_rng(2)
    genotypes = cross.genotypes.set_index("id")
    true = (genotypes == "B") @ random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 80)
    true = ((true - true.mean()) / true.std() * [10, 4] + [50, 100]).set_axis(["yield", "height"], axis=1)
    values = (true + random.normal(size=true.shape) * [10, 4])[:120]
    values.iloc[:5, 1] = np.nan
    return genotypes, values, cross.map, true


@pytest.fixture(scope="module")
def model(lines):
    return api.fit(*lines[:3], model="gblup")


def test_effects_are_drawn_from_the_ridge_posterior(lines, model):
    batch, x = model.fitted.batches[0], (lines[0][:120] == "B").to_numpy(float)
    fit, x = batch.models[0].fit, x - x.mean(axis=0)
    prior, residual = fit.term.variance / fit.term.kernel.scale, fit.unexplained / (1 + 1 / 120)
    covariance = np.linalg.inv(x.T @ x / residual + np.eye(80) / prior)
    _, mean, errors = next(effect_draws(model.fitted, batch.map.markers, (1,)))
    y = lines[1]["yield"].to_numpy()
    np.testing.assert_allclose(mean, covariance @ x.T @ y / residual, atol=1e-3)
    sizes, directions = np.linalg.eigh(covariance * y.var())
    np.testing.assert_allclose((errors @ directions).var(axis=0), sizes, rtol=0.2)


@pytest.mark.parametrize(("size", "too_large"), [(1, 1), (5, 5), (200, 0), (200, 3), (200, 120)])
def test_no_more_than_all_is_taught_along_any_direction(size, too_large):
    random = np.random.default_rng(size)
    left, right = (np.linalg.qr(random.normal(size=(length, size)))[0] for length in (size, 300))
    sizes = np.r_[random.uniform(1.01, 1.1, too_large), 0.9 ** np.arange(1, size - too_large + 1)]
    lower, rows = _factor_of_rest((left * np.sqrt(sizes) @ right.T).astype(np.float32))
    rest = np.triu(lower).T @ np.triu(lower)
    np.testing.assert_allclose(rest, left * (1 - sizes).clip(0) @ left.T, atol=0.01)
    np.testing.assert_allclose(rest + rows @ rows.T, np.eye(size), atol=1e-4)


def test_a_few_directions_that_are_taught_too_much_need_no_whole_eigendecomposition(monkeypatch):
    monkeypatch.delattr(Eigenbasis, "of")
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(400, 400)))[0]
    sizes = np.r_[np.linspace(1.1, 1, 10), 1 / (1 + np.linspace(0.05, 8, 390) ** 2)]
    lower, _ = _factor_of_rest((turn * np.sqrt(sizes)).astype(np.float32))
    np.testing.assert_allclose(((np.triu(lower) @ turn) ** 2).sum(axis=0), (1 - sizes).clip(0), atol=0.03)


def test_chances_and_gains_come_true(lines):
    genotypes, random, rows, gains = lines[0], np.random.default_rng(3), [], []
    for _ in range(12):
        true = (genotypes == "B") @ random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 80)
        true = true.set_axis(["a", "b"], axis=1)
        fitted = api.fit(
            genotypes, (true + random.normal(size=true.shape) * true.std().to_numpy())[:120], model="gblup"
        )
        result = api.choose(fitted, genotypes[120:], weights={"a": 1, "b": 0.5}, top="20%", crosses=0)
        index = (true @ [1, 0.5])[result.lines["id"]].to_numpy()
        rows.append(result.lines.assign(is_top=index >= np.sort(index)[-36]))
        gains.append({**result.gains.iloc[-1], "true": index[result.lines["chosen"]].mean() - index.mean()})
    rows, gains = pd.concat(rows), pd.DataFrame(gains)
    bins = rows.groupby((rows["p_top"] * 2.99).astype(int))[["p_top", "is_top"]].mean()
    assert len(bins) == 3 and (bins["p_top"] - bins["is_top"]).abs().max() < 0.07
    assert gains["true"].mean() == pytest.approx(gains["gain"].mean(), rel=0.12)


def test_the_tables(lines, model):
    options = {"weights": {"yield": 1, "height": -0.5}, "limit": "height<=102", "checks": ["L007"], "max_use": 2}
    result, predicted = api.choose(model, lines[0], crosses=8, **options), model.predict(lines[0])
    table, predicted = result.lines.set_index("id"), predicted.pivot(index="id", columns="trait", values="predicted")
    assert list(result.lines)[:8] == ["order", "id", "chosen", "index", "index_sd", "p_top", "yield", "height"]
    np.testing.assert_allclose(table["index"], (predicted["yield"] - predicted["height"] / 2)[table.index])
    eligible = table.drop("L007").query("height <= 102")
    assert table.query("chosen").index.tolist() == eligible["index"].nlargest(30).index.tolist()
    assert table["p_top"].sum() == pytest.approx(30) and table["note"]["L007"].startswith("check")
    assert list(result.crosses) == ["parent1", "parent2", "trait", "chosen", "mean", "sd", "usefulness", "kinship"]
    crosses = dict(list(result.crosses.groupby("trait")))
    parents = crosses["index"].query("chosen")[["parent1", "parent2"]].stack()
    assert len(parents) == 16 and parents.value_counts().max() == 2 and (table["height"][parents] <= 102).all()
    assert crosses["index"]["usefulness"].is_monotonic_decreasing
    own = crosses["height"]
    np.testing.assert_allclose(own["mean"], sum(table["height"][own[side]].to_numpy() for side in own.columns[:2]) / 2)
    np.testing.assert_allclose(own["usefulness"], own["mean"] - 1.755 * own["sd"], rtol=1e-4)


def test_the_page_says_how_many_progeny_pass_a_limit(lines, model, tmp_path):
    result = api.choose(model, lines[0], weight="yield=1", limit="height<=100", crosses=3)
    result.write(tmp_path)
    rows = (tmp_path / "tables.md").read_text().split("The chosen crosses")[1]
    for cross in result.crosses.query("chosen and trait == 'height'").itertuples():
        share = NormalDist(cross.mean, cross.sd).cdf(100)
        assert re.search(rf"{cross.parent1} *\| *{cross.parent2} .*\| *{share:.0%} *\|\n", rows)


@pytest.mark.parametrize("name", ["gblup", "nd-bayes", "nd-joint"])
def test_a_cross_varies_as_its_true_effects_say(name, lines):
    """Lines of one cross, crossed again, vary on average by half as much as they do."""
    result = api.choose(api.fit(*lines[:3], model=name, sweeps=300), lines[0][:40], weight="yield=1")
    variances = (result.crosses["sd"] ** 2).groupby(result.crosses["trait"]).mean()
    np.testing.assert_allclose(variances[["yield", "height"]], lines[3].var() / 2, rtol=0.4)


def test_what_cannot_be_known_is_empty(lines, model):
    unmapped, options = api.fit(*lines[:2], model="gblup"), {"weight": "yield=1", "crosses": 3}
    result = api.choose(unmapped, lines[0][:10], **options)
    assert result.crosses["sd"].isna().all() and result.crosses["chosen"].sum() == 9 and "cM" in result.warnings[0]
    mapped = api.choose(unmapped, lines[0][:10], map=lines[2], **options).crosses
    pd.testing.assert_frame_equal(mapped, api.choose(model, lines[0][:10], **options).crosses, rtol=1e-4)
    calls = lines[0][:10].copy()
    calls.iloc[0, ::2] = "H"
    result = api.choose(model, calls, **options)
    assert result.crosses["sd"].isna().equals((result.crosses[["parent1", "parent2"]] == "L001").any(axis=1))
    assert any("heterozygous" in warning for warning in result.warnings)


def test_a_released_model_can_choose():
    folder = ROOT / "tests/commands/format1"
    model = api.load(folder / "nd-bayes.npz")
    result = api.choose(model, folder / "new_lines.csv", weights={model.traits[0]: 1})
    assert model.fitted.batches[0].map.unit == "cM" and (result.lines["index_sd"] > 0).all()


@pytest.fixture
def choose(qtlcli, lines, model, tmp_path):
    model.save(tmp_path / "m.npz")
    lines[0][:30].rename({"L001": "<b>=1"}).to_csv(tmp_path / "g.csv")
    files = [tmp_path / "m.npz", "--genotypes", tmp_path / "g.csv", "-o", tmp_path / "out"]
    return lambda *flags, code=0: qtlcli("choose", *files, *flags, code=code).stderr


def test_the_command_scores_given_pairs_and_writes_its_page(choose, tmp_path):
    (tmp_path / "pairs.csv").write_text("Parent 1;Parent 2\nL002;l003\nL003;L002\n<b>=1;L009\n")
    (tmp_path / "c.yaml").write_text("choose:\n  weights: {yield: 1}\n  checks: ['<b>=1']\n  pairs: pairs.csv\n")
    choose("-c", tmp_path / "c.yaml")
    first, page = csvs(tmp_path / "out"), (tmp_path / "out/report.html").read_text()
    crosses = pd.read_csv(tmp_path / "out/crosses.csv").query("trait == 'index'")
    assert sorted(zip(crosses["parent1"], crosses["parent2"])) == [("<b>=1", "L009"), ("L002", "L003")]
    assert "<b>" not in page and escape("<b>=1") in page
    choose("--weight", "Yield = 1", "--check", "<b>=1", "--pairs", tmp_path / "pairs.csv", "--no-report", "-j1")
    assert csvs(tmp_path / "out") == first


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "what a unit of each trait is worth"),
        ("--weight=yeild=1", "Did you mean 'yield'"),
        ("--weight=yield=0,5", "with a decimal point"),
        ("--weight=yield", "TRAIT=NUMBER"),
        ("--weight=yield=1 --weight=yield=2", "has a weight already"),
        ("--weight=yield=1 --check=L031", "'L031' has no genotypes"),
        ("--weight=yield=1 --limit=height<50", "leave no candidate: height < 50 leaves 0 lines"),
        ("--weight=yield=1 --limit=height=50", "a trait, < or >, and a number"),
        ("--weight=yield=1 --top=40", "more than the 30 candidates"),
        ("--weight=yield=1 --top=120%", "no share"),
        ("--weight=yield=1 --pairs={}", "line 2, column 'parent2': 'L099' has no genotypes"),
    ],
)
def test_bad_input_names_its_cause(flags, message, choose, tmp_path):
    (tmp_path / "pairs.csv").write_text("parent1,parent2\nL002,L099\n")
    assert message in choose(*flags.format(tmp_path / "pairs.csv").split(), code=2)
    assert not (tmp_path / "out").exists()


def test_one_trait_needs_a_direction_and_the_studys_models_cannot_choose(lines, model):
    with pytest.raises(api.InputError, match="Is more yield better, or less"):
        api.choose(api.Model(model.fitted.only(["yield"])), lines[0])
    with pytest.raises(api.InputError, match="needs a model on all markers"):
        api.choose(api.Model(replace(model.fitted, name="nd-lr")), lines[0], weight="yield=1")


def test_cross_means_are_popvars(shared):
    files = {name: shared / f"real/popvar/{name}.csv" for name in ("genotypes", "phenotypes", "map", "crosses")}
    pairs = files.pop("crosses")
    ours = api.choose(api.fit(**files, model="gblup"), files["genotypes"], weight="Yield=1", pairs=pairs).crosses
    both = ours.merge(pd.read_csv(shared / "reference/popvar/popvar.csv"))
    assert len(both) > 590 and all(own["mean"].corr(own["pred_mu"]) > 0.99 for _, own in both.groupby("trait"))


def test_imputed_calls_leave_the_draws_as_tight_as_the_predictions():
    cross = api.simulate_cross(lines=300, markers=60, chromosomes=2, traits=1, loci=20, heritability=0.95, missing=0.2)
    fitted = api.fit(cross.genotypes, cross.phenotypes, cross.map, model="gblup")
    (batch,) = fitted.fitted.batches
    errors = next(effect_draws(fitted.fitted, batch.map.markers, (1,)))[2] * np.where(batch.imputer.flip, -1, 1)
    variance = (errors @ batch.training.centred(np.arange(60))).var(axis=0).mean()
    assert variance == pytest.approx((fitted.predict(cross.genotypes)["genetic_sd"] ** 2).mean(), rel=0.15)


def test_a_single_cross_is_among_the_very_best(lines, model):
    assert (
        api.choose(model, lines[0], weight="yield=1", crosses=1).crosses.query("trait == 'index'")["chosen"][:15].any()
    )


def test_a_trait_by_environment_counts_by_its_mean(lines):
    random, values = np.random.default_rng(4), lines[3][:120]
    sizes = {"north": 120, "south": 120, "tiny": 4}
    plots = [(values + random.normal(0, 3, values.shape))[:size].assign(site=name) for name, size in sizes.items()]
    fitted = api.fit(lines[0], pd.concat(plots), lines[2], model="gblup", by_environment=True)
    assert not fitted.failures and any("yield@tiny" in warning for warning in fitted.warnings)
    result = api.choose(fitted, lines[0][:40], weight="yield=2", limit="height<101")
    table = result.lines
    np.testing.assert_allclose(table["index"], table["yield@north"] + table["yield@south"])
    assert table["note"].str.contains("fails").equals(table["height"] >= 101)
    assert result.gains["trait"][:2].tolist() == ["yield", "height"]
    assert (result.crosses.query("trait == 'height@north'").eval("usefulness < mean")).all()


def test_scaled_markers_give_effects_that_agree_with_the_predictions():
    random = np.random.default_rng(5)
    x = 2 * (random.random((120, 150)) < random.uniform(0.06, 0.5, 150))
    calls = pd.DataFrame(x).add_prefix("m").rename("L{}".format)
    values = (calls @ random.normal(size=(150, 2)) + random.normal(0, 8, (120, 2))).add_prefix("t")
    fitted = api.fit(calls, values, model="nd-joint", sweeps=300).fitted
    (batch,), (_, mean, errors) = fitted.batches, next(effect_draws(fitted, fitted.batches[0].map.markers, (1,)))
    fit, dosages = (
        batch.models[0].fit,
        batch.training.centred(range(150)) * np.where(batch.imputer.flip, -1, 1)[:, None],
    )
    additive, doubt = fit.genetic_moments(NewLines(batch.training, batch.training), additive=True)
    unit = fit.unit(batch.models[0].distribution)
    np.testing.assert_allclose(mean @ dosages, unit * additive, atol=0.01)
    assert (errors @ dosages).var(axis=0).mean() == pytest.approx(unit**2 * doubt.mean(), rel=0.1)


@pytest.mark.parametrize("source", ["genotypes", "phenotypes"])
def test_a_cross_is_of_a_female_and_a_male(source):
    cross = api.simulate_cross(type="f2", lines=60, markers=30, chromosomes=3, traits=1)
    calls, values, places = cross.genotypes.set_index("id"), cross.phenotypes.set_index("id"), cross.map
    sex = pd.Series(np.where(values["trait1"] > values["trait1"].median(), "M", "F"), calls.index, name="sex")
    fitted = api.fit(calls, values, places, model="gblup")
    given = {"phenotypes": values.join(sex)} if source == "phenotypes" else {}
    new = pd.concat([sex, calls], axis=1) if source == "genotypes" else calls
    crosses = api.choose(fitted, new, weight="trait1=1", parents=20, **given).crosses
    assert crosses["chosen"].any() and set(sex[crosses["parent1"]]) == {"F"} and set(sex[crosses["parent2"]]) == {"M"}
    if source == "genotypes":
        males = sex.index[sex == "M"]
        assert "of one sex" in api.choose(fitted, new.loc[males], weight="trait1=1").warnings[-1]
        pairs = pd.DataFrame({"parent1": males[:2], "parent2": [males[2], sex.index[sex == "F"][0]]})
        chosen = api.choose(fitted, new, weight="trait1=1", pairs=pairs, crosses=2).crosses.query("chosen")
        assert set(chosen["parent1"]) == {males[1]}


def test_strains_that_were_measured_in_one_sex_can_be_crossed(lines, model):
    assert (
        api.choose(model, lines[0][:20], weight="yield=1", phenotypes=lines[1].assign(sex="F")).crosses["chosen"].any()
    )


def test_a_panel_chooses_lines_but_no_crosses(lines):
    panel, true = api.fit(*lines[:3], model="nd-bayes-selected", max_markers=12, sweeps=300), lines[3]["yield"][120:]
    new = lines[0][120:][panel.describe()["marker"].unique()]
    result = api.choose(panel, new, weight="yield=1")
    gain, table = result.gains.set_index("trait").loc["yield"], result.lines.set_index("id")
    assert abs(true[table["chosen"]].mean() - true.mean() - gain["gain"]) < 2.5 * gain["gain_sd"] < gain["gain"]
    sd = panel.predict(new).query("trait == 'yield'").set_index("id")["genetic_sd"]
    np.testing.assert_allclose(table["index_sd"], sd[table.index], rtol=0.1)
    with pytest.raises(api.InputError, match="Choosing crosses needs a model on all markers"):
        api.choose(panel, new, weight="yield=1", crosses=5)
