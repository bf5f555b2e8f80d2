"""A row of `predict`: ranks that agree with it, classes, and the uncertainty of a genetic value."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss, roc_auc_score

from qtlcli import api
from qtlcli.prediction.genomic.predictive import Predictive
from qtlcli.prediction.genomic.transformation import Transformation
from qtlcli.prediction.ranks import Distribution

pytestmark = pytest.mark.filterwarnings("ignore::qtlcli.api.AnalysisWarning")


@given(st.integers(0, 10_000), st.integers(2, 7), st.sampled_from([0, 3]), st.sampled_from([None, 1, 2]))
def test_no_row_contradicts_itself(seed, k, decimals, max_width):
    random = np.random.default_rng(seed)
    values = random.lognormal(0, 0.8, 43).round(decimals)
    distribution, predictive = Distribution.of(values, k), Predictive(Transformation.standardising(values), np.zeros(0))
    prediction = predictive.prediction(random.normal(0, 0.6, 50), random.uniform(0.01, 3, 50), distribution, 0.9)
    rows = pd.DataFrame(prediction.columns(distribution, 1.0, max_width))
    assert (rows["rank"] == (rows["percentile"] * k + 1e-9) // 100 + 1).all()
    assert rows["rank"].between(rows["rank_low"], rows["rank_high"]).all()
    assert rows["predicted"].clip(values.min(), values.max()).between(rows["value_low"], rows["value_high"]).all()
    assert (rows["rank_high"] - rows["rank_low"]).max() < (max_width or k)


def test_a_model_that_knows_nothing_answers_with_every_rank():
    values = np.random.default_rng(0).normal(size=500)
    distribution, predictive = Distribution.of(values, 5), Predictive(Transformation.standardising(values), np.zeros(0))
    row = predictive.prediction(np.zeros(1), np.ones(1), distribution, 0.9).columns(distribution, 1.0, None)
    assert [row[name][0] for name in ("rank_low", "rank", "rank_high")] == [1, 3, 5]


@pytest.fixture(scope="module")
def lines():
    """Genotypes, and ten traits' true values and liabilities, at heritability 0.6."""
    genotypes = api.simulate_cross(lines=400, markers=80, chromosomes=4, missing=0).genotypes.set_index("id")
    random = np.random.default_rng(6)
    true = (genotypes == "B") @ (random.normal(size=(80, 10)) * (random.random((80, 10)) < 0.2))
    true = ((true - true.mean()) / true.std()).add_prefix("t")
    return genotypes, true, true + random.normal(0, 0.82, true.shape)


def beside(predicted, **tables):
    for name, table in tables.items():
        predicted = predicted.merge(table.reset_index().melt("id", var_name="trait", value_name=name))
    return predicted


@pytest.mark.parametrize("model", ["gblup", "nd-bayes", "nd-joint", "nd-bayes-selected"])
def test_genetic_sd_and_reliability_are_calibrated(model, lines):
    genotypes, true, measured = lines
    fitted = api.fit(genotypes, 50 + 7 * measured[:150], model=model, sweeps=400)
    rows = beside(fitted.predict(genotypes[150:]), true=50 + 7 * true)
    errors = rows["true"] - rows["predicted"]
    assert (errors / rows["genetic_sd"]).std() == pytest.approx(1, abs=0.15)
    assert rows["reliability"].mean() == pytest.approx(1 - (errors**2).mean() / 49, abs=0.06)
    assert (3.29 * rows["genetic_sd"] < 0.7 * (rows["upper"] - rows["lower"])).mean() > 0.95


def test_replicates_show_the_genetic_variance_that_markers_miss(lines):
    genotypes, true, random = lines[0], lines[1], np.random.default_rng(7)
    true = true + random.normal(0, 0.8, true.shape)
    plots = pd.concat([true[:150] + random.normal(size=(150, 10)) for _ in range(3)])
    rows = beside(api.fit(genotypes, plots, model="gblup").predict(genotypes[150:]), true=true)
    assert ((rows["true"] - rows["predicted"]) / rows["genetic_sd"]).std() == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("model", ["gblup", "nd-bayes", "nd-bayes-selected"])
def test_class_probabilities_are_calibrated(model, lines, tmp_path):
    genotypes, _, liability = lines
    score = 1 + (liability.iloc[:, :5] > 0.3) + 4 * (liability.iloc[:, :5] > 1.4)
    api.fit(genotypes, score[:200], model=model, sweeps=200).save(tmp_path / "m.npz")
    rows = beside(api.load(tmp_path / "m.npz").predict(genotypes[200:]), observed=score)
    chances, happened = rows[["p1", "p2", "p3"]].to_numpy(), rows["observed"].to_numpy()[:, None] == [1, 2, 6]
    bins = pd.DataFrame({"said": chances.ravel(), "happened": happened.ravel()}).groupby(chances.ravel() // 0.25).mean()
    assert len(bins) == 4 and (bins["said"] - bins["happened"]).abs().max() < 0.07
    np.testing.assert_allclose(rows["predicted"], chances @ [1, 2, 6], atol=1e-6)
    assert set(rows["value_low"]) | set(rows["upper"]) == {1, 2, 6} and not rows[["p4", "p5"]].any(axis=None)


def test_every_model_scores_a_binary_trait(lines):
    genotypes, _, liability = lines
    sick = (liability[["t0"]][:150] > 0.9) * 1
    models = ["svr", "svor", "lr", "svm", "nd-lr", "nd-svm-selected", "gblup", "nd-bayes"]
    result = api.evaluate(genotypes, sick, models=models, folds=3, inner_folds=3, sweeps=200)
    scores = result.scores.set_index("model")
    for model, rows in result.predictions.groupby("model"):
        assert (rows["observed_rank"] == rows["observed"] + 1).all() and rows["rank"].isin([1, 2]).all()
        assert scores["auc"][model] == pytest.approx(roc_auc_score(rows["observed"], rows["predicted"]))
        if rows["p2"].notna().all():
            assert scores["brier"][model] == pytest.approx(brier_score_loss(rows["observed"], rows["p2"]))
    assert (scores["auc"][["nd-lr", "gblup", "nd-bayes"]] > 0.7).all()


@pytest.mark.parametrize("model", ["nd-bayes", "nd-joint"])
def test_a_training_line_does_not_get_its_own_noise_back(model):
    """Among unrelated lines the kernel's non-additive part is all but the identity, and can swallow the noise."""
    random = np.random.default_rng(8)
    genotypes = pd.DataFrame(2 * random.integers(0, 2, (150, 400))).add_prefix("m").rename("L{}".format)
    true = genotypes @ random.normal(size=(400, 6))
    true = ((true - true.mean()) / true.std()).add_prefix("t").rename_axis("id")
    measured = true + random.normal(size=true.shape)
    measured["total"] = measured["t0"] + measured["t1"]
    rows = beside(api.fit(genotypes, measured, model=model).predict(genotypes), true=true)
    assert np.polyfit(rows["predicted"], rows["true"], 1)[0] > 0.85
    assert ((rows["true"] - rows["predicted"]) / rows["genetic_sd"]).std() == pytest.approx(1, abs=0.25)
    assert (3.2 * rows["genetic_sd"] < rows["upper"] - rows["lower"]).all()


def test_two_cases_teach_little(lines):
    sick = pd.DataFrame({"sick": np.arange(150) < 2}, lines[0].index[:150]) * 1
    rows = api.fit(lines[0], sick, sweeps=400).predict(lines[0][150:])
    assert rows["reliability"].median() < 0.5 and rows["genetic_sd"].max() < 0.5
