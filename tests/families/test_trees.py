"""One tree, against other programs and a plain twin; and the protocol that averages trees."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qtlcli.adtree import scoring
from qtlcli.adtree.design import make_design
from qtlcli.adtree.tree import MODELS, grow_tree
from qtlcli.data.symptoms import Feature

FIXTURES = Path(__file__).parent / "fixtures"


def assert_matches_reference(qtlcli, tmp_path, data, scores):
    expected = pd.read_csv(scores, index_col="id")
    for column in expected:
        program, growth, loss, rounds = column.split("_")
        quick = "--set", "adtree.repeats=1", "--no-report"
        qtlcli("adtree-score", "--phenotypes", data, "--rounds", rounds, "--smoothing", program, "-o", tmp_path, *quick)
        ours = pd.read_csv(tmp_path / "raw_scores.csv", index_col="id")
        np.testing.assert_allclose(ours.loc[expected.index, f"{growth}_{loss}"], expected[column], atol=1e-6, rtol=0)


@pytest.mark.parametrize("name", ["binary", "binary_missing"])
def test_raw_scores_match_weka_and_jboost(qtlcli, tmp_path, name):
    assert_matches_reference(qtlcli, tmp_path, FIXTURES / f"{name}.csv.gz", FIXTURES / f"{name}.scores.csv.gz")


def test_numeric_features_match_weka(qtlcli, tmp_path, shared):
    folder = shared / "reference" / "adtree"
    assert_matches_reference(qtlcli, tmp_path, folder / "breast_cancer.csv", folder / "breast_cancer.scores.csv")


def plain_scores(features, y, model, rounds):
    """JBoost's rules, written out with masks."""
    everyone, score = np.ones(len(y), bool), np.zeros(len(y))

    def weights():
        return np.exp(-y * score) if model.endswith("exp") else 1 / (1 + np.exp(y * score))

    def sides(rows):
        return np.array([weights()[rows & (y > 0)].sum(), weights()[rows & (y < 0)].sum()])

    def add(branches):
        smooth = weights().mean() / 2
        return score + sum(rows * np.log(np.divide(*(sides(rows) + smooth))) / 2 for rows in branches)

    def tests(feature, reached):
        x, known = feature.values, reached & ~np.isnan(feature.values)
        if feature.levels:
            return [(known & (x == code), known & (x != code)) for code in range(len(feature.levels))]
        return [(known & (x <= value), known & (x > value)) for value in np.unique(x[known])[:-1]]

    score, nodes, used = add([everyone]), [everyone], set()
    for _ in range(rounds):
        best, choice = 2 * np.sqrt(sides(everyone).prod()), (None, [everyone])
        for node, reached in enumerate(nodes):
            if model.startswith("bdt") and node and any(key[0] == node for key in used):
                continue
            for feature in features:
                for index, (low, high) in enumerate(tests(feature, reached)):
                    z = 2 * np.sqrt(sides(low).prod()) + 2 * np.sqrt(sides(high).prod()) + sides(~low & ~high).sum()
                    if z < best - 1e-11:
                        best, choice = z, ((node, feature.name, index), [low, high])
        score = add(choice[1])
        if choice[0] and choice[0] not in used:
            used.add(choice[0])
            nodes += choice[1]
    return score


def mixed_features(seed, rows=60):
    rng = np.random.default_rng(seed)
    values = np.array([rng.normal(size=rows).round(1), rng.integers(0, 5, rows), rng.permutation(rows) % 3])
    affected = values[0] + (values[2] == 1) + rng.normal(size=rows) > 0.3
    values[rng.random(values.shape) < 0.1] = np.nan
    return [Feature("x", values[0]), Feature("n", values[1]), Feature("c", values[2], ("p", "q", "r"))], affected


def walk(node, features, row):
    """A row's score, read off the tree as a person would."""
    total = node.value
    for decision in node.decisions:
        feature = next(feature for feature in features if feature.name == decision.feature)
        value, answer = feature.values[row], decision.branches[0].answer
        if not np.isnan(value):
            passes = feature.levels[int(value)] == answer[2:] if feature.levels else value < float(answer[2:])
            total += walk(decision.branches[0 if passes else 1], features, row)
    return total


@given(st.integers(0, 10_000), st.sampled_from(MODELS))
def test_mixed_features_with_missing_values_match_the_plain_twin_and_the_readable_tree(seed, model):
    features, affected = mixed_features(seed)
    design = make_design(features)
    tree = grow_tree(design, affected, np.arange(len(affected)), model=model, rounds=4, smoothing="jboost")
    scores, root = tree.scores(design), tree.readable(design, [feature.name for feature in features])
    np.testing.assert_allclose(scores, plain_scores(features, np.where(affected, 1, -1), model, 4), atol=1e-9)
    np.testing.assert_allclose(scores, [walk(root, features, row) for row in range(len(affected))], atol=1e-9)


@given(st.integers(0, 10_000), st.sampled_from(MODELS), st.sampled_from(["jboost", "weka"]))
def test_held_out_rows_do_not_shape_the_tree(seed, model, smoothing):
    (features, affected), train = mixed_features(seed), np.arange(40)
    options = {"model": model, "rounds": 8, "smoothing": smoothing}
    whole, alone = make_design(features), make_design([feature.take(train) for feature in features])
    np.testing.assert_allclose(
        grow_tree(whole, affected, train, **options).scores(whole)[train],
        grow_tree(alone, affected[train], train, **options).scores(alone),
    )


def test_a_test_chosen_twice_counts_once():
    x = np.tile([0.0, 1.0], 10)
    design = make_design([Feature("noise", np.repeat([0.0, 1.0], 10)), Feature("x", x)])
    tree = grow_tree(design, x > 0, np.arange(20), model="full_exp", rounds=500, smoothing="jboost")
    first, tests = tree.usage(design)
    assert first[1] == 1 and tests[1] == 1
    assert np.isfinite(tree.scores(design)).all() and ((tree.scores(design) > 0) == x).all()


def test_standardising_keeps_the_sign():
    raw = np.array([[4.0, 1.0, 0.0, -1.0, -2.0], [-4.0, -2.0, -1.0, -1.0, -1.0]])
    assert scoring.standardise(raw).tolist() == [[1, 0.25, 0, -0.5, -1], [-1, -0.5, -0.25, -0.25, -0.25]]


def test_noise_is_not_learned():
    rng = np.random.default_rng(3)
    design = make_design([Feature(str(index), rng.normal(size=120)) for index in range(10)])
    sample = scoring.LabelledPeople(design, np.arange(120) % 2 == 0, np.arange(120))
    protocol = scoring.Protocol(rounds=None, max_rounds=15, folds=5, inner_folds=5, smoothing="jboost", seed=1)
    assert scoring.run_repeat(sample, 1, protocol).error.min() > 0.35
