"""Twins, wrong relationships, an unnamed X, genotyping error and disequilibrium, each planted in simulated families."""

import re

import numpy as np
import pandas as pd
import pytest

from qtlcli import api
from qtlcli.data.pedigree import Pedigree, Person
from qtlcli.data.symptoms import FamilyTrait
from qtlcli.linkage.families import families_of
from qtlcli.linkage.pair_models import FULL_SIBS, PARENT_CHILD, UNRELATED
from qtlcli.linkage.relationships import Contradiction, repairs
from qtlcli.linkage.twins import merge_twins

pytestmark = pytest.mark.filterwarnings("ignore::qtlcli.api.AnalysisWarning")
NUCLEAR = {"populations": 1, "pedigrees": 0, "linked": False}


@pytest.fixture(scope="module")
def clean():
    study = api.simulate_families(**NUCLEAR, families=40, max_sibs=3, seed=2)
    return study.genotypes.set_index("id"), study.phenotypes.drop(columns=[*"abcdefghijkl"]), study.map


def said(result):
    return "\n".join(result.notes + result.warnings)


def test_clean_data_are_left_alone(clean):
    result = api.linkage(*clean)
    assert result.relationships.empty and not re.search("random|unlikely|disequilibrium|Skipped", said(result))
    trusting = api.linkage(*clean, genotyping_error=0, prune_ld=False, fix_relationships=False)
    pd.testing.assert_frame_equal(result.scan, trusting.scan)


@pytest.mark.parametrize("parents_typed", [True, False])
def test_twins_half_sibs_and_strangers_are_found_and_left_out(clean, parents_typed):
    calls, people, where = clean[0].copy(), *clean[1:]
    calls.loc["N1F001-4"] = calls.loc["N1F001-3"]
    calls.loc["N1F002-4"] = calls.loc["N1F040-3"]
    calls = calls[~calls.index.str.startswith("N1F040")]
    mother, rng = calls.loc["N1F003-2"].to_numpy(), np.random.default_rng(1)
    # The other allele of the mother's, where the first child's is known, and a new father.
    first, father = (calls.loc[f"N1F003-{n}"].to_numpy() for n in (3, 1))
    given = np.where(mother == 1, np.where(father == 1, first > 1, first - father // 2), mother // 2)
    given = np.where((mother == 1) & (np.arange(len(given)) // 15 % 2 == 0), 1 - given, given)
    calls.loc["N1F003-4"] = given + (rng.random(len(given)) < calls.mean() / 2)
    if not parents_typed:
        calls = calls[~calls.index.str.contains("-[12]$")]
    result = api.linkage(calls, people, where)
    found = {(row.id1, row.id2): (row.stated, row.inferred) for row in result.relationships.itertuples()}
    assert found["N1F001-3", "N1F001-4"] == ("full sibs", "identical")
    assert found["N1F002-3", "N1F002-4"] == ("full sibs", "unrelated")
    assert found["N1F003-3", "N1F003-4"] == ("full sibs", "second degree")
    assert (found.get(("N1F003-1", "N1F003-4")) == ("parent and child", "unrelated")) == parents_typed
    gone = ["N1F001-4", "N1F002-4", "N1F003-4"]
    assert all(pair[1] in gone or pair[0] in gone for pair in found) and "Mendelian" not in said(result)
    assert set(result.relationships.action) == {f"left out {name}" for name in gone}
    if parents_typed:  # otherwise they were counted in the allele frequencies
        without = api.linkage(calls.drop(gone), people[~people.id.isin(gone)], where)
        np.testing.assert_allclose(result.scan.z, without.scan.z, atol=1e-6)


def test_the_kept_twin_takes_the_phenotype_and_covariates_of_the_other(clean):
    calls, people, where = clean[0].copy(), clean[1].set_index("id"), clean[2]
    kept, other, rng = "N1F001-3", "N1F001-4", np.random.default_rng(1)
    calls.loc[other] = calls.loc[kept]
    people = people.assign(affected=1.0, level=rng.normal(size=len(people)), age=rng.normal(size=len(people)))
    by_hand, columns = people.drop(other), ["affected", "level", "age"]
    by_hand.loc[kept, columns] = people.loc[other, columns]
    people.loc[kept, ["affected", "level"]] = np.nan
    options = {"traits": ["affected", "level"], "covariates": ["age"], "permutations": 100}
    merged, expected = (api.linkage(calls, own.reset_index(), where, **options).scan for own in (people, by_hand))
    np.testing.assert_allclose(merged.z, expected.z, atol=1e-6)


@pytest.mark.parametrize(
    ("values", "affected", "ages", "source"),
    [
        ([1, 1, 2], 2, [30, 40, 50], 2),
        ([2, 1, 1], 2, [30, 40, 50], 0),
        ([5, 6, 7], None, [30, 40, 50], 0),
        ([5, np.nan, 7], None, [np.nan, 40, 50], 2),
    ],
)
def test_discordant_twins_are_affected_if_any_is_and_keep_one_measurement(values, affected, ages, source):
    merged = merge_twins(FamilyTrait(np.array(values, float), affected), np.array(ages, float)[:, None], {1: 0, 2: 0})
    np.testing.assert_array_equal(merged.trait.values, [values[source], np.nan, np.nan])
    assert merged.covariates[0, 0] == ages[source] and merged.discordant == {0}


@pytest.mark.parametrize("calls", [[9, 9, 9, 9, 9], [9, 8, 9, 7, 9]])
@pytest.mark.parametrize(("parent", "child", "sib"), [(0, 2, 3), (1, 2, 3), (0, 4, 2)])
def test_an_exchanged_parent_and_child_are_the_two_left_out(parent, child, sib, calls):
    pedigree = Pedigree([Person("F", "1"), Person("F", "2"), *(Person("F", name, "1", "2") for name in "345")])
    found = [
        Contradiction((0, 1), UNRELATED, PARENT_CHILD, 10),
        Contradiction((parent, sib), PARENT_CHILD, FULL_SIBS, 10),
        Contradiction((1 - parent, child), PARENT_CHILD, UNRELATED, 30),
    ]
    families = families_of(pedigree, np.ones(5, bool))
    assert repairs(found, pedigree, families, np.array(calls)).misplaced == {parent, child}
    assert not repairs(found[:1], pedigree, families, np.array(calls)).misplaced


def test_the_children_of_identical_twins_are_half_sibs(clean):
    calls, people, where = clean[0].copy(), clean[1].set_index("id"), clean[2]
    # Two families with one father, who is written down as twins.
    sibs = people.query("father != '0'").groupby("family").size().idxmax()
    twins = pd.DataFrame({"family": sibs, "father": "grandpa", "mother": "grandma"}, index=[f"{sibs}-1", "twin"])
    people = pd.concat([people.drop(f"{sibs}-1"), twins.assign(population="nuclear_1")]).rename_axis("id")
    people.loc[f"{sibs}-5", "father"] = "twin"
    calls.loc["twin"] = calls.loc[f"{sibs}-1"]
    result = api.linkage(calls, people.reset_index(), where, write_ibd=True)
    assert set(result.relationships.action) == {"left out twin", "kept both"}
    assert f"{sibs}-5" in set(result.ibd.id2)


@pytest.mark.parametrize("sexes_known", [True, False])
@pytest.mark.parametrize("single", [1, 2])
def test_a_chromosome_of_which_one_sex_has_one_copy_is_skipped(clean, single, sexes_known):
    calls, people, where = clean[0].copy(), clean[1].query("father != '0'"), clean[2]
    calls = calls.loc[people.id]
    cells = (people.sex == single).to_numpy(), where.marker[where.chromosome.astype(str) == "7"].to_numpy()
    calls.loc[cells] = calls.loc[cells].replace(1, 2)
    result = api.linkage(calls, people if sexes_known else people.drop(columns="sex"), where)
    assert set(map(str, range(1, 11))) - set(result.scan.chromosome) == {"7"} and "Skipped chromosome 7" in said(result)


def mean_sharing(study, **options):
    result = api.linkage(study.genotypes, study.phenotypes, study.map, traits=["affected"], **options)
    return result.scan.z.mean(), said(result)


def test_genotyping_error_is_measured_and_does_not_hide_sharing():
    study = api.simulate_families(**NUCLEAR, families=300, max_sibs=2, untyped_parents=1, genotyping_error=0.02, seed=3)
    z, notes = mean_sharing(study)
    assert abs(z) < 0.25 and mean_sharing(study, genotyping_error=0)[0] < z - 0.5
    assert 2 < float(re.search(r"([\d.]+)% of calls", notes)[1]) < 6  # about half of random calls happen to be right


def test_disequilibrium_does_not_inflate_sharing():
    dense = {"markers": 4000, "haplotype_length": 6, "untyped_parents": 0.8}
    study = api.simulate_families(**NUCLEAR, **dense, families=150, max_sibs=2, seed=4)
    z, notes = mean_sharing(study)
    assert abs(z) < 0.25 and "disequilibrium" in notes and mean_sharing(study, prune_ld=False)[0] > z + 0.4
