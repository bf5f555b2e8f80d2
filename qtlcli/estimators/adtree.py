"""The second study's alternating decision tree."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qtlcli.adtree.design import make_design
from qtlcli.adtree.tree import grow_tree
from qtlcli.data.symptoms import Feature

_CHOICES = {"growth": ("full", "bdt"), "loss": ("exp", "log"), "smoothing": ("jboost", "weka")}


class ADTreeClassifier(ClassifierMixin, BaseEstimator):
    """One boosted alternating decision tree, for two classes.

    X is people x numeric features, and a missing value (NaN) follows neither branch of a test. Each of the `rounds`
    adds a test: with `growth` 'full' under any prediction node, and with 'bdt' under the root or a leaf. `loss` is
    'exp' or 'log', and `smoothing` says whose rules to follow, 'jboost' or 'weka'.
    """

    def __init__(self, rounds: int = 10, growth: str = "full", loss: str = "exp", smoothing: str = "jboost") -> None:
        self.rounds, self.growth, self.loss, self.smoothing = rounds, growth, loss, smoothing

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_scalar(self.rounds, "rounds", Integral, min_val=1, max_val=500)
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}.")
        x, labels = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_, affected = np.unique(labels, return_inverse=True)
        if (count := len(self.classes_)) != 2:
            raise ValueError(f"Only binary classification is supported. y has {count} class{'es' * (count > 1)}.")
        design = make_design([Feature(str(index), column) for index, column in enumerate(x.T)])
        model, rows = f"{self.growth}_{self.loss}", np.arange(len(x))
        self.tree_ = grow_tree(design, affected == 1, rows, model=model, rounds=self.rounds, smoothing=self.smoothing)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Each person's raw score. A positive one stands for the second class."""
        check_is_fitted(self)
        x = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)
        return self.tree_.staged_scores(np.array(x.T, order="C"), np.arange(len(x)))[:, -1]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each person's class."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.classifier_tags.multi_class = True, False
        return tags
