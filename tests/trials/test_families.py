"""Families that are tested in sets of their own."""

import numpy as np
import pandas as pd
import pytest

from tests.trials.plots import in_sets, trial


def test_values_keep_the_differences_between_families_and_their_errors_hold():
    random, slopes, held = np.random.default_rng(0), [], []
    for _ in range(15):
        plots, truth = in_sets(random, 2)
        result = trial(plots)
        found, error = result.values, result.values["value"] - truth
        slopes.append(np.polyfit(*(np.reshape(own[:200], (10, 20)).mean(axis=1) for own in (truth, found["value"])), 1))
        held.append(((error - error.mean()).abs() < 1.645 * found["se"]).mean())
        assert np.var(found["family_blup"] - truth) < np.var(found["blup"] - truth)
        cells = result.by_environment.groupby("id")["value"].mean()
        assert np.corrcoef(cells, found["value"])[0, 1] > 0.99
    assert np.mean(slopes, axis=0)[0] == pytest.approx(0.9, abs=0.12) and 0.87 < np.mean(held) < 0.94


@pytest.mark.parametrize("unlabelled", [None, 0])
def test_families_that_do_not_differ_are_left_alone(unlabelled):
    random, changed = np.random.default_rng(1), 0
    for _ in range(20):
        plots = in_sets(random, 0)[0]
        changed += "family_blup" in trial(plots.assign(set=plots["set"].mask(plots["env"] == unlabelled))).values
    assert changed <= 1


def test_a_set_may_hold_two_families():
    plots, truth = in_sets(np.random.default_rng(3), 2)
    line = plots["id"].str[1:].astype(int)
    result = trial(plots.assign(family=(2 * plots["family"] + line % 2).where(line < 200)))
    assert result.values["value"].corr(pd.Series(truth)) > 0.85
    parts = result.variances.query("environment == 'all' and term in ('line', 'family')")["variance"]
    assert parts.sum() == pytest.approx(result.quality["genetic_variance"][0])


@pytest.mark.parametrize("layout", [{"checks": 0}, {"places": 1}])
def test_thin_connections_shift_no_family(layout):
    plots = in_sets(np.random.default_rng(2), 3, **layout)[0]
    stated = {"design": "set", "traits": "y"}
    pd.testing.assert_frame_equal(trial(plots, **stated).values, trial(plots.drop(columns="family"), **stated).values)
