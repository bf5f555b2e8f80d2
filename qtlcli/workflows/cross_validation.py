"""Run the folds and score them, for `evaluate` and for `fit --validate`."""

import logging

import numpy as np

from qtlcli.errors import require_some
from qtlcli.evaluation import tables
from qtlcli.evaluation.record import Evaluation
from qtlcli.evaluation.scores import score
from qtlcli.evaluation.validation import Validation, collect, validate_fold
from qtlcli.learn.models import fitting_bytes
from qtlcli.runtime.runner import Runner
from qtlcli.workflows import inputs

log = logging.getLogger(__name__)
MEMORY_ADVICE = "Use a larger machine, fewer markers, or only lighter models, such as --model gblup or --model nd-lr."


def cross_validate(runner: Runner, shared: Validation, traits: list[str]) -> Evaluation:
    settings, trial = shared.settings, shared.cohort.trial
    size = fitting_bytes(shared.models, shared.cohort, settings.pcs)
    runner.check_memory(size, MEMORY_ADVICE)
    tasks = shared.tasks(traits)
    outcome = collect(shared, traits, tasks, runner.map("Cross-validation", validate_fold, shared, tasks, size))
    require_some(traits, outcome.failures)
    for caution in outcome.cautions:
        log.warning("%s", caution)
    if np.isinf(outcome.predictions["upper"] - outcome.predictions["lower"]).any():
        log.warning("Some intervals are unbounded: there are too few lines for --level %g.", settings.level)
    groups = None if trial.groups is None else dict(zip(trial.ids, trial.groups.tolist()))
    scores = score(outcome.predictions, settings.ranks, settings.beta, groups)
    return Evaluation(
        settings=settings,
        traits=[trait for trait in traits if trait not in outcome.failures],
        failures=outcome.failures,
        predictions=outcome.predictions.drop(columns=["markers", "fcbf"]),
        scores=scores.drop(columns=list(tables.EXTRA_SCORES)),
        tables=tables.study_tables(scores),
        comparison=tables.comparison(scores),
        averages=tables.model_averages(scores),
        adjusted_for=inputs.adjustments(shared.cohort, settings),
        is_structured=inputs.whole_genome(shared.cohort, settings).is_structured,
    )
