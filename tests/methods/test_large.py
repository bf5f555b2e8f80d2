"""The ways round a lines x lines eigendecomposition, against that and against plain algebra."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

from qtlcli import api
from qtlcli.analyses.inputs import trainers_for
from qtlcli.breeding.effects import effect_draws
from qtlcli.errors import TraitError
from qtlcli.kernels.lapack import symmetric_eigen
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.relationships import NewLines, Relationships
from qtlcli.mixed.fixed import covariate_basis, residuals
from qtlcli.mixed.kinship_model import reml
from qtlcli.mixed.reflection import Reflection
from qtlcli.prediction.fitting import Fitting, fit_batch
from qtlcli.prediction.footprint import task_bytes
from qtlcli.prediction.genomic.gblup import fit_gblup
from qtlcli.prediction.genomic.posterior import RotatedMarkers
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


def test_interactions_are_learned_up_to_radial_lines(caplog):
    dosages, _, random = families(600, 12)
    genotypes, (first, second) = (
        pd.DataFrame(dosages).add_prefix("m").rename("L{}".format),
        random.integers(2, size=(2, 600)),
    )
    genotypes = genotypes.assign(a=2.0 * first, b=2.0 * second)
    values = pd.DataFrame({"y": (first ^ second) + random.normal(0, 0.3, 600)}, genotypes.index).rename_axis("id")
    for most, is_learned in ((500, True), (499, False)):
        rows = api.fit(genotypes, values[:500], radial_lines=most, sweeps=200).predict(genotypes[500:])
        accuracy = np.corrcoef(rows["predicted"], values["y"][500:])[0, 1]
        assert accuracy > 0.6 if is_learned else accuracy < 0.3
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
    ("model", "lines", "markers"), [("gblup", 2500, 1500), ("nd-bayes", 2500, 200), ("gblup", 20_000, 400)]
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
