"""Gross errors, and what is none."""

import numpy as np
import pandas as pd
import pytest

from tests.trials.plots import replicated, trial, values


def test_a_slip_is_set_aside_and_listed_with_its_line(qtlcli, tmp_path):
    plots = replicated(np.random.default_rng(0))[0]
    clean = values(plots.drop(index=7))
    plots.loc[7, "y"] += 9  # within the range of the file, but not of its environment
    plots.to_csv(tmp_path / "p.csv", index=False)
    for flags, action in (([], "set aside"), (["--keep-outliers"], "kept")):
        qtlcli("trial", "--phenotypes", tmp_path / "p.csv", *flags, "--no-report", "-o", tmp_path / action)
        listed = pd.read_csv(tmp_path / action / "outliers.csv")
        assert listed[["file", "line", "id", "action"]].to_numpy().tolist() == [
            [str(tmp_path / "p.csv"), 9, "L01", action]
        ]
        found = pd.read_csv(tmp_path / action / "values.csv", index_col="id")["value"]
        assert ((found - clean).abs().max() < 0.02) == (action == "set aside")


@pytest.mark.parametrize("shape", ["normal", "lognormal", "counts", "mostly zero", "score"])
def test_a_tail_is_no_error(shape):
    random, found = np.random.default_rng(1), 0
    for _ in range(10):
        plots = replicated(random, lines=100)[0]
        z = (plots["y"] - plots.groupby("env")["y"].transform("mean")) / 1.4
        shapes = {"normal": z, "lognormal": np.exp(z), "counts": random.poisson(np.exp(z + 1))}
        shapes |= {"mostly zero": (20 * (z - 1)).clip(0).round(), "score": np.exp(z / 2).round().clip(1, 9)}
        found += len(trial(plots.assign(y=shapes[shape])).outliers)
    assert found <= 1  # of 6,000 plots


def test_an_extreme_line_in_an_environment_with_a_narrow_scale_is_kept():
    plots = replicated(np.random.default_rng(3), lines=25, environments=12, replicates=1)[0]
    y = plots["y"] - plots.groupby("env")["y"].transform("mean") + 15 * (plots["id"] == "L05")
    assert trial(plots.assign(y=y * np.where(plots["env"] < "E3", 0.1, 1))).outliers.empty


def test_a_line_that_is_extreme_everywhere_is_kept():
    plots = replicated(np.random.default_rng(2))[0]
    assert trial(plots.assign(y=plots["y"] + 12 * (plots["id"] == "L05"))).outliers.empty


@pytest.mark.parametrize(("environments", "replicates", "block"), [(10, 3, 60), (4, 2, 3)])
def test_an_error_takes_no_sound_plot_of_its_line_or_block_with_it(environments, replicates, block):
    for seed in range(4):
        random = np.random.default_rng(seed)
        genetic, sets = random.normal(0, 2, 60), []
        for environment in range(environments):
            there = genetic + random.normal(0, 5, 60)
            for rep in range(replicates):
                lines, blocks = random.permutation(60), np.arange(60) // block
                y = 100 + there[lines] + random.normal(0, 3, 60)[blocks] + random.normal(size=60)
                columns = {"id": [f"L{line}" for line in lines], "env": f"E{environment}", "rep": rep + 1}
                sets.append(pd.DataFrame(columns | {"block": blocks + 1, "y": y}))
        plots = pd.concat(sets, ignore_index=True)
        plots.loc[random.integers(len(plots)), "y"] = wrong = [0, 1000][seed % 2]
        assert trial(plots).outliers["value"].tolist() == [wrong]
