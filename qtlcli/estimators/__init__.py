"""The two studies' methods and `nd-bayes` as scikit-learn estimators, over the code that the commands run."""

from qtlcli.estimators.adtree import ADTreeClassifier
from qtlcli.estimators.bayes import NDBayesRegressor
from qtlcli.estimators.study import FCBF, NDClassifier

__all__ = ["FCBF", "ADTreeClassifier", "NDBayesRegressor", "NDClassifier"]
