"""What a model file holds, and that every released format still opens."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qtlcli import api
from qtlcli.io.models.file import model_bytes
from qtlcli.prediction.models import ALL_MODELS, MODELS
from tests.support import ROOT, table

RELEASED = ROOT / "tests/commands/format1"
NEW_LINES = RELEASED / "new_lines.csv"


def index_of(path):
    return json.loads(np.load(path)["index"].tobytes())


def assert_as_released(ours, model):
    expected = pd.read_csv(RELEASED / "predicted.csv").query("model == @model").reset_index(drop=True)
    if model in ("gblup", "nd-bayes"):  # their rank was the likeliest, and is now that of the prediction
        assert (ours["percentile"] - expected["percentile"]).abs().max() < 0.5
        assert (ours["rank"] == expected["percentile"] // 20 + 1).all()
        expected = expected.drop(columns=["percentile", "rank", "rank_low", "rank_high", "value_low", "value_high"])
    pd.testing.assert_frame_equal(
        ours[expected.columns[1:]], expected.iloc[:, 1:], check_dtype=False, rtol=1e-5, atol=1e-6
    )


@pytest.mark.parametrize("model", MODELS)
def test_released_model_files_still_predict_the_same(model, qtlcli, tmp_path):
    """These files stand for users' files. Never write them again: add a folder for each new format."""
    assert_as_released(table(qtlcli("predict", RELEASED / f"{model}.npz", "--genotypes", NEW_LINES)), model)
    api.load(RELEASED / f"{model}.npz").save(tmp_path / "m.npz")
    assert_as_released(table(qtlcli("predict", tmp_path / "m.npz", "--genotypes", NEW_LINES)), model)
    old, new = index_of(RELEASED / f"{model}.npz"), index_of(tmp_path / "m.npz")
    assert (old["format"], new["format"]) == (1, 2)
    for name in ("model", "coding", "beta", "max_width", "adjusted_for", "traits", "scores"):
        np.testing.assert_equal(new[name], old["content"][name])
    assert new["batches"][0]["markers"]["alleles"] == old["content"]["batches"][0]["alleles"]


@pytest.mark.parametrize(
    "name", [*ALL_MODELS, "weighted", "by-markers", "kept-products", "kept-directions", "interactions"]
)
def test_format_2_files_still_predict_the_same(name):
    """One for each model, and for each way in which a kinship term is stored. Never write them again either."""
    folder = RELEASED.with_name("format2")
    expected = pd.read_csv(folder / "predicted.csv").query("file == @name").reset_index(drop=True).drop(columns="file")
    model = api.load(folder / f"{name}.npz")
    with warnings.catch_warnings(action="ignore", category=api.AnalysisWarning):
        ours = model.predict(folder / "new_lines.csv")
    pd.testing.assert_frame_equal(
        ours, expected.astype({"flag": object}).fillna({"flag": ""}), check_dtype=False, rtol=1e-4, atol=1e-5
    )
    assert np.load(io.BytesIO(model_bytes(model.fitted))).files == np.load(folder / f"{name}.npz").files


@pytest.mark.parametrize("model", ALL_MODELS)
def test_a_file_holds_no_ids_no_pickle_and_for_a_panel_no_calls(model, qtlcli, cross, tmp_path):
    qtlcli("fit", "-c", cross / "config.yaml", f"--model={model}", "--set=sweeps=200", "-o", tmp_path / "m.npz")
    arrays = dict(np.load(tmp_path / "m.npz", allow_pickle=False))
    assert (b"L01" in arrays.pop("index").tobytes()) == (model == "nd-joint")  # which looks records up by id
    assert all(own.dtype.kind in "biuf" for own in arrays.values())
    by_line_and_marker = [own for own in arrays.values() if own.ndim > 1 and 80 in own.shape]
    assert (not by_line_and_marker) == model.endswith("-selected")


def test_a_panel_flags_strange_lines_without_the_training_calls(cross):
    model = api.fit(config=cross / "config.yaml", model="nd-lr-selected", trait="trait1")
    calls = pd.read_csv(cross / "genotypes.csv", index_col="id")
    calls.iloc[0] = "H"  # an F1 among doubled haploids
    with pytest.warns(api.AnalysisWarning):
        flags = model.predict(calls)["flag"]
    assert (flags == "unlike training").tolist() == [True] + [False] * 79


@given(st.sampled_from(["gblup", "nd-lr"]), st.booleans(), st.floats(0, 1), st.integers(0, 60))
def test_a_damaged_file_is_refused_or_unharmed(tmp_path_factory, model, migrated, where, length):
    path, whole = tmp_path_factory.mktemp("m") / "m.npz", api.load(RELEASED / f"{model}.npz").fitted
    content = model_bytes(whole) if migrated else (RELEASED / f"{model}.npz").read_bytes()
    at = int(where * (len(content) - 1))
    path.write_bytes(content[:at] + (b"\x55" * length + content[at + length :] if length else b""))
    try:
        assert model_bytes(api.load(path).fitted) == model_bytes(whole)
    except api.InputError as error:
        assert "damaged" in str(error)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99, "qtlcli": "9.0"}, "newer format"),
        ({"qtlcli": "9.0", "added_later": 1}, "newer format"),
        ({"traits": ["absent"]}, "damaged"),
    ],
)
def test_an_index_that_cannot_be_followed_is_refused(change, message, qtlcli, tmp_path):
    api.load(RELEASED / "gblup.npz").save(path := tmp_path / "m.npz")
    index = np.frombuffer(json.dumps(index_of(path) | change).encode(), np.uint8)
    np.savez(path, **dict(np.load(path)) | {"index": index})
    assert message in qtlcli("describe", path, code=2).stderr
