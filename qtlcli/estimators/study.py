"""The first study: FCBF, and the nondeterministic classifiers."""

from contextlib import suppress
from numbers import Integral, Real
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qtlcli.errors import TraitError
from qtlcli.estimators.inputs import DosageRange, Seed, seed_of
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import learn_imputer
from qtlcli.prediction.intervals import best_intervals
from qtlcli.prediction.ranks import Distribution, middle_percentile
from qtlcli.prediction.study.fcbf import PackedCalls
from qtlcli.prediction.study.learners import Targets
from qtlcli.prediction.study.linear import LEARNERS
from qtlcli.prediction.study.solvers import Hyperparameters

_MOST_CLASSES = 20


class FCBF(SelectorMixin, BaseEstimator):
    """Keep the markers that tell most about the rank, less those that a better one makes redundant.

    X is lines x markers of dosages, with NaN for a missing call. A `y` of text, or of up to 20 whole numbers, is
    taken as classes; any other is cut into `ranks` bins of equal frequency. `max_markers` keeps a prefix of the list.

    Once fitted, `ranking_` lists the kept columns, best first, and `scores_` has each column's symmetrical
    uncertainty with the classes.
    """

    def __init__(self, ranks: int = 5, max_markers: int | None = None) -> None:
        self.ranks, self.max_markers = ranks, max_markers

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_scalar(self.ranks, "ranks", Integral, min_val=2, max_val=_MOST_CLASSES)
        if self.max_markers is not None:
            check_scalar(self.max_markers, "max_markers", Integral, min_val=1)
        x, labels = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan", ensure_min_samples=2)
        distinct, classes = np.unique(labels, return_inverse=True)
        if labels.dtype.kind in "fiu" and (len(distinct) > _MOST_CLASSES or (distinct % 1).any()):
            classes = Distribution.of(labels, self.ranks).place(labels)[1]
        genotypes = DosageRange.of(x).genotypes(x)
        imputer = learn_imputer(genotypes)
        kept, uncertainty = PackedCalls.of(Dosages(imputer, genotypes.calls)).fcbf(np.arange(len(x)), classes)
        self.ranking_, self.scores_ = imputer.source[kept[: self.max_markers]], np.zeros(x.shape[1])
        self.scores_[imputer.source] = uncertainty
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags


class NDClassifier(ClassifierMixin, BaseEstimator):
    """Probabilities of ordered classes from binary models of Pr(class <= i), and intervals by Algorithm 1.

    X is lines x markers of dosages, and a missing call (NaN) gets the training mean. The classes of `y` are in their
    sorted order, or in that of an ordered Categorical. `learner` is 'lr' or 'svm', with the penalty `C`. An interval
    spans at most `max_width` classes, and `beta` weighs its recall against its precision. `random_state` assigns the
    folds of the SVM's Platt scaling.
    """

    def __init__(
        self, learner: str = "lr", C: float = 1.0, beta: float = 1.0, max_width: int = 2, random_state: Seed = 1
    ) -> None:
        self.learner, self.C, self.beta, self.max_width, self.random_state = learner, C, beta, max_width, random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if self.learner not in ("lr", "svm"):
            raise ValueError(f"learner must be 'lr' or 'svm', not {self.learner!r}.")
        for name, kind in (("C", Real), ("beta", Real), ("max_width", Integral)):
            check_scalar(getattr(self, name), name, kind, min_val=0, include_boundaries="neither")
        x, labels = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        dtype = getattr(y, "dtype", None)
        places = (
            dtype.categories.get_indexer(self.classes_)
            if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
            else self.classes_
        )
        self.order_ = np.argsort(places)  # of `classes_`, from the lowest
        rank = np.argsort(self.order_)[codes]
        if (k := len(self.classes_)) < 2:
            raise ValueError("y has one class, and at least two are needed.")
        # As in the commands, a marker runs from 0 to 1 and counts its minor allele, so its coding does not matter.
        span, called = DosageRange.of(x), np.maximum((~np.isnan(x)).sum(axis=0), 1)
        self.means_ = np.nansum(x, axis=0) / called
        flip = np.zeros(x.shape[1], bool)
        with suppress(TraitError):  # no marker varies
            imputer = learn_imputer(span.genotypes(x))
            flip[imputer.source] = imputer.flip
        origin, unit = np.where(flip, span.high, span.low), np.where(flip, -1, 1) * ((span.high - span.low) or 1)
        design = np.column_stack([(np.where(np.isnan(x), self.means_, x) - origin) / unit, np.ones(len(x))])
        targets = Targets.of(middle_percentile(rank, k), rank, k, seed_of(self.random_state))
        one = Hyperparameters(np.array([float(self.C)]), np.zeros(1), np.array([x.shape[1]]))
        weights = LEARNERS[f"nd-{self.learner}"].fit(design, targets, one, True)[0]
        self.coef_ = weights[:, :-1] / unit
        self.intercept_ = weights[:, -1] - self.coef_ @ origin
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Lines x classes."""
        check_is_fitted(self)
        x = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)
        scores = np.where(np.isnan(x), self.means_, x) @ self.coef_.T + self.intercept_
        probabilities = LEARNERS[f"nd-{self.learner}"].read(scores, len(self.classes_)).probabilities
        assert probabilities is not None
        return probabilities[:, np.argsort(self.order_)]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each line's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_interval(self, X: ArrayLike) -> np.ndarray:
        """Lines x 2: the first and last class of the interval with the greatest expected F."""
        bounds = np.column_stack(best_intervals(self.predict_proba(X)[:, self.order_], self.beta, self.max_width))
        return self.classes_[self.order_][bounds]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.poor_score = True  # on classes that have no order
        return tags
