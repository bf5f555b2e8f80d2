"""`nd-joint` and `nd-bayes-selected`: their algebra against brute force, and what they gain."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from qtlcli import api
from qtlcli.kernels.factors import regress_on_factors
from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.mixed.several_traits import cell_duals
from qtlcli.prediction.genomic.panel import Panel, Targets, between_chromosomes
from tests.support import csvs

pytestmark = pytest.mark.filterwarnings("ignore::qtlcli.api.AnalysisWarning")


def test_factor_regressions_are_the_normal_equations():
    random = np.random.default_rng(0)
    design, y, normal = random.normal(size=(6, 3)), random.normal(size=(4, 6)), np.eye(4, 3)
    weight, prior = random.uniform(size=(4, 6)) * (np.arange(6) > 0), random.uniform(0.2, 2, (4, 3))
    y[:3], weight[:3], prior[:3] = y[3], weight[3], prior[3]
    mean, draw, spread = np.empty((3, 4)).T, np.empty((3, 4)).T, np.zeros((6, 4)).T
    regress_on_factors(design, *(own.T.copy() for own in (y, weight, prior, normal)), mean.T, draw.T, spread.T)
    covariance = np.linalg.inv(design.T * weight[3] @ design + np.diag(1 / prior[3]))
    np.testing.assert_allclose(mean[3], covariance @ design.T @ (weight[3] * y[3]))
    np.testing.assert_allclose((draw - mean).T @ (draw - mean), covariance)
    np.testing.assert_allclose(spread[3], np.diag(design @ covariance @ design.T))


def test_blup_of_missing_cells_is_that_of_the_dense_matrix():
    random = np.random.default_rng(1)
    kinship, genetic, residual = (np.cov(random.normal(size=(size, 40))) for size in (30, 3, 3))
    values, extra = random.normal(size=(30, 3)), random.uniform(size=(30, 3))
    values[random.random(values.shape) < 0.4] = np.nan
    seen = ~np.isnan(values.ravel())
    dense = np.kron(kinship, genetic) + np.kron(np.eye(30), residual) + np.diag(extra.ravel())
    ours = cell_duals(values, Eigenbasis.of(kinship.astype(np.float32), 1), genetic, residual, extra).ravel()
    np.testing.assert_allclose(ours[seen], np.linalg.solve(dense[seen][:, seen], values.ravel()[seen]), atol=1e-3)
    assert not ours[~seen].any()


def test_a_panel_is_forward_selection_over_all_traits():
    random = np.random.default_rng(2)
    x = random.normal(size=(25, 60)) + random.normal(size=60)
    x -= x.mean(axis=1, keepdims=True)
    y, chosen = x.T @ random.normal(size=(25, 2)), []
    for _ in range(6):
        errors = {j: np.linalg.lstsq(x[[*chosen, j]].T, y)[1].sum() for j in range(25) if j not in chosen}
        chosen.append(min(errors, key=errors.get))
    assert Panel(Targets(x.astype(np.float32), np.zeros(25, int), y[None], y, 1.0), 6, 1).markers.tolist() == chosen


def test_only_structure_links_chromosomes():
    random = np.random.default_rng(3)
    x, chromosome = random.normal(size=(200, 100)), np.arange(200) // 20
    related = x + np.outer(random.normal(size=200), np.arange(100) % 2)
    free, structured = (between_chromosomes(own - own.mean(axis=1)[:, None], chromosome) for own in (x, related))
    assert free < 0.05 and structured > 0.7


@pytest.fixture(scope="module")
def trial():
    """150 lines in six environments, of which each line saw two. The markers miss part of what they share."""
    cross, random = api.simulate_cross(lines=150, markers=90, chromosomes=3, missing=0), np.random.default_rng(4)
    genotypes = cross.genotypes.set_index("id")
    x = (genotypes == "B").to_numpy(float)
    genetic = x @ random.normal(size=(90, 7))
    genetic = (genetic - genetic.mean(axis=0)) / genetic.std(axis=0)
    values = genetic[:, :1] + 0.4 * genetic[:, 1:] + random.normal(0, 0.7, (150, 1)) + random.normal(0, 0.6, (150, 6))
    plots = pd.DataFrame(values * np.arange(1, 7) + 10 * np.arange(6), genotypes.index, list("abcdef"))
    plots = plots.rename_axis(columns="environment").stack().rename("yield").reset_index()
    kept = (random.random((150, 6)).argsort(axis=1) < 2).ravel()
    return genotypes, plots[kept], plots[~kept].assign(trait="yield@" + plots["environment"])


@pytest.fixture(scope="module")
def joint(trial):
    return api.fit(*trial[:2], model="nd-joint", by_environment=True, sweeps=400)


def accuracy(model, genotypes, cells):
    rows = cells.merge(model.predict(genotypes))
    r = np.mean([own["yield"].corr(own["predicted"]) for _, own in rows.groupby("trait")])
    return r, rows["yield"].between(rows["lower"], rows["upper"]).mean()


def test_untested_cells_gain_from_the_lines_other_records(trial, joint, tmp_path):
    genotypes, plots, untested = trial
    joint.save(tmp_path / "m.npz")
    r, coverage = accuracy(api.load(tmp_path / "m.npz"), genotypes, untested)
    alone = accuracy(api.fit(genotypes, plots, model="gblup", by_environment=True), genotypes, untested)[0]
    unnamed = accuracy(joint, genotypes.rename("x{}".format), untested.assign(id="x" + untested["id"]))[0]
    assert r > max(unnamed, alone + 0.1) and 0.86 < coverage < 0.94
    assert joint.genetic_correlations.to_numpy()[np.triu_indices(6, 1)].mean() == pytest.approx(1 / 1.16, abs=0.15)


def test_a_reused_id_gets_no_other_lines_records(trial, joint):
    genotypes = trial[0]
    moved = joint.predict(genotypes.set_axis(np.roll(genotypes.index, 1)), trait="yield@a").set_index("id")
    unnamed = joint.predict(genotypes.rename("x{}".format), trait="yield@a")
    assert set(moved["flag"]) == {"not the training line of this id"}
    np.testing.assert_allclose(moved["predicted"][np.roll(genotypes.index, 1)], unnamed["predicted"])
    assert joint.predict(genotypes[:1], trait="yield")["trait"].tolist() == [f"yield@{name}" for name in "abcdef"]


def test_a_cheap_trait_predicts_a_costly_binary_one(trial):
    genotypes, random = trial[0], np.random.default_rng(5)
    liability = random.normal(size=150)
    values = pd.DataFrame({"cheap": liability + random.normal(0, 0.5, 150), "sick": liability > 0.5}, genotypes.index)
    model = api.fit(genotypes, values.astype(float).assign(sick=values["sick"][:90] * 1), model="nd-joint", sweeps=300)
    chance, sick = model.predict(genotypes[90:], trait="sick")["p2"], values["sick"][90:].to_numpy()
    assert ((chance - sick) ** 2).mean() < 0.6 * sick.var()


def test_folds_of_cells_are_written_as_they_are_read(qtlcli, trial, tmp_path):
    trial[0].to_csv(tmp_path / "g.csv")
    trial[1].to_csv(tmp_path / "p.csv", index=False)
    flags = ["--genotypes", tmp_path / "g.csv", "--phenotypes", tmp_path / "p.csv", "--by-environment", "--no-report"]
    flags += ["--trait=yield@a", "--trait=yield@b", "--model=nd-joint", "--model=gblup", "--set=sweeps=200"]
    qtlcli("evaluate", *flags, "--hold-out=cells", "--set=cv.folds=3", "-o", tmp_path / "first")
    flags += ["--folds-file", tmp_path / "first/folds.csv", "-o", tmp_path / "again"]
    assert "needs the columns id,repeat1" in qtlcli("evaluate", *flags, code=2).stderr
    qtlcli("evaluate", *flags, "--hold-out=cells", "-j1")
    assert csvs(tmp_path / "first") == csvs(tmp_path / "again")
    assert len(pd.read_csv(tmp_path / "again/predictions.csv")) == 2 * trial[1]["environment"].isin(["a", "b"]).sum()


def test_options_for_several_traits_say_what_they_need(cross):
    with pytest.raises(api.InputError, match="needs several environments"):
        api.fit(config=cross / "config.yaml", by_environment=True)
    with pytest.raises(api.InputError, match="needs several traits"):
        api.evaluate(config=cross / "config.yaml", trait="trait1", hold_out="cells")


def best_r(x, y):
    return LinearRegression().fit(x[y.notna()], y.dropna()).score(x[y.notna()], y.dropna()) ** 0.5


def test_one_panel_serves_all_traits_and_names_its_alleles(cross, tmp_path):
    calls = pd.read_csv(cross / "genotypes.csv", index_col="id")
    values = pd.read_csv(cross / "phenotypes.csv", index_col="id")
    values.iloc[:10, 0] = np.nan
    api.fit(config=cross / "config.yaml", phenotypes=values, model="nd-bayes-selected", max_markers=5).save(
        tmp_path / "m.npz"
    )
    model = api.load(tmp_path / "m.npz")
    panel = model.describe()
    assert panel["marker"].nunique() == 5 and len(panel) == 10
    predicted = model.predict(calls[panel["marker"].unique()])
    pd.testing.assert_frame_equal(predicted, model.predict(calls))
    for trait, own in panel.groupby("trait"):
        top = own.loc[own["effect"].idxmax()]
        means = values[trait].groupby(calls[top["marker"]]).mean()
        assert top["effect"] == pytest.approx((means[top["increasing_allele"]] - means[top["other_allele"]]) / 2, 0.35)
        marker, allele = top["stand_ins"].split(",")[0].split(" (")
        assert ((calls[marker] == allele) == (calls[top["marker"]] == top["increasing_allele"])).mean() > 0.85
        rows = predicted.query("trait == @trait").set_index("id")
        assert rows["predicted"].corr(values[trait]) > 0.95 * best_r(calls[own["marker"]] == "A", values[trait])


def test_accuracy_against_the_panels_size(cross, tmp_path):
    result = api.evaluate(config=cross / "config.yaml", model="nd-bayes-selected", max_markers=6, folds=4, sweeps=200)
    curve = result.panel_size.pivot(index="markers", columns="trait", values="value_correlation")
    assert curve.index.tolist() == [1, 2, 3, 4, 5, 6] and curve.mean(axis=1)[4] > curve.mean(axis=1)[1] + 0.2
    np.testing.assert_allclose(curve.loc[6], result.scores["value_correlation"])
    result.write(tmp_path)
    assert (tmp_path / "figures/panel_size.svg").exists()


@pytest.mark.parametrize(("model", "said"), [("gblup", "is ignored by gblup"), ("nd-lr-selected", "is per trait")])
def test_other_models_say_what_they_make_of_the_limit(cross, model, said):
    assert said in api.fit(config=cross / "config.yaml", model=model, max_markers=3).warnings[0]
