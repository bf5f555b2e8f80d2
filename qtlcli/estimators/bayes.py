"""`nd-bayes`."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from qtlcli.estimators.inputs import DosageRange, Seed, seed_of
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import learn_imputer
from qtlcli.markers.relationships import NewLines, Relationships
from qtlcli.prediction.genomic.bayes import fit_bayes
from qtlcli.prediction.genomic.posterior import RotatedMarkers
from qtlcli.prediction.prediction import Prediction
from qtlcli.prediction.ranks import Distribution
from qtlcli.runtime.pool import one_blas_thread


class NDBayesRegressor(RegressorMixin, BaseEstimator):
    """Sparse marker effects plus a kernel term, by Gibbs sampling, with intervals from the predictive distribution.

    X is lines x markers of dosages, and a missing call (NaN) gets the training mean. The sampler makes `sweeps`
    sweeps. Once fitted, `caution_` is empty unless it had not settled.
    """

    def __init__(self, sweeps: int = 1200, random_state: Seed = 1) -> None:
        self.sweeps, self.random_state = sweeps, random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_scalar(self.sweeps, "sweeps", Integral, min_val=200)
        x, values = validate_data(
            self, X, y, dtype=float, ensure_all_finite="allow-nan", ensure_min_samples=2, y_numeric=True
        )
        values, self.range_ = values.astype(float), DosageRange.of(x)
        if not np.ptp(values):
            raise ValueError("y is constant, as with one class, so there is nothing to learn.")
        genotypes = self.range_.genotypes(x)
        self.training_ = Dosages(learn_imputer(genotypes), genotypes.calls)
        with one_blas_thread():
            related = Relationships(self.training_)
            markers = RotatedMarkers.of(self.training_, related.radial, np.arange(len(self.training_.imputer)))
            seed = seed_of(self.random_state)
            fit = fit_bayes(values, markers, fixed=np.zeros((len(x), 0)), sweeps=int(self.sweeps), seed=seed)
            assert fit.term
            # As a model file's are, so that the two round alike.
            self.fit_ = replace(fit, term=fit.term.without_directions().with_directions(self.training_, related))
        self.distribution_, self.caution_ = Distribution.of(values, 2), self.fit_.caution
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each line's expected value."""
        return self._prediction(X, 0.9).predicted

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> np.ndarray:
        """Lines x 2: bounds that hold a line's measured value with probability `level`."""
        check_scalar(level, "level", Real, min_val=0, max_val=1, include_boundaries="neither")
        prediction = self._prediction(X, level)
        return np.column_stack([prediction.lower, prediction.upper])

    def _prediction(self, X: ArrayLike, level: float) -> Prediction:
        check_is_fitted(self)
        x = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)
        new = NewLines(Dosages(self.training_.imputer, self.range_.calls(x)), self.training_, may_be_training=True)
        return self.fit_.predict(new, self.distribution_, level)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
