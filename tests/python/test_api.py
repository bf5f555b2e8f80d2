"""The functions give what the commands give."""

import io
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from qtlcli import api
from qtlcli.lazy import lazy
from qtlcli.prediction import models
from tests.support import QUICK, csvs

QUICKLY = {"folds": 4, "inner_folds": 4, "sweeps": 300, "loci": {"permutations": 100}}
pytestmark = pytest.mark.filterwarnings("ignore::qtlcli.api.AnalysisWarning")


@pytest.fixture
def frames(cross):
    return {name: pd.read_csv(cross / f"{name}.csv", index_col=0) for name in ("genotypes", "phenotypes", "map")}


def visible(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if ".qtlcli" not in path.parts}


@pytest.mark.parametrize("command", ["evaluate", "select"])
def test_frames_give_the_commands_tables_and_files(command, frames, qtlcli, cross, tmp_path):
    qtlcli(command, "-c", cross / "config.yaml", *QUICK, "-o", tmp_path / "command")
    result = getattr(api, command)(**frames, **QUICKLY)
    result.write(tmp_path / "api")
    assert csvs(tmp_path / "api") == csvs(tmp_path / "command")
    assert visible(tmp_path / "api") == visible(tmp_path / "command")
    assert {f"{name}.csv" for name in result.tables} == set(csvs(tmp_path / "api"))
    written = pd.read_csv(tmp_path / "command/qtl.csv")
    pd.testing.assert_frame_equal(result.qtl.select_dtypes("number"), written[list(result.qtl.select_dtypes("number"))])
    assert any("80 lines" in note for note in result.notes) and "trait1" in repr(result)


def test_a_model_predicts_as_the_command_does_and_survives_its_file(frames, qtlcli, cross, tmp_path):
    dosages = frames.pop("genotypes").map({"A": 0, "B": 2, "-": np.nan}.get)
    qtlcli("fit", "-c", cross / "config.yaml", "--set=sweeps=200", "-o", tmp_path / "command.npz")
    shown = qtlcli("predict", tmp_path / "command.npz", "-c", cross / "config.yaml", "--level=0.8").stdout
    model = api.fit(genotypes=dosages, **frames, sweeps=200)
    ours, theirs = model.predict(dosages, level=0.8), pd.read_csv(io.StringIO(shown), keep_default_na=False)
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=1e-6)
    model.save(tmp_path / "api.npz")
    pd.testing.assert_frame_equal(api.load(tmp_path / "api.npz").predict(dosages, level=0.8), ours)
    assert api.describe(tmp_path / "api.npz").markers.equals(model.describe())


def test_single_tables_are_written_as_the_commands_write_them(frames, qtlcli, cross, tmp_path):
    api.discretize(frames["phenotypes"], ranks=3, trait="trait2").write(tmp_path / "ranks.csv")
    flags = ["--phenotypes", cross / "phenotypes.csv", "--set=ranks=3", "--trait=trait2"]
    assert (tmp_path / "ranks.csv").read_text() == qtlcli("discretize", *flags).stdout
    shown = qtlcli("check", "-c", cross / "config.yaml").stdout
    assert api.check(config=cross / "config.yaml").notes == shown.splitlines()


def test_the_family_study_runs_without_a_file(qtlcli, tmp_path):
    sizes = {"populations": 1, "families": 25, "pedigrees": 0, "markers": 40}
    qtlcli("simulate", "families", *(f"--{key}={value}" for key, value in sizes.items()), "-o", tmp_path / "data")
    flags = ["-c", tmp_path / "data/config.yaml", "--set=adtree.repeats=1", "--no-report"]
    qtlcli("adtree-score", *flags, "-o", tmp_path / "scores")
    qtlcli("linkage", *flags, "--phenotypes", tmp_path / "scores/scores.csv", "--write-ibd", "-o", tmp_path / "scan")
    study = api.simulate_families(**sizes)
    scored = api.adtree_score(study.phenotypes, repeats=1)
    scan = api.linkage(study.genotypes, scored.scores, study.map, write_ibd=True)
    for ours, path in ((scored.scores, "scores/scores"), (scan.scan, "scan/scan"), (scan.ibd, "scan/ibd")):
        numbers = ours.select_dtypes("float")
        np.testing.assert_allclose(numbers, pd.read_csv(tmp_path / f"{path}.csv")[list(numbers)], atol=1e-6)


def test_folds_and_covariates_may_be_frames_too(frames):
    first = api.evaluate(**frames, model="gblup", seed=5)
    assert api.evaluate(**frames, model="gblup", folds_file=first.folds).scores.equals(first.scores)
    dose = pd.Series(np.arange(80.0), frames["genotypes"].index, name="dose")
    assert any("'dose'" in note for note in api.evaluate(**frames, model="gblup", covariates_file=dose).notes)


def test_mistakes_are_named_and_failures_warn(frames):
    for options, message in (({"modle": "lr"}, "Did you mean 'models'"), ({"level": 90}, "bad value for level")):
        with pytest.raises(api.InputError, match=message):
            api.evaluate(**frames, **options)
    frames["phenotypes"]["flat"] = 1
    with pytest.warns(api.AnalysisWarning, match="flat failed"):
        result = api.evaluate(**frames, models=["gblup"])
    assert list(result.failures) == ["flat"] and not hasattr(result, "table1")


def test_a_call_changes_neither_its_inputs_nor_the_environment(frames):
    before, environment = {name: frame.copy() for name, frame in frames.items()}, dict(os.environ)
    api.evaluate(**frames, models=["gblup"])
    assert all(frames[name].equals(before[name]) for name in frames) and dict(os.environ) == environment


def test_a_bug_is_not_a_failed_trait_and_is_not_replayed(monkeypatch, qtlcli, cross, tmp_path):
    command = ["evaluate", "-c", cross / "config.yaml", "--model=gblup", "--no-report", "-o", tmp_path]
    with monkeypatch.context() as patch:
        patch.setitem(models.MODELS, "gblup", lambda trait: np.zeros(2) + np.zeros(3))
        with pytest.raises(ValueError, match="broadcast"):
            qtlcli(*command)
    qtlcli(*command)
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 2


def test_threads_share_one_lazy_value_and_do_not_wait_for_other_objects():
    both = threading.Barrier(2, timeout=30)

    class Holder:
        @lazy
        def value(self):
            both.wait()  # passes only if the two objects compute at once
            time.sleep(0.02)
            return object()

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda holder: holder.value, [Holder(), Holder()] * 4))) == 2


def test_a_dataframe_has_a_hash_of_its_cells_whatever_their_order_in_memory():
    def hashed(values):
        table = pd.DataFrame(values, pd.Index([f"L{n}" for n in range(30)], name="id"), ["a", "b"], copy=False)
        return api.trial(phenotypes=table).provenance.hashes

    values = np.random.default_rng(0).normal(size=(30, 2)).round(1)
    values[3, 0] = np.nan
    others = values + 1, values[::-1], np.nan_to_num(values)
    assert hashed(values) == hashed(np.asfortranarray(values)) and hashed(values) not in map(hashed, others)
