"""The study's models: FCBF, a tuned linear learner, and cross-conformal intervals."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genotypes import FULL
from qtlcli.learn.forecast import Forecast, NewLines
from qtlcli.learn.intervals import conformal_bounds
from qtlcli.learn.learners import Learner, cumulative, multiclass, svor, svr
from qtlcli.learn.ranks import Distribution
from qtlcli.learn.search import final_weights, tune, tune_prefix
from qtlcli.learn.training import Training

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

    def forecast(self, new: NewLines, distribution: Distribution, level: float) -> Forecast:
        panel, learner = new.panel, LEARNERS[self.learner]
        if self.selected:
            # A marker panel is typed on its own, so no other marker may fill its gaps, here or in validation.
            panel = panel.unlinked()
        x = panel.dosages(new.calls, self.markers)
        x = np.where(np.isnan(x), panel.mean[self.markers] / FULL, x)
        reading = learner.read(x @ self.weights[:, :-1].T + self.weights[:, -1], distribution.k)
        percentile = reading.percentile.clip(0, 100)
        predicted = distribution.value_at(percentile)
        lower, upper = (predicted + bound for bound in conformal_bounds(self.residuals, level))
        return Forecast(
            predicted, percentile, reading.rank, lower, upper, reading.probabilities, learner.nondeterministic
        )


def fit_linear(training: Training, learner: str, selected: bool = False) -> LinearFit:
    choice = (tune_prefix if selected else tune)(LEARNERS[learner], training)
    residuals = [
        sample.held_value - sample.distribution.value_at(percentiles)
        for sample, percentiles in zip(training.inner, choice.percentiles)
    ]
    weights = final_weights(LEARNERS[learner], training, choice)
    markers = training.whole.markers[: choice.size]
    return LinearFit(
        learner, selected, choice.cost, choice.epsilon, markers, weights, np.sort(np.concatenate(residuals))
    )
