"""The study's models: FCBF, a tuned linear learner, and cross-conformal intervals."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genotypes import FULL
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import Imputer
from qtlcli.markers.relationships import NewLines
from qtlcli.prediction.intervals import conformal_bounds
from qtlcli.prediction.prediction import Prediction
from qtlcli.prediction.ranks import Distribution
from qtlcli.prediction.study.learners import Learner, cumulative, multiclass, svor, svr
from qtlcli.prediction.study.search import InnerSearch

LEARNERS: dict[str, Learner] = {
    "svr": svr.SVR,
    "svor": svor.SVOR,
    "lr": multiclass.LR,
    "svm": multiclass.SVM,
    "nd-lr": cumulative.ND_LR,
    "nd-svm": cumulative.ND_SVM,
}


@dataclass(frozen=True)
class LinearFit:
    learner: str
    selected: bool
    cost: float
    epsilon: float
    markers: np.ndarray
    weights: np.ndarray  # outputs x (markers + 1)
    residuals: np.ndarray  # sorted: observed less predicted, in the inner folds
    caution: str = ""

    @property
    def is_panel(self) -> bool:
        return self.selected

    def slopes(self, imputer: Imputer, training: Dosages | None, distribution: Distribution) -> np.ndarray:
        """Between a quarter of the range below each marker's mean, and as much above."""
        middle, steps = self.weights @ np.append(imputer.mean[self.markers] / FULL, 1), self.weights[:, :-1].T / 4
        readings = (LEARNERS[self.learner].read(middle + step, distribution.even.k) for step in (steps, -steps))
        high, low = (distribution.even.value_at(reading.percentile) for reading in readings)
        return 2 * (high - low)

    def predict(
        self, new: NewLines, distribution: Distribution, level: float, errors: np.ndarray | None = None
    ) -> Prediction:
        """With cross-conformal intervals, which are alike for all lines."""
        imputer, learner = new.dosages.imputer, LEARNERS[self.learner]
        # A marker panel is typed on its own, so nothing is imputed from other markers, here or in validation.
        x = (new.dosages.unlinked() if self.selected else new.dosages).shares(self.markers)
        x = np.where(np.isnan(x), imputer.mean[self.markers] / FULL, x)
        reading = learner.read(x @ self.weights[:, :-1].T + self.weights[:, -1], distribution.even.k)
        percentile = reading.percentile.clip(0, 100)
        predicted = distribution.even.value_at(percentile)
        lower, upper = (predicted + bound for bound in conformal_bounds(self.residuals, level))
        if distribution.by_class:
            percentile = distribution.percentile_at(predicted)
        given = predicted, percentile, reading.rank, lower, upper, reading.probabilities
        return Prediction(*given, "study's interval" if learner.nondeterministic else "one rank")


def fit_linear(search: InnerSearch, name: str, *, selected: bool = False, max_markers: int | None = None) -> LinearFit:
    """Tune the named learner, on FCBF's list or if `selected` on its best prefix, and fit it to all the lines."""
    learner, whole = LEARNERS[name], search.whole
    choice = search.tune_prefix(learner, max_markers) if selected else search.tune(learner)
    x = whole.x[:, [*range(choice.size), -1]]
    weights = learner.fit(x, whole.targets, choice.at(np.array([choice.size])), True)[0]
    markers = whole.markers[: choice.size]
    return LinearFit(name, selected, choice.cost, choice.epsilon, markers, weights, search.residuals(choice))
