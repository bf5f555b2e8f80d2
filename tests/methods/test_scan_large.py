"""The scan with more lines than markers, and what it says of its own memory."""

import tracemalloc

import numpy as np
import pytest

from qtlcli.analyses import select
from qtlcli.analyses.select import plan_search
from qtlcli.data.line_values import LineValues
from qtlcli.errors import InputError
from qtlcli.markers.genome import Genome
from qtlcli.markers.imputation import learn_imputer
from qtlcli.markers.layout import lay_out, layout_bytes
from qtlcli.markers.structure import Structure
from qtlcli.mixed.logistic import LogisticFit
from qtlcli.qtl import background, sml
from qtlcli.qtl.methods import Batch, TraitSearch, search_batch
from tests.support import cohort_of, settings


def population(lines, markers, kind="panel"):
    """On five chromosomes: three subpopulations, or an F2. The trait has three loci, and lacks a few values."""
    random = np.random.default_rng(8)
    if kind == "f2":
        switches = random.random((2, lines, 5, markers // 5)) < np.append(0.5, np.full(markers // 5 - 1, 0.02))
        dosages = (switches.cumsum(axis=3) % 2).sum(axis=0).reshape(lines, -1).astype(float)
    else:
        dosages = random.binomial(2, random.uniform(0.15, 0.85, (3, markers))[np.arange(lines) % 3]).astype(float)
    y = dosages[:, [4, markers // 2, -9]].sum(axis=1) * 15 / np.sqrt(lines) + random.normal(size=lines)
    y += (dosages @ random.normal(size=markers)) * 0.3 / np.sqrt(markers)
    y[::50] = np.nan
    cohort = cohort_of(dosages, np.tile(2.0 * np.arange(markers // 5), 5), random.normal(size=(lines, 1)), y=y)
    cohort.population.genotypes.map.chromosome[:] = np.repeat(list("12345"), markers // 5)
    return cohort


@pytest.mark.parametrize(
    ("kind", "kinship", "markers"),
    [("panel", "all", 100), ("panel", "loco", 100), ("f2", "all", 100), ("panel", "all", 435)],
)
def test_few_markers_give_the_scan_of_the_whole_decomposition(kind, kinship, markers, monkeypatch):
    weights = np.random.default_rng(1).uniform(0.3, 3, 588)
    monkeypatch.setattr(LineValues, "weights", lambda self, trait: weights / weights.mean())
    search = plan_search(population(600, markers, kind), [], settings(loci__kinship=kinship, loci__permutations=100))
    ours = TraitSearch(Batch(search, ["y"]), "y")
    monkeypatch.setattr(background, "has_low_rank", lambda lines, markers: False)
    whole = TraitSearch(Batch(search, ["y"]), "y")
    assert ours.background.low_rank and ours.loci == whole.loci and ours.loci
    # Without its own chromosome, the kinship is scaled otherwise, and so meets the grid of variances elsewhere.
    close = 0.002 if kinship == "all" else 0.02
    np.testing.assert_allclose(ours.association.lod, whole.association.lod, atol=close, rtol=close / 10)
    np.testing.assert_allclose(ours.significance.first.maxima, whole.significance.first.maxima, atol=close)


@pytest.mark.parametrize("levels", [2, 4])
def test_the_logistic_test_is_the_same_from_markers_as_from_their_products(levels):
    random = np.random.default_rng(2)
    x, weights = random.normal(size=(30, 200)) / np.sqrt(30), random.uniform(0.5, 1.5, 200)
    y = (random.normal(size=30) @ x + random.normal(size=200)).argsort().argsort() * levels // 200 / (levels - 1)
    few, whole = (LogisticFit.of(y, np.full((1, 200), 200**-0.5), kinship, weights) for kinship in (x, x.T @ x))
    assert [few.score(row) for row in x] == pytest.approx([whole.score(row) for row in x], rel=1e-6)


def test_sml_sheds_the_same_markers_by_either_form_of_ridge_regression(monkeypatch):
    random = np.random.default_rng(3)
    x, copies = random.normal(size=(60, 200)).astype(np.float32), np.bincount(random.integers(200, size=200), None, 200)
    y = x[:3].sum(axis=0) + random.normal(size=200)
    monkeypatch.setattr(sml, "_ONE_BY_ONE", 20)
    by_markers = sml._contributions(x, None, y, copies, 100.0)
    monkeypatch.setattr(sml, "_IN_BAG", 0.0)
    np.testing.assert_allclose(by_markers, sml._contributions(x, None, y, copies, 100.0))


def test_too_many_lines_and_markers_for_kinship_are_refused_at_the_start(monkeypatch):
    monkeypatch.setattr(select, "LARGEST_EIGENPROBLEM", 90)
    with pytest.raises(InputError, match=r"over 90 lines or markers, but not both.* 98 and 100\. Thin the markers"):
        plan_search(population(100, 100), [], settings())
    plan_search(population(100, 100), [], settings(loci__kinship="none"))
    plan_search(population(100, 90), [], settings())


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("shape", "kinship", "method"),
    [
        ((3000, 200), "none", "mr"),
        ((3000, 200), "all", "bayes"),
        ((2000, 300, "f2"), "none", "cim"),
        ((2000, 300, "f2"), "loco", "nd"),
        ((800, 3000), "all", "sml"),
        ((800, 3000), "loco", "scan"),
    ],
)
def test_the_memory_estimate_is_true_in_both_directions(shape, kinship, method):
    options = settings(loci__kinship=kinship, loci__bootstraps=10, sweeps=200)
    search_batch(plan_search(population(100, 100, *shape[2:]), [method], options), ["y"])  # loads the kernels
    search = plan_search(population(*shape), [method], options)
    assert 0.8 < search.task_bytes() / peak_bytes(lambda: search_batch(search, ["y"])) < 1.5


@pytest.mark.parametrize("kind", ["panel", "f2"])
def test_so_is_that_for_the_grid(kind):
    own = population(1000, 500, kind).population
    genome = Genome(own.genotypes, learn_imputer(own.genotypes))
    structure = Structure.of(genome)
    lay_out(own, genome, structure, step=50, error=0.01)
    used = peak_bytes(lambda: lay_out(own, genome, structure, step=1, error=0.01))
    assert 0.8 < layout_bytes(genome, structure, step=1) / used < 1.5
