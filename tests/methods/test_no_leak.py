"""Nothing learned may see held-out lines."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from qtlcli.config import load_settings
from qtlcli.evaluation.validation import Fold, Validation, collect, validate_fold
from qtlcli.io.cohort import read_cohort
from qtlcli.learn.folds import deal
from qtlcli.learn.models import MODELS

OBSERVED = ["observed", "observed_percentile", "observed_rank"]


@pytest.fixture(params=["with a map", "without one"])
def study(request, cross):
    keys = {"pcs": 2, "sweeps": 200} | ({} if request.param == "with a map" else {"data.map": None})
    settings = load_settings(cross / "config.yaml", keys)
    cohort = read_cohort(settings)
    trial = replace(cohort.trial, covariates=np.random.default_rng(0).normal(size=(80, 2)))
    return Validation(replace(cohort, trial=trial), settings, list(MODELS), deal(80, 5, [1])[None] + 1)


def first_fold(study):
    task = Fold(1, 1, ["trait1"])
    return collect(study, task.traits, [task], [validate_fold(study, task)]).predictions


def test_held_out_values_and_covariates_change_no_prediction(study):
    before, held_out = first_fold(study), study.folds[0] == 1
    study.cohort.trial.traits["trait1"][held_out] = np.random.default_rng(1).normal(1e4, 500, held_out.sum())
    study.cohort.trial.covariates[held_out] += 30
    after = first_fold(study)
    assert set(before["model"]) == set(MODELS) and before["lower"].notna().all()
    assert (before["observed"] != after["observed"]).all()
    pd.testing.assert_frame_equal(before.drop(columns=OBSERVED), after.drop(columns=OBSERVED), check_exact=True)


def test_held_out_genotypes_change_no_other_prediction(study):
    before, changed = first_fold(study), np.flatnonzero(study.folds[0] == 1)[3:]
    study.cohort.genotypes.calls[:, changed] = np.random.default_rng(1).choice([0, 120, 240, 255], (60, len(changed)))
    after = first_fold(study)
    others = ~before["id"].isin([study.cohort.trial.ids[line] for line in changed])
    assert not before[~others].equals(after[~others])
    pd.testing.assert_frame_equal(before[others], after[others], check_exact=True)


def test_shuffled_traits_score_at_chance(qtlcli, cross, tmp_path):
    values, random = pd.read_csv(cross / "phenotypes.csv", index_col=0)["trait1"], np.random.default_rng(3)
    pd.DataFrame({f"s{n}": random.permutation(values) for n in range(10)}, values.index).to_csv(tmp_path / "p.csv")
    models = [f"--model={model}" for model in MODELS]
    flags = ["--phenotypes", tmp_path / "p.csv", "--set=cv.inner_folds=5", "--set=sweeps=200", "--no-report"]
    qtlcli("evaluate", "-c", cross / "config.yaml", *models, *flags, "-o", tmp_path / "out")
    means = pd.read_csv(tmp_path / "out/scores.csv").groupby("model").mean(numeric_only=True)
    assert means["correlation"].max() < 0.1
    assert means["accuracy"].between(0.12, 0.26).all()
    assert means["coverage"].between(0.85, 0.95).all()
