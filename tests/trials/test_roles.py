"""The data decide what each column is."""

import numpy as np
import pandas as pd
import pytest

from qtlcli import api
from tests.support import table
from tests.trials.plots import replicated, trial, values


@pytest.fixture
def plots():
    return replicated(np.random.default_rng(1))[0]


@pytest.mark.parametrize("name", ["environ", "Expt", "Yr", "locationName", "county", "xq"])
@pytest.mark.parametrize("labels", [["a", "b", "c"], [2019, 2020, 2021], [1, 2, 3]])
def test_environments_are_found_under_any_name(plots, name, labels):
    plots = plots[(plots["id"].str[1:].astype(int) % 3).astype(str) != plots["env"].str[1]]
    renamed = plots.assign(env=plots["env"].map(dict(zip(["E0", "E1", "E2"], labels)))).rename(columns={"env": name})
    assert set(trial(renamed).values["trait"]) == {"y"}
    np.testing.assert_allclose(values(renamed), values(plots), atol=0.05)


def test_design_and_bookkeeping_columns_are_no_traits(plots):
    random = np.random.default_rng(2)
    place = plots.groupby("env")["y"].transform(lambda own: random.permutation(len(own)))
    more = {"lrow": place // 10 + 1, "lcol": place % 10 + 1, "Code_ID": plots["id"].str[1:].astype(int) + 500}
    more |= {"studyYear": 2020, "score": (plots["y"] % 5).astype(int), "days": (3 * plots["y"]).astype(int)}
    result = trial(plots.assign(**more))
    assert set(result.values["trait"]) == {"y", "score", "days"}
    assert "Field trend: over the rows in 'lrow' and the columns in 'lcol'." in result.notes


@pytest.mark.parametrize(("name", "labels"), [("date", ["21Aug", "28Aug"]), ("strain", "ab"), ("nacl", [0, 0.25])])
def test_treatments_are_modelled_whatever_their_name(plots, name, labels):
    treated = plots.assign(y=plots["y"] + 9 * plots["rep"], rep=plots["rep"].map(dict(enumerate(labels, 1))))
    quality = trial(treated.rename(columns={"rep": name})).quality.query("environment == 'all'")
    assert quality["trait"].tolist() == ["y"] and quality["residual_variance"].item() < 0.8


def test_names_do_not_make_a_trait_a_mother_nor_a_year_of_release_an_environment(plots):
    released = 1980 + plots["id"].str[1:].astype(int) % 20
    result = trial(plots.assign(MAT=(4 * plots["y"]).round(), xq=released))
    assert set(result.values["trait"]) == {"y", "MAT"} and "Environments: 3, by 'env'." in result.notes


def test_a_field_with_one_layout_at_every_site_has_its_trend(plots):
    place = 2 * plots["id"].str[1:].astype(int)
    result = trial(plots.assign(qa=place // 12, qb=place % 12 // 2).query("rep == 1"))
    assert set(result.values["trait"]) == {"y"} and any(note.startswith("Field trend") for note in result.notes)


def test_environments_that_share_no_line_are_pointed_out(plots):
    apart = plots[(plots["id"] < "L30") == (plots["env"] == "E0")]
    assert "2 sets that share no line" in trial(apart).warnings[0] and not trial(plots).warnings


def test_a_grouping_that_could_be_genetic_or_not_is_asked_about():
    y = np.random.default_rng(3).normal(size=60) + np.repeat([0, 4, 9], 20)
    plots = pd.DataFrame({"id": [f"L{n:02}" for n in range(60)], "xq": np.repeat(["a", "b", "c"], 20), "y": y})
    with pytest.raises(api.InputError, match=r"use --environment 'xq'.* use --set data.ignore='xq'"):
        trial(plots)
    with pytest.raises(api.InputError, match=r"'xq' groups the lines.* The same goes for 'zq'"):
        trial(plots.assign(zq=np.repeat(list("defghi"), 10)))
    assert values(plots, environment="xq").std() < 1.2
    np.testing.assert_allclose(values(plots, ignore="xq"), y)


@pytest.mark.parametrize(("name", "first"), [("", "E0"), ("env", "all")])
def test_an_environment_column_with_no_name_or_a_level_called_all(qtlcli, plots, tmp_path, name, first):
    odd = plots.replace({"E0": first}).rename(columns={"env": name})
    odd[[name, "id", "rep", "y"]].to_csv(tmp_path / "p.csv", index=False)
    qtlcli("trial", "--phenotypes", tmp_path / "p.csv", "--no-report", "-o", tmp_path / "out")
    quality = pd.read_csv(tmp_path / "out/quality.csv")
    assert quality["environment"].nunique() == 4
    assert quality["heritability"][0] == pytest.approx(trial(plots).quality["heritability"][0], abs=1e-3)


def test_blocks_are_nested_in_their_environment():
    random = np.random.default_rng(4)
    line, place = np.indices((30, 3)).reshape(2, -1)
    block, truth = random.integers(0, 3, 90), random.normal(size=30)
    y = truth[line] + random.normal(0, 3, (3, 3))[place, block]
    plots = pd.DataFrame({"id": [f"L{n:02}" for n in line], "env": place, "block": block, "y": y})
    assert np.corrcoef(values(plots), truth)[0, 1] > 0.9999


def test_files_stack_like_one(qtlcli, plots, tmp_path):
    plots.to_csv(tmp_path / "all.csv", index=False)
    files = []
    for name, own in plots.groupby("env"):
        own[["y", "rep", "id"]].to_csv(tmp_path / f"{name}.csv", index=False)
        files += ["--phenotypes", tmp_path / f"{name}.csv"]
    whole = table(qtlcli("discretize", "--phenotypes", tmp_path / "all.csv"))
    pd.testing.assert_frame_equal(table(qtlcli("discretize", *files)), whole)


@pytest.mark.parametrize("flag", ["--covariate=year", "--group=year"])
def test_checks_may_span_the_years(qtlcli, cross, tmp_path, flag):
    plots = pd.read_csv(cross / "phenotypes.csv")[["id", "trait1"]].assign(year=2020 + np.arange(80) % 3)
    checks = pd.concat([plots[:2].assign(year=year) for year in (2020, 2021, 2022)])
    plots = pd.concat([plots[2:], checks])
    plots.assign(trait1=plots["trait1"] + 50 * (plots["year"] - 2020)).to_csv(tmp_path / "p.csv", index=False)
    files = ["--genotypes", cross / "genotypes.csv", "--phenotypes", tmp_path / "p.csv"]
    qtlcli("evaluate", *files, flag, "--model=gblup", "--no-report", "-o", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/scores.csv")["value_correlation"].item() > 0.6


def test_places_years_of_release_and_centred_rows_are_no_traits(plots):
    random, number = np.random.default_rng(5), plots["id"].str[1:].astype(int)
    place = plots.groupby("env")["y"].transform(lambda own: random.permutation(len(own))).astype(int)
    more = {"row": place // 6, "col": place % 6, "linrow": (place // 6 - 9.5) / 10, "xq": 1860 + number * 7 % 131}
    more |= {"pos": random.integers(1, 15, len(plots)), "bulked": random.normal(size=60).round(2)[number]}
    assert set(trial(plots.assign(**more)).values["trait"]) == {"y", "bulked"}


@pytest.mark.parametrize(("by", "name", "step"), [("plot", "date", 3), ("field", "date", 3), ("plot", "plant", 0)])
def test_readings_of_one_plot_count_as_one(plots, by, name, step):
    random = np.random.default_rng(6)
    place = plots.groupby("env")["y"].transform(lambda own: random.permutation(len(own))).astype(int)
    plots = plots.assign(**({"plot": place} if by == "plot" else {"row": place // 10, "col": place % 10}))
    readings = pd.concat(
        [plots.assign(**{name: n + 2}, y=plots["y"] + step * n) for n in (-1, 0, 1)], ignore_index=True
    )
    once, thrice = trial(plots), trial(readings.drop(index=0))
    np.testing.assert_allclose(thrice.values[["value", "se"]], once.values[["value", "se"]], atol=0.02)
    assert thrice.quality["plots"][0] == len(plots)
