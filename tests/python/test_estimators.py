"""The estimators follow scikit-learn's rules, and give what the commands give."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from qtlcli import api
from qtlcli.estimators import FCBF, ADTreeClassifier, NDBayesRegressor, NDClassifier
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::qtlcli.api.AnalysisWarning")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "estimator", [FCBF(), NDClassifier(), NDClassifier("svm"), NDBayesRegressor(), ADTreeClassifier()], ids=str
)
def test_scikit_learns_own_checks(estimator):
    statuses = [result["status"] for result in check_estimator(estimator)]
    assert statuses.count("passed") > 40 and set(statuses) <= {"passed", "skipped"}


@pytest.fixture(scope="module", params=[0, 0.03])
def lines(request):
    cross = api.simulate_cross(type="f2", lines=121, markers=60, chromosomes=3, traits=1, missing=request.param)
    x = cross.genotypes.set_index("id").map({"A": 0, "H": 1, "B": 2, "-": np.nan}.get).astype(float)
    return x, cross.phenotypes.set_index("id")


@pytest.mark.parametrize("learner", ["lr", "svm"])
def test_the_pipeline_is_the_studys_model(learner, lines):
    x, traits = lines
    model, ranks = api.fit(x, traits, model=f"nd-{learner}", C=1), api.discretize(traits).ranks["rank"]
    pipeline, theirs = make_pipeline(FCBF(), NDClassifier(learner)).fit(x, ranks), model.predict(x)
    assert x.columns[pipeline[0].ranking_].tolist() == model.describe()["marker"].tolist()
    assert FCBF().fit(x, traits["trait1"]).ranking_.tolist() == pipeline[0].ranking_.tolist()
    np.testing.assert_allclose(pipeline.predict_proba(x), theirs.filter(regex=r"^p\d"), atol=1e-4)
    intervals = pipeline[1].predict_interval(pipeline[0].transform(x))
    assert intervals.tolist() == theirs[["rank_low", "rank_high"]].to_numpy().tolist()


def test_the_regressor_is_nd_bayes(lines):
    x, traits = lines
    ours, theirs = NDBayesRegressor(random_state=3).fit(x, traits["trait1"]), api.fit(x, traits, seed=3).predict(x)
    np.testing.assert_allclose(ours.predict(x), theirs["predicted"])
    np.testing.assert_allclose(ours.predict_interval(x), theirs[["lower", "upper"]])


def test_a_grid_search_over_the_pipeline(lines):
    x, traits = lines
    grid = {"fcbf__max_markers": [1, None], "ndclassifier__C": [1e-4, 10]}
    search = GridSearchCV(make_pipeline(FCBF(), NDClassifier()), grid, cv=KFold(5), error_score="raise")
    search.fit(x, pd.qcut(traits["trait1"], 3, labels=False))
    assert search.best_params_["ndclassifier__C"] == 10 and search.best_score_ > 0.45


def test_the_tree_matches_weka_and_jboost():
    folder = ROOT / "tests/families/fixtures"
    people, expected = (pd.read_csv(folder / f"binary_missing{end}.csv.gz", index_col="id") for end in ("", ".scores"))
    x, y = people.iloc[:, :-1], people.iloc[:, -1]
    for column, scores in expected.items():
        program, growth, loss, rounds = column.split("_")
        tree = ADTreeClassifier(int(rounds), growth, loss, program).fit(x, y)
        np.testing.assert_allclose(tree.decision_function(x.loc[scores.index]), scores, atol=1e-6)


def test_an_ordered_categorical_keeps_its_order():
    random, names = np.random.default_rng(0), np.array(["low", "mid", "high"])
    x = random.integers(0, 3, (90, 5)).astype(float)
    y = pd.Series(pd.qcut(x.sum(axis=1) + random.normal(size=90), 3, labels=names))
    named, numbered = NDClassifier().fit(x, y), NDClassifier().fit(x, y.cat.codes)
    assert (named.predict_interval(x) == names[numbered.predict_interval(x)]).all()
    assert (named.predict(x) == names[numbered.predict(x)]).all()


def test_a_code_for_missing_is_no_dosage():
    random = np.random.default_rng(0)
    x, y = random.integers(0, 3, (40, 10)), random.normal(size=40)
    fitted = NDBayesRegressor(sweeps=200).fit(x, y)
    x[3, 4] = -9
    for use in (fitted.predict, lambda x: NDBayesRegressor().fit(x, y)):
        with pytest.raises(ValueError, match="holds -9"):
            use(x)
