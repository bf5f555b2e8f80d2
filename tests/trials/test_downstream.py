"""What line values and their standard errors do to predictions and loci."""

import numpy as np
import pandas as pd
import pytest

from qtlcli import api
from tests.trials.plots import confounded_noise, families, quietly, replicated, trial


def test_noise_in_confounded_trials_scores_at_chance():
    random = np.random.default_rng(0)
    genotypes, places, family = families(random)
    inputs = {
        "genotypes": genotypes,
        "map": places,
        "phenotypes": confounded_noise(random, genotypes.index, family, 60),
    }
    scores, loci = quietly(api.evaluate, **inputs, models="gblup"), quietly(api.select, **inputs, methods="scan").loci
    assert loci["trait"].nunique() <= 6
    assert scores.scores["value_correlation"].mean() < 0.03 and "predicted well" not in " ".join(scores.summary)


@pytest.mark.parametrize("model", ["gblup", "nd-bayes"])
def test_intervals_hold_for_lines_with_few_and_with_many_plots(model):
    random = np.random.default_rng(1)
    genotypes, _, _ = families(random, count=4, size=75)
    truth = genotypes.to_numpy() @ random.normal(size=(60, 10))
    truth = truth / truth.std(axis=0) + random.normal(0, 0.3, truth.shape)
    line = np.concatenate([np.arange(300), np.tile(np.arange(0, 300, 2), 7)])
    place = np.concatenate([random.integers(0, 8, 300), np.repeat(np.arange(1, 8), 150)])
    place[300:] = (place[300:] + place[line[300:]]) % 8
    y = truth[line] + place[:, None] + random.normal(0, 1.5, (len(line), 10))
    plots = pd.DataFrame(y, genotypes.index[line]).add_prefix("t").assign(env=place)
    found = quietly(api.evaluate, genotypes=genotypes, phenotypes=plots, models=model, sweeps=300, folds=5).predictions
    has_many = found["id"].str[1:].astype(int) % 2 == 0
    assert found["observed"].between(found["lower"], found["upper"]).groupby(has_many).mean().between(0.87, 0.93).all()
    few, many = (found["upper"] - found["lower"]).groupby(has_many).mean()
    assert few > 1.5 * many


def test_the_scan_trusts_lines_with_many_plots_more():
    random = np.random.default_rng(3)
    genotypes, places, _ = families(random, count=1, size=120, markers=150)
    marker = genotypes.var().idxmax()
    line = np.concatenate([np.arange(120), np.tile(np.arange(40), 11)])
    y = 0.3 * genotypes[marker].to_numpy()[line, None] + random.normal(0, 1.5, (len(line), 8))
    inputs = {"genotypes": genotypes, "map": places, "methods": "scan", "permutations": 100}
    plots = pd.DataFrame(y, genotypes.index[line]).add_prefix("t")
    weighted, plain = (
        quietly(api.select, phenotypes=own, **inputs).association.groupby("marker")["se"].mean()[marker]
        for own in (plots, plots.groupby("id").mean())
    )
    assert weighted < 0.7 * plain


def test_the_headline_gives_accuracy_within_families():
    random = np.random.default_rng(2)
    genotypes, _, family = families(random, size=40)
    y = 2.0 * family + random.normal(size=240)  # the families differ, and their lines do not
    plots = pd.DataFrame({"family": family, "y": y}, genotypes.index)
    result = quietly(api.evaluate, genotypes=genotypes, phenotypes=plots, models="gblup")
    scores, found = result.scores.iloc[0], result.predictions.set_index("id")[["observed", "predicted"]]
    within = (found - found.groupby(plots["family"]).transform("mean")).corr().iloc[0, 1]
    assert scores["within_family_correlation"] == pytest.approx(within, abs=0.03) and abs(within) < 0.2
    assert min(scores["value_correlation"], scores["family_mean_correlation"]) > 0.8
    assert f"Within families r = {scores['within_family_correlation']:.2f}" in result.summary[0]


def test_an_environment_has_one_heritability_in_trial_and_in_evaluate():
    random = np.random.default_rng(4)
    plots, genotypes = replicated(random)[0].sample(frac=0.85, random_state=0), families(random, 3)[0]
    inputs = {"genotypes": genotypes.set_axis([f"L{n:02}" for n in range(60)]), "phenotypes": plots.set_index("id")}
    scores = quietly(api.evaluate, **inputs, by_environment=True, models="gblup", folds=3).scores
    stated = trial(plots).quality.query("environment != 'all'")["heritability"]
    np.testing.assert_allclose(scores["heritability"], stated)
