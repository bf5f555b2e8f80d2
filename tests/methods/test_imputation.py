"""Missing calls in a cross, against the scan's genotype probabilities and against enumeration."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from qtlcli.analyses.select import plan_search
from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import learn_imputer
from tests.support import cohort_of, settings

CROSSES = ["dh", "ril", "bc", "f2"]


def switching(centimorgans, cross):
    r = (1 - np.exp(-centimorgans / 50)) / 2
    return 2 * r / (1 + 2 * r) if cross == "ril" else r


def simulated(cross, position, names="123456", missing=0.2):
    """300 lines, in a file that counts either parent's allele at each marker."""
    random = np.random.default_rng(6)
    switches = random.random((2, 300, len(names), len(position))) < np.append(0.5, switching(np.diff(position), cross))
    one, other = (switches.cumsum(axis=3) % 2).reshape(2, 300, -1).astype(float)
    dosages = {"bc": one, "f2": one + other}.get(cross, 2 * one)
    dosages = np.where(random.random(dosages.shape[1]) < 0.5, 2 - dosages, dosages)
    dosages[random.random(dosages.shape) < missing] = np.nan
    cohort = cohort_of(dosages, np.tile(position, len(names)), y=random.normal(size=300))
    cohort.population.genotypes.map.chromosome[:] = np.repeat(list(names), len(position))
    return cohort


def imputed(imputer, calls):
    return Dosages(imputer, np.ascontiguousarray(calls)).imputed(range(len(imputer)))


@pytest.mark.parametrize("cross", CROSSES)
def test_prediction_imputes_a_cross_as_the_scan_does(cross):
    cohort = simulated(cross, 1.5 * np.arange(70))
    genotypes = cohort.population.genotypes
    lines = np.flatnonzero(genotypes.calls[0] != MISSING)[:5]
    genotypes.calls[1:69, lines] = MISSING  # a line may be typed only at the ends of a chromosome
    imputer = learn_imputer(genotypes)
    grid = plan_search(cohort, [], settings(loci__genotyping_error=1e-12, loci__step=50)).grid
    ours, expected = imputed(imputer, genotypes.calls), grid.segments[0].terms[0, grid.markers]
    assert imputer.cross == grid.cross == cross
    turned = (imputer.flip != grid.flip[grid.markers])[:, None]
    np.testing.assert_allclose(np.where(turned, FULL - ours, ours), expected, atol=0.51)


@pytest.mark.parametrize("cross", CROSSES)
def test_a_missing_call_is_a_sum_over_all_gametes(cross):
    position = np.array([0.0, 7, 9, 21, 30])
    genotypes = simulated(cross, position, missing=0.35).population.genotypes
    imputer, r = learn_imputer(genotypes), switching(np.diff(position), cross)
    seen, ours = Dosages(imputer, genotypes.calls).unlinked().imputed(range(5)), imputed(imputer, genotypes.calls)[:5]
    gametes = np.array(list(itertools.product((0, 1), repeat=10))).reshape(-1, 2, 5)
    chance = np.where(np.diff(gametes), r, 1 - r).prod(axis=(1, 2))
    gametes ^= np.append(0, np.cumsum(imputer.link[1, :4] < 0) % 2)
    true = FULL / 2 * {"bc": gametes[:, 0], "f2": gametes.sum(axis=1)}.get(cross, 2 * gametes[:, 0])
    weights = chance * ((true == seen.T[:, None]) | (seen.T[:, None] == MISSING)).all(axis=2)
    expected = np.where((seen == MISSING).all(axis=0), MISSING, true.T @ weights.T / weights.sum(axis=1))
    np.testing.assert_allclose(ours, expected, atol=0.501)


def test_a_call_does_not_depend_on_the_lines_or_markers_that_come_with_it():
    genotypes = simulated("ril", 5.0 * np.arange(15), missing=0.4).population.genotypes
    imputer, wanted = learn_imputer(genotypes), np.array([20, 3, 44, 4, 20, 0])
    alone = Dosages(imputer, genotypes.calls[:, 7:10].copy()).imputed(wanted)
    np.testing.assert_array_equal(alone, imputed(imputer, genotypes.calls)[wanted, 7:10])
    kept = np.arange(15, 30)
    np.testing.assert_array_equal(
        imputed(imputer.subset(kept), genotypes.calls[kept]), imputed(imputer, genotypes.calls)[kept]
    )


def test_x_keeps_the_flanking_rule_where_males_show_other_genotypes():
    genotypes = simulated("bc", 5.0 * np.arange(15), names="12345X").population.genotypes
    males = genotypes.calls[75:, ::2]
    males[:] = np.where(males == FULL // 2, np.where(learn_imputer(genotypes).flip[75:, None], 0, FULL), males)
    imputer = learn_imputer(genotypes)
    assert imputer.cross == "bc"
    np.testing.assert_array_equal(
        imputed(imputer, genotypes.calls)[75:], imputed(replace(imputer, cross=None), genotypes.calls)[75:]
    )
