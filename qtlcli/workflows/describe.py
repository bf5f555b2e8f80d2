"""`describe`: the markers that a model needs."""

import logging
from pathlib import Path

import pandas as pd

from qtlcli.config import Settings
from qtlcli.errors import counted, listing
from qtlcli.evaluation.scores import beats_chance
from qtlcli.io.model_file import read_model
from qtlcli.io.results.atomic import check_target, deliver
from qtlcli.io.results.csv_out import csv_bytes
from qtlcli.learn.trained import Trained

log = logging.getLogger(__name__)
_MOST_LOGGED = 20
_SCORES = (
    "; in cross-validation r = {value_correlation:.2f}, lower to upper held {coverage:.0%} of the lines, "
    "and the interval of ranks {recall:.0%}"
)


def run(settings: Settings, model_file: str) -> None:
    check_target(settings.out, [Path(model_file)])
    trained = read_model(model_file)
    rows = [
        (model.trait, order, batch.markers[marker], batch.chromosome[marker], batch.position[marker])
        for batch, model in trained.in_order()
        for order, marker in enumerate(batch.needed(model), 1)
    ]
    log_models(trained)
    deliver(settings.out, csv_bytes(pd.DataFrame(rows, columns=["trait", "order", "marker", "chromosome", "position"])))


def log_models(trained: Trained) -> None:
    """What each trait's model is, and how well it did."""
    for index, (batch, model) in enumerate(trained.in_order()):
        size = f"{counted(len(model.distribution.values), 'line')} and {counted(len(batch.needed(model)), 'marker')}"
        scored = ""
        if scores := trained.scores.get(model.trait):
            scored = _SCORES.format(**scores)
            if not beats_chance(scores["value_correlation"], scores["n"]) and "within_group_correlation" not in scores:
                log.warning("%s: the model did no better than chance in cross-validation.", model.trait)
        if index < _MOST_LOGGED:
            log.info("%s: %s on %s%s.", model.trait, trained.model, size, scored)
        if model.fit.caution:
            log.warning("%s: %s.", model.trait, model.fit.caution)
    if trained.adjusted_for:
        log.warning(
            "Predictions and intervals are for the trait with %s regressed out, not for its measured value.",
            listing(trained.adjusted_for, 10),
        )
