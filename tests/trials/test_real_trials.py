"""Real trials under default settings, against published answers, SpATS and lme4."""

import numpy as np
import pandas as pd
import pytest

from qtlcli import api
from tests.trials.plots import quietly, values


def published(shared, name):
    return quietly(api.trial, phenotypes=shared / f"real/field_trials/{name}.csv")


def test_published_answers(shared):
    oats = published(shared, "john_alpha").quality.iloc[0]
    assert (round(oats["genetic_variance"], 3), round(oats["heritability"], 3)) == (0.143, 0.809)
    assert published(shared, "spats_wheatdata").quality["heritability"][0] == pytest.approx(0.77, abs=0.01)
    assert published(shared, "stroup_nin").values.set_index("id")["blup"].idxmax() == "Buckskin"


def test_drops_agrees_with_spats(shared):
    ours = quietly(api.trial, phenotypes=shared / "real/drops/plots.csv", traits="grain.yield")
    both = ours.by_environment.merge(pd.read_csv(shared / "reference/drops/spats_blues.csv"), on=["id", "environment"])
    assert min(own["value"].corr(own["blue"]) for _, own in both.groupby("environment")) >= 0.99
    both = ours.quality.merge(pd.read_csv(shared / "reference/drops/spats_summary.csv"), on="environment")
    assert len(both) == 10 and (both["heritability"] - both["H2"]).abs().max() <= 0.03


def test_soynam_agrees_with_lme4(shared):
    plots = pd.read_csv(shared / "real/soynam/plots.csv.gz", index_col="id").rename(columns={"environment": "environ"})
    ours = quietly(api.trial, phenotypes=plots, traits="yield").values
    theirs = pd.read_csv(shared / "reference/soynam/lme4_blups.csv", index_col=0)
    assert ours.set_index("id")["blup"].corr(theirs["yield"]) >= 0.99
    # Each family against the check that shared its sets, with no model.
    check = plots.loc["IA3023"].groupby(["environ", "set"])["yield"].mean().rename("of check")
    lines = plots.query("check == 0").join(check, on=["environ", "set"]).join(ours.set_index("id")["value"])
    means = lines.assign(gain=lines["yield"] - lines["of check"]).groupby("family")[["gain", "value"]].mean()
    assert means["value"].corr(means["gain"]) > 0.85 and 0.8 < means["value"].std() / means["gain"].std() < 1.2


@pytest.mark.parametrize("name", ["year", "xq"])
@pytest.mark.parametrize("slip", [None, 0, 60])
def test_barley_with_new_lines_each_year(shared, name, slip):
    """With `slip`, two checks join the years, and their dates in one trial are that many days out."""
    whole = pd.read_csv(shared / "real/barley/phenotypes.csv")[["id", "environment", "hddate"]].dropna()
    plots = whole.assign(site=whole["environment"].str[:-2], **{name: whole["environment"].str[-2:].astype(int)})
    is_check = plots["id"].isin(["Steptoe", "Morex"])
    is_grown = np.where(is_check, slip is not None, pd.factorize(plots["id"])[0] % 2 == plots[name] - 91)
    plots.loc[is_check & (plots["environment"] == "WA92"), "hddate"] += slip or 0
    ours = values(plots[is_grown].drop(columns="environment"), "hddate")
    assert ours.corr(values(whole, "hddate")) > 0.96
