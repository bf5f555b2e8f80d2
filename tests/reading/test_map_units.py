"""Positions under a plain header may be centimorgans or megabases."""

import numpy as np
import pytest

from qtlcli import api
from qtlcli.io.genotypes.genetic_map import read_map
from qtlcli.io.genotypes.read import read_genotypes
from tests.support import settings


@pytest.fixture(scope="module")
def simulated():
    return api.simulate_cross(lines=200, markers=150, chromosomes=5, length=90)


@pytest.mark.parametrize(
    ("name", "digits", "named", "shift", "unit"),
    [
        ("map.csv", 6, False, 0, "cM, in doubt"),
        ("map.csv", 2, True, 0, "bp"),
        ("cross_pmap.csv", 2, False, 0, "bp"),
        ("map.csv", 2, False, 0, "cM"),
        ("map.csv", 4, False, 0, "cM"),
        ("map.csv", 5, False, 0, "cM"),
        ("map.csv", 13, False, 0, "cM"),
        ("map.csv", 6, False, 1, "cM"),
        ("cross_gmap.csv", 6, False, 0, "cM"),
    ],
)
def test_the_file_shows_its_unit(simulated, tmp_path, caplog, name, digits, named, shift, unit):
    places = simulated.map.rename(columns={"position": "pos"})
    at = places["pos"] + np.random.default_rng(0).random(len(places))
    places["pos"] = (at - shift * at.groupby(places["chromosome"]).transform("min")).round(digits)
    if named:
        places["marker"] = [f"S{own}_{1e6 * place:.0f}" for own, place in zip(places["chromosome"], at)]
    places.to_csv(tmp_path / name, index=False)
    found = read_map(tmp_path / name, settings().data)
    assert found.unit + ", in doubt" * ("six decimals" in caplog.text) == unit
    np.testing.assert_allclose(found.position, places["pos"] * (1e6 if unit == "bp" else 1))
    assert read_map(tmp_path / name, settings(data__map_unit="cM").data).unit == "cM"


@pytest.mark.parametrize("megabases", [0.25, 1, 2.5])
def test_linkage_that_rules_out_centimorgans_is_refused(simulated, tmp_path, megabases):
    """There are so many `megabases` to a cM."""
    simulated.genotypes.to_csv(tmp_path / "g.csv", index=False)
    simulated.map.assign(position=(simulated.map["position"] * megabases).round(2)).to_csv(
        tmp_path / "m.csv", index=False
    )

    def unit(**keys):
        return read_genotypes(tmp_path / "g.csv", settings(data__map=str(tmp_path / "m.csv"), **keys).data).map.unit

    if megabases == 1:
        assert unit() == "cM"
    else:
        with pytest.raises(api.InputError, match=r"do not behave like cM.*map_unit=Mb"):
            unit()
    assert (unit(data__map_unit="Mb"), unit(data__map_unit="cM")) == ("bp", "cM")
