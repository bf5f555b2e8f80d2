"""`describe`: the markers that a model needs."""

import logging

import numpy as np

from qtlcli.analyses.job import Job
from qtlcli.analyses.result import FileResult
from qtlcli.errors import counted, listing
from qtlcli.prediction.model import FittedModel
from qtlcli.prediction.scores import beats_chance

log = logging.getLogger(__name__)
_MOST_LOGGED = 20
_SCORES = (
    "; in cross-validation r = {value_correlation:.2f}, and the intervals held {coverage:.0%} of the values "
    "and {recall:.0%} of the ranks"
)


def describe(job: Job, fitted: FittedModel) -> FileResult:
    log_models(fitted)
    return job.single("markers.csv", fitted.marker_table())


def log_models(fitted: FittedModel) -> None:
    """What each trait's model is, and how well it did."""
    alike: dict[str, list[str]] = {}
    for batch, model in fitted.in_order():
        size = f"{counted(len(model.distribution.values), 'line')} and {counted(len(batch.needed(model)), 'marker')}"
        scored = ""
        if scores := fitted.scores.get(model.trait):
            scored = _SCORES.format(**scores)
            if not beats_chance(scores["value_correlation"], scores["n"]) and "within_group_correlation" not in scores:
                log.warning("%s: the model did no better than chance in cross-validation.", model.trait)
        alike.setdefault(size + scored, []).append(model.trait)
        if model.fit.caution:
            log.warning("%s: %s.", model.trait, model.fit.caution)
    for about, traits in list(alike.items())[:_MOST_LOGGED]:
        log.info("%s: %s on %s.", listing(traits), fitted.name, about)
    if (table := fitted.genetic_correlations()).count().sum() > 1:
        pairs = table.where(np.tri(len(table), k=-1, dtype=bool).T).stack().dropna().sort_values(ascending=False)
        ends = pairs.iloc[sorted({0, len(pairs) - 1})].items()
        log.info("Genetic correlation: %s.", " down to ".join(f"{r:.2f} for {a} and {b}" for (a, b), r in ends))
    if fitted.adjusted_for:
        log.warning(
            "Predictions and intervals are for the trait with %s regressed out, not for its measured value.",
            listing(fitted.adjusted_for, 10),
        )
