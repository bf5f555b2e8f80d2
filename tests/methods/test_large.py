"""The ways round a lines x lines eigendecomposition, against that and against plain algebra."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist

from qtlcli import api
from qtlcli.analyses.inputs import trainers_for
from qtlcli.breeding.effects import effect_draws
from qtlcli.errors import TraitError
from qtlcli.kernels.lapack import cholesky, symmetric_eigen
from qtlcli.markers.components import Components
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.relationships import NewLines, Relationships
from qtlcli.mixed.fixed import covariate_basis, residuals
from qtlcli.mixed.kinship_model import reml
from qtlcli.mixed.reflection import Reflection
from qtlcli.prediction.fitting import Fitting, fit_batch
from qtlcli.prediction.footprint import task_bytes
from qtlcli.prediction.genomic.gblup import fit_gblup
from qtlcli.prediction.genomic.posterior import RotatedMarkers
from qtlcli.threads import on_pool
from tests.support import WAYS, cohort_of, decompose_by, settings, trainer_of

pytestmark = pytest.mark.filterwarnings("ignore::qtlcli.api.AnalysisWarning")


def families(lines, markers, seed=0):
    """Dosages of inbred lines in ten families, and their genetic values."""
    random = np.random.default_rng(seed)
    parents, family = 2.0 * (random.random((11, markers)) < 0.5), np.arange(lines) % 10
    side = np.cumsum(random.random((lines, markers)) < 20 / markers, axis=1) + random.integers(2, size=(lines, 1))
    dosages = np.where(side % 2, parents[family], parents[10])
    genetic = dosages @ (random.normal(size=markers) * (random.random(markers) < 0.2))
    return dosages, (genetic - genetic.mean()) / genetic.std(), random


@pytest.mark.parametrize("rank", [1, 7, 39, 40])
def test_a_reflection_completes_an_orthonormal_basis(rank):
    vectors = np.linalg.qr(np.random.default_rng(rank).normal(size=(40, rank)))[0].T.astype(np.float32)
    reflection, identity = Reflection(vectors), np.eye(40, dtype=np.float32)
    whole = reflection.to_directions(identity).T
    np.testing.assert_allclose(whole @ whole.T, identity, atol=1e-4)
    np.testing.assert_array_equal(whole[-rank:], vectors)
    np.testing.assert_allclose(reflection.to_lines(identity), whole, atol=1e-4)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("markers", "noise", "weighted"), [(150, 1.0, False), (150, 0.3, True), (12, 1.0, True), (150, 0.1, False)]
)
def test_gblup_is_the_blup_at_the_reml_variances(way, markers, noise, weighted, monkeypatch):
    decompose_by(way, monkeypatch)
    dosages, genetic, random = families(440, markers)
    weights = random.uniform(0.3, 1.7, 400) if weighted else np.ones(400)
    weights, y = weights / weights.mean(), genetic[:400] + random.normal(0, noise, 400) / np.sqrt(weights)
    cohort = cohort_of(dosages)
    trainer = trainer_of(cohort, np.arange(400))
    kinship = trainer.relationships.weighted(weights if weighted else None).additive
    fit = fit_gblup(y, kinship, fixed=np.zeros((400, 0)))
    new = NewLines(Dosages(trainer.dosages.imputer, cohort.population.genotypes.calls[:, 400:].copy()), trainer.dosages)

    x, z = dosages - weights @ dosages[:400] / 400, (y - weights @ y / 400) / y.std()
    k = x @ x.T / (x[:400] ** 2).sum(axis=1).mean()

    def deviance(log_ratio):
        v = np.exp(log_ratio) * k[:400, :400] + np.diag(1 / weights)
        return 399 * np.log(z @ np.linalg.solve(v, z)) + np.linalg.slogdet(v)[1]

    best = np.exp(-minimize_scalar(deviance, bounds=(-5, 5)).x)
    assert fit.term.ratio == pytest.approx(best, rel=0.1 if way == "leading" else 0.003)
    gain = np.linalg.solve(k[:400, :400] + np.diag(fit.term.ratio / weights), k[:400, 400:])
    mean, variance = fit.genetic_moments(new, additive=False)
    np.testing.assert_allclose(mean, z @ gain, atol=2e-3)
    np.testing.assert_allclose(variance, fit.term.variance * np.diag(k[400:, 400:] - k[400:, :400] @ gain), rtol=0.02)


@pytest.mark.parametrize("way", ["whole", "markers"])
@pytest.mark.parametrize("markers", [12, 100])
def test_errors_of_lines_left_out_match_refitting(way, markers, monkeypatch):
    decompose_by(way, monkeypatch)
    dosages, genetic, random = families(210, markers)
    folds, weights = np.arange(210) % 10 % 5, random.uniform(0.5, 1.5, 210)
    weights /= weights.mean()
    y = genetic + 3 * (folds == 1) + random.normal(size=210)
    kinship = trainer_of(cohort_of(dosages)).relationships.weighted(weights).additive
    model = reml(y - y.mean(), kinship.basis, np.zeros((210, 0)))
    x, y = dosages - weights @ dosages / 210, y - weights @ y / 210
    v = model.genetic * x @ x.T / (x**2).sum(axis=1).mean() + np.diag(model.residual / weights)
    precision = np.linalg.inv(v)
    np.testing.assert_allclose(model.leave_one_out(), precision @ y / np.sqrt(precision.diagonal()), atol=5e-3)
    v, excess = v + 1e5, 0.0  # a flat prior on the mean
    for out in (folds == fold for fold in range(5)):
        gain = np.linalg.solve(v[np.ix_(~out, ~out)], v[np.ix_(~out, out)])
        excess += ((y[out] - y[~out] @ gain) ** 2).sum() - np.trace(v[np.ix_(out, out)] - v[np.ix_(out, ~out)] @ gain)
    assert model.excess_variance(folds) == pytest.approx(max(excess, 0) / 210, rel=0.01, abs=1e-3)


@pytest.mark.parametrize("scaled", [False, True])
def test_markers_are_rotated_alike_without_multiplying(scaled, monkeypatch):
    decompose_by("markers", monkeypatch)
    dosages, _, random = families(200, 40)
    own, weights = trainer_of(cohort_of(dosages)).dosages, random.uniform(0.5, 1.5, 200)
    kinship = Relationships(own.standardised() if scaled else own, weights=weights / weights.mean()).radial
    z = RotatedMarkers.of(own, kinship, order := random.permutation(len(own.imputer)))
    expected = kinship.basis.rotate(own.centred(order))
    np.testing.assert_allclose(z.by_marker[:, None] * z.codes[:, :200] * z.by_direction, expected, atol=0.06)


@pytest.mark.parametrize(("distinct", "is_exact"), [(400, False), (150, True)])
def test_many_copies_of_lines_get_the_whole_decomposition(distinct, is_exact, monkeypatch):
    """A few leading directions would leave some with much variance among many with none."""
    monkeypatch.setattr("qtlcli.markers.kinship._FEW", 100)
    dosages = families(400, 300)[0][np.arange(400) % distinct]
    assert (trainer_of(cohort_of(dosages)).relationships.radial.basis.matrix is None) == is_exact


def test_classes_and_cells_are_never_drawn_in_an_approximate_basis(monkeypatch):
    monkeypatch.setattr("qtlcli.markers.kinship._FEW", 100)
    trainer = trainer_of(cohort_of(families(200, 300)[0]))
    assert trainer.rotated.kinship.basis.matrix is not None
    for kinship in (trainer.exact.additive, trainer.rotated_exactly.kinship, trainer.rotated_standardised().kinship):
        assert len(kinship.basis.vectors) == 200


def test_joint_intervals_hold_where_there_is_next_to_no_noise():
    dosages, genetic, random = families(900, 30)
    genotypes = pd.DataFrame(dosages).add_prefix("m").rename("L{}".format)
    values = pd.DataFrame(np.column_stack([genetic, dosages[:, :9].sum(axis=1)]), genotypes.index).add_prefix("t")
    values = (values / values.std() + random.normal(0, 0.05, values.shape)).rename_axis("id")
    rows = api.fit(genotypes, values[:600], model="nd-joint").predict(genotypes[600:])
    assert values[600:].melt()["value"].between(rows["lower"], rows["upper"]).mean() > 0.86


@pytest.mark.parametrize("weighted", [False, True])
def test_a_packed_covariance_solves_as_the_whole_one_does(weighted):
    dosages, y, random = families(701, 60)
    scores = (dosages - dosages.mean(axis=0)) / np.sqrt(dosages.var(axis=0).sum())
    steps, out = np.abs(scores).max(axis=0) / 127, random.random(701) < 0.2
    components = Components(None, np.rint(scores / steps).astype(np.int8), steps.astype(np.float32))
    roots, scores = random.uniform(1 - weighted / 2, 1, 701).astype(np.float32), components.scores()
    d = cdist(scores, scores, "sqeuclidean") / 2
    whole = ((np.exp(-d) + np.exp(-3 * d)) / 2 + scores @ scores.T / 4) * roots * roots[:, None]
    packed, ratios = components.covariance(roots), np.array([0.1, 3])
    for ratio, duals in zip(ratios, packed.solve(y, ratios, out)):
        expected = whole[:, ~out] @ np.linalg.solve(whole[~out][:, ~out] + ratio * np.eye((~out).sum()), y[~out])
        np.testing.assert_allclose(packed.times(duals[None])[0], expected, atol=0.04)


def interacting():
    """Twelve markers with small additive effects, and two that act only together. A fifth of the lines are new."""
    dosages, genetic, random = families(750, 12)
    genotypes, pair = pd.DataFrame(dosages).add_prefix("m").rename("L{}".format), random.integers(2, size=(2, 750))
    y = (pair[0] ^ pair[1]) + 0.2 * genetic + random.normal(0, 0.3, 750)
    return genotypes.assign(a=2.0 * pair[0], b=2.0 * pair[1]), pd.DataFrame({"y": y}, genotypes.index.rename("id"))


@pytest.mark.parametrize("kind", ["plain", "plots", "classes", "joint"])
def test_interactions_are_learned_by_markers_as_by_lines(kind, monkeypatch, tmp_path):
    (genotypes, values), random, accuracy = interacting(), np.random.default_rng(1), []
    given = values[:600]
    if kind == "plots":
        given = pd.concat([given, *[given[::2]] * 3]).pipe(lambda own: own + random.normal(0, 0.3, own.shape))
    elif kind == "classes":
        given = (given > 0.5).astype(float)
    elif kind == "joint":
        given = given.assign(z=random.normal(size=600)).mask(random.random((600, 2)) < 0.3)
    for way in ("whole", "markers"):
        decompose_by(way, monkeypatch)
        fitted = api.fit(genotypes, given, model="nd-joint" if kind == "joint" else "nd-bayes", sweeps=300)
        fitted.save(tmp_path / "m.npz")
        rows = api.load(tmp_path / "m.npz").predict(genotypes[600:], trait="y")
        pd.testing.assert_frame_equal(rows, fitted.predict(genotypes[600:], trait="y"))
        accuracy.append(np.corrcoef(rows["predicted"], values["y"][600:])[0, 1])
    assert accuracy[1] > max(accuracy[0] - 0.03, 0.6)
    if kind == "joint":  # and for the cells that training lines lack
        cells = fitted.predict(genotypes[:600][given["y"].isna()], trait="y").set_index("id")["predicted"]
        assert cells.corr(values["y"]) > 0.7
    if kind in ("plain", "joint"):
        assert 0.84 < values["y"][600:].between(*rows[["lower", "upper"]].to_numpy().T).mean() < 0.97


def test_above_radial_lines_the_model_is_additive_and_says_so(caplog, monkeypatch):
    monkeypatch.setattr("qtlcli.markers.kinship._VERY_MANY", 100)
    genotypes, values = interacting()
    for most, is_learned in ((600, True), (599, False)):
        fitted = api.fit(genotypes, values[:600], radial_lines=most, sweeps=200).fitted
        assert bool(fitted.batches[0].models[0].fit.interactions) == is_learned
        assert ("the model is additive" in caplog.text) != is_learned


def test_covariates_cost_the_same_freedom_in_every_way(monkeypatch):
    dosages, genetic, random = families(400, 150)
    fixed, ratios = covariate_basis(np.column_stack([dosages[:, ::30], random.normal(size=(400, 30))])), []
    y = residuals(genetic + random.normal(size=400), fixed)
    for way in WAYS:
        decompose_by(way, monkeypatch)
        model = reml(y - y.mean(), trainer_of(cohort_of(dosages)).relationships.additive.basis, fixed)
        ratios.append([model.genetic, model.residual])
    np.testing.assert_allclose(ratios[1:], [ratios[0]] * 2, rtol=0.08)


@pytest.fixture(scope="module")
def tables():
    dosages, genetic, random = families(500, 120, seed=1)
    ids = [f"L{line}" for line in range(500)]
    values = pd.DataFrame({name: genetic + random.normal(size=500) for name in ("a", "b")}, ids)[:400]
    values["b"] = (values["b"] > 0.3).astype(float).mask(random.random(400) < 0.1)
    return pd.DataFrame(dosages, ids).add_prefix("m").rename_axis("id"), values.rename_axis("id"), genetic


@pytest.mark.parametrize("model", ["gblup", "nd-bayes", "nd-joint", "nd-bayes-selected"])
def test_every_way_predicts_alike_also_from_its_file(model, tables, monkeypatch, tmp_path):
    genotypes, values, genetic = tables
    results = {}
    for way, keeps in [(way, False) for way in WAYS] + [("markers", True)]:
        decompose_by(way, monkeypatch)
        monkeypatch.setattr(Fitting, "keeps", lambda *_, keeps=keeps: keeps)
        fitted = api.fit(genotypes, values, model=model, sweeps=400)
        fitted.save(tmp_path / "m.npz")
        results[way] = own = api.load(tmp_path / "m.npz").predict(genotypes[400:])
        pd.testing.assert_frame_equal(own, fitted.predict(genotypes[400:]))
        for trait in "ab":
            ours, exact = (table[table["trait"] == trait] for table in (own, results["whole"]))
            accuracy = [np.corrcoef(table["predicted"], genetic[400:])[0, 1] for table in (ours, exact)]
            assert accuracy[0] > max(accuracy[1] - 0.04, 0.6)
            assert ours["genetic_sd"].mean() == pytest.approx(exact["genetic_sd"].mean(), rel=0.2)


def test_every_way_draws_the_same_effects(tables, monkeypatch):
    drawn = []
    for way in WAYS:
        decompose_by(way, monkeypatch)
        fitted = api.fit(*tables[:2], model="gblup", trait="a").fitted
        _, mean, errors = next(effect_draws(fitted, fitted.batches[0].map.markers, (1,)))
        drawn.append((mean, (errors @ tables[0][fitted.batches[0].map.markers].diff()[401:].T.to_numpy()).std(axis=0)))
    for mean, spread in drawn[1:]:
        np.testing.assert_allclose(mean, drawn[0][0], atol=0.03 * np.abs(mean).max())
        np.testing.assert_allclose(spread, drawn[0][1], rtol=0.12)


def test_traits_with_their_own_missing_values_share_one_table_of_calls(tmp_path):
    dosages, genetic, random = families(300, 200)
    genotypes = pd.DataFrame(dosages, [f"L{line}" for line in range(300)]).add_prefix("m").rename_axis("id")
    values = pd.DataFrame(genetic[:, None] + random.normal(size=(300, 8)), genotypes.index).add_prefix("t")
    values = values.mask(random.random(values.shape) < 0.02)
    api.fit(genotypes, values, model="gblup").save(tmp_path / "m.npz")
    assert [
        own.shape[1] for name, own in np.load(tmp_path / "m.npz").items() if own.size > 10_000 and own.ndim > 1
    ] == [300]
    alone = api.fit(genotypes, values, model="gblup", trait="t5").predict(genotypes)
    pd.testing.assert_frame_equal(api.load(tmp_path / "m.npz").predict(genotypes, trait="t5"), alone)


def test_kept_inner_products_change_no_prediction(tables, monkeypatch, tmp_path):
    plain = api.fit(*tables[:2], trait="a", sweeps=200)
    monkeypatch.setattr(Fitting, "keeps", lambda *_: True)
    api.fit(*tables[:2], trait="a", sweeps=200).save(tmp_path / "m.npz")
    kept = api.load(tmp_path / "m.npz")
    assert kept.fitted.batches[0].kept.gram.shape == (400, 400)
    pd.testing.assert_frame_equal(kept.predict(tables[0]), plain.predict(tables[0]), atol=1e-4)


@pytest.mark.parametrize(
    ("model", "lines", "markers"),
    [("gblup", 2500, 1500), ("nd-bayes", 2500, 200), ("gblup", 20_000, 400), ("nd-bayes", 11_000, 200)],
)
def test_the_memory_estimate_is_near_the_truth(model, lines, markers):
    dosages, genetic, random = families(lines, markers)
    trainers = trainers_for(cohort_of(dosages, y=genetic + random.normal(size=lines)), settings(sweeps=200))
    tracemalloc.start()
    fit_batch(Fitting(trainers, model, 1), ["y"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.9 * peak < task_bytes(trainers, [model], 1) < 2 * peak


def test_a_matrix_too_large_for_lapack_is_refused():
    with pytest.raises(TraitError, match="32,752 lines"):
        symmetric_eigen(np.broadcast_to(np.float32(0), (40_000, 40_000)))


@pytest.mark.parametrize("size", [1, 2, 97, 98, 769, 1000])
def test_an_eigendecomposition_is_numpys_on_any_number_of_threads(size):
    rows = np.random.default_rng(size).normal(size=(size, size // 2 + 1)).astype(np.float32)
    matrix = rows @ rows.T / size
    (values, one), (_, three) = (on_pool(threads, lambda: symmetric_eigen(matrix.copy())) for threads in (1, 3))
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix.astype(float)), atol=1e-4)
    np.testing.assert_allclose(one @ matrix @ one.T, np.diag(values), atol=1e-4)
    np.testing.assert_allclose(one @ one.T, np.eye(size), atol=1e-4)
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("size", [1, 768, 769, 2000])
def test_a_cholesky_factor_is_numpys_on_any_number_of_threads(size):
    rows = np.random.default_rng(size).normal(size=(size, 50)).astype(np.float32)
    matrix = rows @ rows.T + 10 * np.eye(size, dtype=np.float32)
    one, three = (np.triu(on_pool(threads, lambda: cholesky(matrix.copy()))) for threads in (1, 3))
    np.testing.assert_allclose(one, np.linalg.cholesky(matrix.astype(float)).T, atol=1e-3)
    np.testing.assert_array_equal(one, three)
    matrix[-1, -1] = 0
    with pytest.raises(TraitError, match="not positive definite"):
        cholesky(matrix)
