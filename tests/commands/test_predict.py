from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.reading import writers
from tests.reading.writers import INBRED_WRITERS, WRITERS, simulated
from tests.support import table


@pytest.fixture
def calls(cross):
    return simulated(cross)


@pytest.fixture
def predictor(qtlcli, cross, tmp_path):
    """Fit a model on one genotype file, and get a function that predicts another."""

    def fit(genotypes, model="nd-bayes"):
        flags = ["--genotypes", genotypes, f"--model={model}", "--trait=trait1", "--set=sweeps=200"]
        qtlcli("fit", "-c", cross / "config.yaml", *flags, "-o", tmp_path / "m.npz")

        def predict(path, *flags, code=0):
            result = qtlcli("predict", tmp_path / "m.npz", "--genotypes", path, *flags, code=code)
            return result.stderr if code else table(result)

        return predict

    return fit


@pytest.mark.parametrize("form", [*WRITERS, *INBRED_WRITERS])
def test_one_line_alone_gets_what_it_gets_in_a_big_file(form, calls, predictor, tmp_path):
    if form in ("1/2/3", "numbered alleles"):
        calls.dosages.iloc[-20:, ::2] = 1  # without heterozygotes, these codes would be ambiguous
    write = (WRITERS | INBRED_WRITERS)[form]
    calls.dosages.iloc[0] = 2  # a parent: one code in all
    predict = predictor(write(calls, tmp_path))
    everyone = predict(write(calls, tmp_path))
    for row in (0, 5):
        alone = predict(write(replace(calls, dosages=calls.dosages.iloc[[row]]), tmp_path))
        pd.testing.assert_frame_equal(alone, everyone.iloc[[row]].reset_index(drop=True), check_dtype=False, rtol=1e-7)


def test_markers_match_by_name_and_alleles_are_realigned(calls, predictor, tmp_path):
    predict = predictor(writers.vcf(calls, tmp_path))
    expected = predict(writers.vcf(calls, tmp_path))
    shuffled = replace(calls, dosages=calls.dosages.iloc[::-1, ::-1].assign(extra=1.0))
    for path in (
        writers.vcf(shuffled, tmp_path, ("1/1", "0/1", "0/0"), alleles="T\tC"),
        writers.raw(shuffled, tmp_path, "210", counted="C"),
        writers.bed(shuffled, tmp_path),
        WRITERS["IUPAC"](replace(shuffled, dosages=2 - shuffled.dosages), tmp_path),
    ):
        pd.testing.assert_frame_equal(predict(path), expected)


def test_a_few_absent_markers_are_filled_and_many_refused(calls, predictor, tmp_path):
    predict = predictor(writers.vcf(calls, tmp_path))
    expected = predict(writers.vcf(calls, tmp_path))["predicted"]
    fewer = predict(writers.vcf(replace(calls, dosages=calls.dosages.iloc[:, np.arange(60) % 12 != 5]), tmp_path))
    assert 0.98 < fewer["predicted"].corr(expected) < 1
    assert "30 markers absent" in predict(
        writers.vcf(replace(calls, dosages=calls.dosages.iloc[:, ::2]), tmp_path), code=2
    )


def test_codings_that_cannot_be_reconciled_are_refused(calls, predictor, tmp_path):
    predict = predictor(writers.vcf(calls, tmp_path))
    assert "other alleles" in predict(writers.vcf(calls, tmp_path, alleles="G\tA"), code=2)
    assert "cannot be matched" in predict(WRITERS["0/1/2"](calls, tmp_path), code=2)
    predict = predictor(WRITERS["0/1/2"](calls, tmp_path))
    expected = predict(WRITERS["0/1/2"](calls, tmp_path))
    assert "data.coding=0/1" in predict(INBRED_WRITERS["0/1"](calls, tmp_path), code=2)
    pd.testing.assert_frame_equal(predict(tmp_path / "g.csv", "--set=data.coding=0/1"), expected)


def test_a_selected_model_needs_only_its_panel(qtlcli, calls, predictor, tmp_path):
    predict = predictor(WRITERS["A/H/B"](calls, tmp_path), "nd-lr-selected")
    expected, panel = predict(tmp_path / "g.csv"), table(qtlcli("describe", tmp_path / "m.npz"))["marker"]
    assert len(panel) < 12
    pd.testing.assert_frame_equal(
        predict(WRITERS["A/H/B"](replace(calls, dosages=calls.dosages[panel]), tmp_path)), expected
    )


def test_strange_lines_are_flagged(calls, predictor, tmp_path):
    predict = predictor(WRITERS["A/H/B"](calls, tmp_path))
    calls.dosages.iloc[0], calls.dosages.iloc[1, :40] = np.arange(60) % 2 * 2, np.nan
    flags = predict(WRITERS["A/H/B"](calls, tmp_path))["flag"].fillna("")
    assert flags.tolist() == ["unlike training", "many missing calls"] + [""] * 78


def test_a_higher_level_widens_the_interval(cross, predictor):
    for model in ("svr", "gblup"):
        predict = predictor(cross / "genotypes.csv", model)
        narrow, wide = (predict(cross / "genotypes.csv", f"--level={level}") for level in (0.5, 0.95))
        assert ((wide["lower"] < narrow["lower"]) & (narrow["upper"] < wide["upper"])).all()


def test_validated_scores_stay_in_the_file(qtlcli, cross, tmp_path):
    qtlcli("fit", "-c", cross / "config.yaml", "--model=gblup", "--validate", "-o", tmp_path / "m.npz")
    qtlcli("evaluate", "-c", cross / "config.yaml", "--model=gblup", "--no-report", "-o", tmp_path / "out")
    score = pd.read_csv(tmp_path / "out/scores.csv")["value_correlation"][0]
    assert f"in cross-validation r = {score:.2f}" in qtlcli("describe", tmp_path / "m.npz").stderr


def test_a_panel_can_be_capped(qtlcli, cross, tmp_path):
    qtlcli("fit", "-c", cross / "config.yaml", "--model=nd-svm-selected", "--max-markers=1", "-o", tmp_path / "m.npz")
    assert table(qtlcli("describe", tmp_path / "m.npz"))["trait"].tolist() == ["trait1", "trait2"]


@pytest.mark.parametrize("model", ["gblup", "nd-lr-selected"])
@pytest.mark.parametrize("count", [80, 20, 3])
def test_a_file_that_counts_its_own_minor_alleles_is_refused(model, count, calls, predictor, tmp_path):
    def own_minor(dosages):
        return WRITERS["0/1/2"](replace(calls, dosages=(dosages - 2 * (dosages.mean() > 1)).abs()), tmp_path)

    calls.dosages = (calls.dosages - 2 * (np.random.default_rng(0).random(60) < 0.5)).abs()
    predict, new = predictor(WRITERS["0/1/2"](calls, tmp_path), model), calls.dosages[:count]
    assert len(predict(WRITERS["0/1/2"](replace(calls, dosages=new), tmp_path))) == count
    assert "seems to count other alleles" in predict(own_minor(new), code=2)
    assert len(predict(own_minor(new), "--set=data.same_alleles=true")) == count
