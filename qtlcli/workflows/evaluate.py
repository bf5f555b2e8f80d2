"""`evaluate`: nested cross-validation, and with no --model the loci of Table 5 too."""

import numpy as np
import pandas as pd

from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort
from qtlcli.data.notes import NOTES
from qtlcli.errors import known
from qtlcli.evaluation.feasibility import usable_traits
from qtlcli.evaluation.record import Evaluation
from qtlcli.evaluation.validation import Validation
from qtlcli.learn.models import MODELS
from qtlcli.qtl.methods import search_bytes
from qtlcli.report.evaluation import evaluation_report
from qtlcli.workflows import inputs, select
from qtlcli.workflows.cross_validation import MEMORY_ADVICE, cross_validate
from qtlcli.workflows.run import start_run

OUTPUTS = ("scores.csv", "predictions.csv", "folds.csv", "comparison.csv", *(f"table{n}.csv" for n in range(1, 5)))


def run(settings: Settings) -> None:
    models = known(settings.models or MODELS, MODELS, "model")
    with start_run("evaluate", settings, [*OUTPUTS, *(() if settings.models else select.OUTPUTS)]) as job:
        cohort = inputs.load(settings)
        folds = inputs.outer_folds(cohort, settings)
        traits, failures = usable_traits(cohort.trial, settings, folds)
        methods = [] if settings.models else ["nd", "cim", "mr", "sml", "bayes"]
        if methods:
            job.runner.check_memory(search_bytes(methods, cohort), MEMORY_ADVICE)
            if not inputs.describe_population(cohort, settings):
                NOTES.info("Table 5 has no cim column: that needs a map in cM and one biparental cross.")
                methods.remove("cim")
        result = cross_validate(job.runner, Validation(cohort, settings, models, folds), traits)
        failures |= result.failures
        found = select.find_loci(job, cohort, methods, result.traits) if methods else None
        files = _files(result, cohort, folds) | (select.loci_files(found) if found else {})
        job.finish(files, evaluation_report(result, found), failures | (found.failures if found else {}))


def _files(result: Evaluation, cohort: Cohort, folds: np.ndarray) -> dict[str, pd.DataFrame]:
    repeats = {f"repeat{repeat}": np.where(row > 0, row, np.nan) for repeat, row in enumerate(folds, 1)}
    return {
        "scores.csv": result.scores,
        "predictions.csv": result.predictions,
        "folds.csv": pd.DataFrame({"id": cohort.trial.ids} | repeats),
        "comparison.csv": result.comparison,
        **{f"table{number}.csv": table for number, table in result.tables.items()},
    }
