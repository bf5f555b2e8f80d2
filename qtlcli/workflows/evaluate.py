"""`evaluate`: nested cross-validation, and with no --model the loci of Table 5 too."""

import logging

import numpy as np
import pandas as pd

from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort
from qtlcli.data.notes import NOTES
from qtlcli.errors import require_some
from qtlcli.evaluation import tables
from qtlcli.evaluation.feasibility import usable_traits
from qtlcli.evaluation.record import Evaluation
from qtlcli.evaluation.scores import score
from qtlcli.evaluation.validation import Validation, collect, validate_fold
from qtlcli.learn.models import MODELS, fitting_bytes, known
from qtlcli.qtl.methods import search_bytes
from qtlcli.report.evaluation import evaluation_report
from qtlcli.runtime.runner import Runner
from qtlcli.workflows import inputs, select
from qtlcli.workflows.run import start_run

log = logging.getLogger(__name__)
OUTPUTS = ("scores.csv", "predictions.csv", "folds.csv", "comparison.csv", *(f"table{n}.csv" for n in range(1, 5)))
_ADVICE = "Use a larger machine, fewer markers, or only lighter models, such as --model gblup or --model nd-lr."


def run(settings: Settings) -> None:
    models = known(settings.models or list(MODELS), list(MODELS), "model")
    with start_run("evaluate", settings, [*OUTPUTS, *(() if settings.models else select.OUTPUTS)]) as job:
        cohort = inputs.load(settings)
        folds = inputs.outer_folds(cohort, settings)
        traits, failures = usable_traits(cohort.trial, settings, folds)
        methods = [] if settings.models else ["nd", "cim", "mr", "sml", "bayes"]
        if methods:
            job.runner.check_memory(search_bytes(methods, cohort), _ADVICE)
            if not inputs.describe_population(cohort, settings):
                NOTES.info("Table 5 has no cim column: that needs a map in cM and one biparental cross.")
                methods.remove("cim")
        result = cross_validate(job.runner, Validation(cohort, settings, models, folds), traits)
        failures |= result.failures
        found = select.find_loci(job, cohort, methods, result.traits) if methods else None
        files = _files(result, cohort, folds) | (select.loci_files(found) if found else {})
        job.finish(files, evaluation_report(result, found), failures | (found.failures if found else {}))


def cross_validate(runner: Runner, shared: Validation, traits: list[str]) -> Evaluation:
    settings, trial = shared.settings, shared.cohort.trial
    size = fitting_bytes(shared.models, shared.cohort, settings.pcs)
    runner.check_memory(size, _ADVICE)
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


def _files(result: Evaluation, cohort: Cohort, folds: np.ndarray) -> dict[str, pd.DataFrame]:
    repeats = {f"repeat{repeat}": np.where(row > 0, row, np.nan) for repeat, row in enumerate(folds, 1)}
    return {
        "scores.csv": result.scores,
        "predictions.csv": result.predictions,
        "folds.csv": pd.DataFrame({"id": cohort.trial.ids} | repeats),
        "comparison.csv": result.comparison,
        **{f"table{number}.csv": table for number, table in result.tables.items()},
    }
