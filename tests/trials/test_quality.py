"""What `trial` says of each environment, and what it calls the lines."""

import numpy as np
import pytest

from qtlcli import api
from tests.trials.plots import quietly, replicated, trial


def test_an_environment_without_replicates_is_judged_on_its_own_scale():
    random = np.random.default_rng(0)
    plots = replicated(random, lines=400, environments=6, replicates=1)[0]
    plots.loc[plots["env"] == "E0", "y"] = random.normal(0, 0.3, 400)
    plots.loc[plots["env"] == "E1", "y"] *= 4
    result, total = trial(plots), plots.groupby("env")["y"].var()
    quality = result.quality.set_index("environment").drop("all")
    np.testing.assert_allclose(quality["genetic_variance"] + quality["residual_variance"], total, rtol=0.05)
    np.testing.assert_allclose(quality["heritability"], [0, *[1 / 1.65] * 5], atol=0.1)
    assert result.summary[0].endswith("Poor: E0.")
    assert (result.variances.groupby("environment")["variance"].sum()[total.index] <= 1.05 * total).all()


@pytest.mark.parametrize(
    ("header", "more", "nouns"), [("id", {}, "entries"), ("Hybrid", {}, "hybrids"), ("id", {"sex": "F"}, "individuals")]
)
def test_the_report_calls_them_what_the_file_does(header, more, nouns):
    plots = replicated(np.random.default_rng(0))[0].assign(**more).set_index("id").rename_axis(header)
    assert quietly(api.trial, phenotypes=plots).report.title.startswith(f"Trial of 60 {nouns} in")
