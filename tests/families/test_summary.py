"""What `linkage` tells its reader: the summary, the notes and the refusals."""

import re

import numpy as np
import pytest

from qtlcli import api

pytestmark = pytest.mark.filterwarnings("ignore::qtlcli.api.AnalysisWarning")


@pytest.fixture(scope="module")
def study():
    """Two populations of 20 affected sib pairs, with no linkage."""
    made = api.simulate_families(populations=2, families=20, pedigrees=0, markers=60, max_sibs=2, linked=False, seed=2)
    return made.genotypes, made.phenotypes.drop(columns=[*"abcdefghijkl"]), made.map


def scan(study, people, **options):
    return api.linkage(study[0], people, study[2], permutations=100, **options)


def said(result):
    return "\n".join(result.notes + result.warnings)


def test_families_that_cannot_reach_the_threshold_are_not_called_unlinked(study):
    people = study[1].drop(columns="population")
    few = scan(study, people[people.family.isin(people.family.unique()[:3])]).summary
    # At best, a sib pair doubles the likelihood.
    assert few[0].startswith("These families cannot reach significance") and f"exceed {3 * np.log10(2):.2f}" in few[0]
    assert "No locus" not in " ".join(few)
    many = scan(study, people).summary
    assert many[0].startswith("No locus is linked") and "cannot" not in " ".join(many)
