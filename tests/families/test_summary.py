"""What `linkage` tells its reader: the summary, the notes and the refusals."""

import re

import numpy as np
import pytest

from qtlcli import api
from qtlcli.data.notes import collecting
from qtlcli.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::qtlcli.api.AnalysisWarning")


@pytest.fixture(scope="module")
def study():
    """Two populations of 20 affected sib pairs, with no linkage."""
    made = api.simulate_families(populations=2, families=20, pedigrees=0, markers=200, max_sibs=2, linked=False, seed=2)
    return made.genotypes, made.phenotypes.drop(columns=[*"abcdefghijkl"]), made.map


def scan(study, people, **options):
    return api.linkage(study[0], people, study[2], permutations=100, **options)


def said(result):
    return "\n".join(result.notes + result.warnings)


def test_families_that_cannot_reach_the_threshold_are_not_called_unlinked(study):
    people = study[1].drop(columns="population").query("father != '0'")
    few = scan(study, people[people.family.isin(people.family.unique()[:3])]).summary
    # At best, a sib pair doubles the likelihood.
    assert few[0].startswith("These families cannot reach significance") and f"exceed {3 * np.log10(2):.2f}" in few[0]
    assert "No locus" not in " ".join(few)
    many = scan(study, people).summary
    assert many[0].startswith("No locus is linked") and "cannot" not in " ".join(many)


@pytest.mark.parametrize("statistic", ["score", "he"])
def test_a_quantitative_trait_in_few_families_is_not_called_unlinked(study, statistic):
    people = study[1].drop(columns=["population", "affected"]).query("father != '0'")
    people = people.assign(level=np.random.default_rng(0).normal(size=len(people)))
    few = scan(study, people.head(12), statistic=statistic, alpha=0.01).summary
    assert few[0] == "The data are too few to tell whether a locus is linked: 6 pairs for level."
    assert "No locus" not in " ".join(few)
    made = api.simulate_families(populations=1, families=50, pedigrees=0, markers=50, max_sibs=2, linked=False, seed=2)
    people = made.phenotypes[["family", "id", "father", "mother"]]
    people = people.assign(level=np.random.default_rng(0).normal(size=len(people)))
    many = api.linkage(made.genotypes, people, made.map, statistic=statistic, permutations=100, alpha=0.01).summary
    assert many[0].startswith("No locus is linked") and "too few" not in " ".join(many)


def test_sibs_without_named_parents_are_told_to_name_them(study):
    sibs = study[1].query("father != '0'")
    with pytest.raises(InputError, match=r"nobody has a parent named.*same father and mother ids.*need no rows"):
        scan(study, sibs.assign(father="0", mother="0"))


def test_a_refused_run_points_to_no_file(study):
    calls, people = study[0].set_index("id"), study[1]
    calls.loc["N1F001-4"] = calls.loc["N1F001-3"]
    with pytest.raises(InputError, match="Nothing to scan"), collecting() as messages:
        api.linkage(calls, people.assign(level=1.5), study[2], traits=["level"])
    assert "contradict the pedigree" in messages.text and "relationships.csv" not in messages.text


def test_the_only_population_that_could_be_scanned_is_named(study):
    people = study[1].copy()
    people.loc[people.population == "nuclear_2", ["father", "mother"]] = "0"
    result = scan(study, people, alpha=0.9)
    assert "1 trait in nuclear_1" in result.summary[0]
    assert result.summary[-1] == "Could not be scanned: affected in nuclear_2."
    assert "nobody has a parent named" in result.failures["Trait 'affected' in population 'nuclear_2'"]
    assert "nuclear_1: kept" in said(result)


def test_chance_comes_before_the_findings_of_many_scans(study):
    people = study[1].drop(columns=["population", "affected"])
    drawn = np.random.default_rng(1).normal(size=(6, len(people)))
    result = scan(study, people.assign(**{f"t{n}": own for n, own in enumerate(drawn)}), alpha=0.5)
    found = result.peaks.query("p_genomewide < 0.5").trait.nunique()
    assert re.match(
        rf"In 6 scans of 6 traits, chance alone would bring 3 to .* Here {found} scans? reach", result.summary[0]
    )
    assert "all:" not in said(result) and "Kept " in said(result)


@pytest.mark.parametrize("full_sibs", [True, False])
def test_a_split_names_its_family_and_speaks_of_full_sibs_only_if_it_has_them(study, full_sibs):
    people = study[1].query("father != '0'").head(12).drop(columns="population")
    people = people.assign(family="1", father="sire", mother="dam" if full_sibs else "dam " + people.id)
    notes = said(scan(study, people, max_bits=6, fix_relationships=False))
    assert "overlapping parts (family 1)." in notes and ("full sibs is lost" in notes) == full_sibs
    assert "The Hardy-Weinberg test is skipped: it needs 20 typed founders, and has none." in notes


def test_a_family_scored_by_its_pairs_has_the_ceiling_of_complete_sharing(study):
    people = study[1].query("father != '0'").head(6).drop(columns="population")
    people = people.assign(family="1", father="sire", mother="dam")
    calls = study[0].set_index("id").loc[[*people.id[:2]] * 3].set_axis(people.id)  # copies of two true sibs
    line = api.linkage(calls, people, study[2], permutations=100, max_bits=4, fix_relationships=False).summary[0]
    # Six sibs share 15 alleles above the mean at most, and 3 below it.
    assert float(re.search(r"exceed (\d\.\d+)", line)[1]) == pytest.approx(np.log10(1 + 15 / 3), abs=0.02)
