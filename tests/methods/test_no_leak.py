"""Nothing learned may see held-out lines."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from qtlcli.analyses.inputs import load_cohort, trainers_for
from qtlcli.config import load_settings
from qtlcli.data.cohort import Cohort
from qtlcli.prediction.folds import Folds, assign_cell_folds, assign_folds
from qtlcli.prediction.models import ALL_MODELS
from qtlcli.prediction.validation import Validation, collect, validate_fold
from tests.support import decompose_by

OBSERVED = ["observed", "observed_percentile", "observed_rank"]


class Study:
    def __init__(self, cross, design):
        keys = {"pcs": 2, "sweeps": 200} | ({"data.map": None} if design == "no map" else {})
        self.settings = load_settings(cross / "config.yaml", keys)
        cohort, groups = load_cohort(self.settings), (np.arange(80) % 10).astype(str) if "groups" in design else None
        values = replace(cohort.values, covariates=np.random.default_rng(0).normal(size=(80, 2)))
        if design == "weights":
            values.traits["trait2"][::7] = np.nan
            values.errors["trait1"] = errors = np.random.default_rng(0).uniform(0.2, 1, 80)
            values.precision["trait1"] = errors**-2
        self.cohort, self.calls = (
            Cohort(replace(cohort.population, groups=groups), values),
            cohort.population.genotypes.calls,
        )
        self.codes = [0, 120, 240] if "complete calls" in design else [0, 120, 240, 255]
        self.calls[~np.isin(self.calls, self.codes)] = 0
        self.folds = assign_folds(80, 5, [1], groups) + 1
        self.held_out = np.flatnonzero(self.folds == 1)

    def first_fold(self, folds=None):
        trainers, traits = trainers_for(self.cohort, self.settings), list(self.cohort.values.traits)
        shared = Validation(trainers, list(ALL_MODELS), folds or Folds(self.folds[None]), 0.9, 1.0, 2)
        training = trainers.on(traits, rows := np.flatnonzero(self.folds > 1)).dosages
        assert trainers.gram.centred(training, rows, training, rows) is not None  # so the shared products are tested
        results = [validate_fold(shared, task) for task in shared.tasks(traits) if task.number == 1]
        return collect(shared, traits, results).predictions


@pytest.fixture(params=["a map", "no map", "groups", "complete calls", "groups and complete calls", "weights"])
def study(request, cross):
    return Study(cross, request.param)


def test_held_out_values_and_covariates_change_no_prediction(study):
    before, values = study.first_fold(), study.cohort.values
    for own in values.traits.values():
        own[study.held_out] += np.random.default_rng(1).normal(1e4, 500, len(study.held_out))
    values.covariates[study.held_out] += 30
    after = study.first_fold()
    assert set(before["model"]) == set(ALL_MODELS) and before["lower"].notna().all()
    assert (before["observed"] != after["observed"]).all()
    pd.testing.assert_frame_equal(before.drop(columns=OBSERVED), after.drop(columns=OBSERVED), check_exact=True)


@pytest.mark.parametrize("way", ["leading", "markers"])
def test_nothing_held_out_reaches_the_ways_for_large_data(way, cross, monkeypatch):
    decompose_by(way, monkeypatch)
    study = Study(cross, "weights")
    before, changed = study.first_fold().drop(columns=OBSERVED), study.held_out[3:]
    study.calls[:, changed] = np.random.default_rng(1).choice(study.codes, (60, len(changed)))
    for own in study.cohort.values.traits.values():
        own[study.held_out] += 1e4
    others = ~before["id"].isin([study.cohort.values.ids[line] for line in changed])
    pd.testing.assert_frame_equal(before[others], study.first_fold().drop(columns=OBSERVED)[others], check_exact=True)


def test_held_out_cells_change_no_prediction(study):
    values, groups = study.cohort.values, study.cohort.population.groups
    cells = dict(zip(values.traits, assign_cell_folds(80, 2, 5, [1], groups)[:, None] + 1))
    before = study.first_fold(Folds(cells=cells)).drop(columns=OBSERVED)
    for trait, own in values.traits.items():
        own[cells[trait][0] == 1] += 1e4
    pd.testing.assert_frame_equal(before, study.first_fold(Folds(cells=cells)).drop(columns=OBSERVED), check_exact=True)
    assert not (cells["trait1"] == cells["trait2"]).any()


def test_held_out_genotypes_change_no_other_prediction(study):
    before, changed = study.first_fold(), study.held_out[3:]
    study.calls[:, changed] = np.random.default_rng(1).choice(study.codes, (60, len(changed)))
    after = study.first_fold()
    others = ~before["id"].isin([study.cohort.values.ids[line] for line in changed])
    assert not before[~others].equals(after[~others])
    pd.testing.assert_frame_equal(before[others], after[others], check_exact=True)


def test_a_training_set_holds_nothing_of_other_lines(study):
    rows, cohort = np.flatnonzero(study.folds > 1), study.cohort
    training = cohort.training_set(rows, ["trait1"], (1,))
    held = [training.values.traits["trait1"], training.values.covariates, training.population.genotypes.calls.T]
    whole = [cohort.values.traits["trait1"], cohort.values.covariates, study.calls.T]
    assert list(training.values.traits) == ["trait1"]
    for own, every in zip(held, whole):
        assert np.array_equal(own, every[rows]) and not np.shares_memory(own, every)


def test_shuffled_traits_score_at_chance(qtlcli, cross, tmp_path):
    values, random = pd.read_csv(cross / "phenotypes.csv", index_col=0)["trait1"], np.random.default_rng(3)
    pd.DataFrame({f"s{n}": random.permutation(values) for n in range(10)}, values.index).to_csv(tmp_path / "p.csv")
    models = [f"--model={model}" for model in ALL_MODELS]
    flags = ["--phenotypes", tmp_path / "p.csv", "--set=cv.inner_folds=5", "--set=sweeps=200", "--no-report"]
    qtlcli("evaluate", "-c", cross / "config.yaml", *models, *flags, "-o", tmp_path / "out")
    means = pd.read_csv(tmp_path / "out/scores.csv").groupby("model").mean(numeric_only=True)
    assert means["correlation"].max() < 0.1
    assert means["accuracy"].between(0.12, 0.26).all()
    assert means["coverage"].between(0.85, 0.95).all()
