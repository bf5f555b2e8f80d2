"""The real barley lines, against other programs' results and the study."""

import numpy as np
import pandas as pd
import pytest

from tests.support import cohort_of, table, trainer_of


def reference(shared, name):
    return pd.read_csv(shared / "reference/barley" / name, index_col=0)


def test_line_values_are_the_means_unless_a_plot_is_in_doubt(qtlcli, shared, barley):
    ours, clean = table(qtlcli("discretize", *barley)), ["amylase", "diapow", "lodging", "malt", "protein", "yield"]
    for column, name in (("value", "line_means.csv"), ("rank", "fcbf_ranks.csv")):
        expected = reference(shared, name)
        found = ours.pivot(index="id", columns="trait", values=column).reindex_like(expected)
        assert np.isclose(found[clean], expected[clean], atol=1e-6).mean() > 0.98
        assert found.corrwith(expected).min() > 0.98


def test_fcbf(shared):
    calls, ranks, expected = (reference(shared, f"fcbf_{name}.csv") for name in ("calls", "ranks", "selected"))
    packed = trainer_of(cohort_of(2.0 * calls.to_numpy())).packed
    for trait in ranks:
        kept, _ = packed.fcbf(np.arange(len(calls)), ranks[trait].to_numpy() - 1)
        assert calls.columns[kept].tolist() == expected.loc[trait, "marker"].tolist()


def test_lod_scores_match_rqtl(qtlcli, shared, barley, tmp_path):
    files = [barley[0], barley[2], "--phenotypes", shared / "reference/barley/line_means.csv"]
    qtlcli("select", *files, "--method=mr", "--method=cim", "--set=loci.cofactors=0", "--no-report", "-o", tmp_path)
    scan = pd.read_csv(tmp_path / "scan.csv").dropna(subset="marker")
    for method, name in (("mr", "marker_regression"), ("cim", "haley_knott")):
        expected = reference(shared, f"rqtl_{name}_lod.csv").iloc[:, 2:]
        ours = scan[scan["method"] == method].pivot(index="marker", columns="trait", values="statistic")
        np.testing.assert_allclose(ours.reindex_like(expected), expected, atol=1e-3)
    assert scan["threshold"].between(2.5, 3.1).all()


def test_the_whole_study(qtlcli, shared, barley, tmp_path):
    qtlcli("evaluate", *barley, "--folds-file", shared / "real/barley/folds.csv", "--no-report", "-o", tmp_path)
    average = pd.concat([pd.read_csv(tmp_path / f"table{n}.csv", index_col=0).loc["average"] for n in range(1, 5)])
    stock = reference(shared, "stock_scores.csv").loc["average"]
    for ours, theirs in (
        ("correlation", "r"),
        ("lr_accuracy", "lr"),
        ("svm_accuracy", "svm"),
        ("nd-lr_recall", "nd-lr"),
    ):
        assert average[ours] == pytest.approx(stock[theirs], abs=0.03)
    assert average["svor_accuracy"] == pytest.approx(0.41, abs=0.03)
    assert average["nd-lr_radius"] == pytest.approx(stock["nd-lr-eps"], abs=0.7)
    assert average["fcbf_markers"] == pytest.approx(14.3, abs=1)

    scores = pd.read_csv(tmp_path / "scores.csv").groupby("model").mean(numeric_only=True)
    assert scores.loc["nd-bayes", "value_correlation"] >= 0.79 and scores.loc["nd-bayes", "f"] >= 0.55
    assert scores.loc["gblup", "value_correlation"] == pytest.approx(0.768, abs=0.005)
    assert scores["coverage"].between(0.87, 0.93).all()

    loci = pd.read_csv(tmp_path / "qtl.csv")
    for traits, chromosome, position in ((("height", "hddate"), "2H", 39.3), (("yield", "lodging"), "3H", 56.1)):
        near = loci[(loci["chromosome"] == chromosome) & ((loci["position"] - position).abs() <= 10)]
        for trait in traits:
            assert set(near.loc[near["trait"] == trait, "method"]) == {"nd", "cim", "mr", "sml", "bayes"}
