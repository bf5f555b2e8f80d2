"""`evaluate`: nested cross-validation, and with no --model the loci of Table 5 too."""

import numpy as np
import pandas as pd

from qtlcli.analyses import inputs, select
from qtlcli.analyses.cross_validation import MEMORY_ADVICE, cross_validate, outer_folds
from qtlcli.analyses.job import Job
from qtlcli.analyses.result import ReportedResult
from qtlcli.data.line_values import LineValues
from qtlcli.data.notes import NOTES
from qtlcli.errors import known
from qtlcli.prediction import tables
from qtlcli.prediction.evaluation import Evaluation
from qtlcli.prediction.folds import Folds
from qtlcli.prediction.models import ALL_MODELS, MODELS
from qtlcli.prediction.scores import size_scores
from qtlcli.prediction.validation import FOLD_COLUMNS
from qtlcli.report.evaluation import evaluation_report

OUTPUTS = (
    "scores.csv",
    "predictions.csv",
    "folds.csv",
    "comparison.csv",
    "panel_size.csv",
    *(f"table{n}.csv" for n in range(1, 5)),
)
_TABLE5 = ("nd", "cim", "mr", "sml", "bayes")


def evaluate(job: Job) -> ReportedResult:
    settings = job.settings
    models, cohort = known(settings.models or MODELS, ALL_MODELS, "model"), inputs.load_cohort(settings)
    folds, structure = outer_folds(cohort, settings), inputs.structure_of(cohort.population)
    traits = inputs.learnable_traits(job, cohort, folds)
    inputs.note_marker_limit(models, traits, settings.max_markers)
    inputs.note_kernel(models, cohort, settings.radial_lines)
    inputs.note_sex(cohort, traits)
    search = None
    if not settings.models:
        if not structure.cross:
            NOTES.info("Table 5 has no cim column: that needs a map in cM and one biparental cross.")
        search = select.plan_search(cohort, [name for name in _TABLE5 if name != "cim" or structure.cross], settings)
        job.runner.check_memory(search.task_bytes(), MEMORY_ADVICE)
    outcome, scores = cross_validate(job, inputs.trainers_for(cohort, settings), models, traits, folds)
    evaluation = Evaluation(
        noun=cohort.population.noun,
        level=settings.level,
        ranks=settings.ranks,
        group=settings.cv.group,
        traits=job.fail(traits, outcome.failures),
        predictions=outcome.predictions.drop(columns=FOLD_COLUMNS),
        scores=scores.drop(columns=list(tables.EXTRA_SCORES)),
        tables=tables.study_tables(scores),
        comparison=tables.comparison(scores),
        averages=tables.model_averages(scores),
        by_cell=folds.lines is None,
        in_classes=[trait for trait, own in outcome.predictions.groupby("trait", sort=False)["by_class"] if own.all()],
        panel_size=size_scores(outcome.by_size) if len(outcome.by_size) else None,
        adjusted_for=inputs.adjustments(cohort.values, settings),
        has_subpopulations=structure.has_subpopulations,
    )
    found = select.find_loci(job, search, evaluation.traits) if search else None
    outputs = _tables(evaluation, cohort.values, folds) | (select.loci_tables(found) if found else {})
    return job.reported("evaluate", outputs, evaluation_report(evaluation, found))


def _tables(evaluation: Evaluation, values: LineValues, folds: Folds) -> dict[str, pd.DataFrame]:
    return {
        "scores.csv": evaluation.scores,
        "predictions.csv": evaluation.predictions,
        "folds.csv": _folds_table(values, folds),
        "comparison.csv": evaluation.comparison,
        **({} if evaluation.panel_size is None else {"panel_size.csv": evaluation.panel_size}),
        **{f"table{number}.csv": table for number, table in evaluation.tables.items()},
    }


def _folds_table(values: LineValues, folds: Folds) -> pd.DataFrame:
    """As --folds-file takes it."""

    def table(numbers: np.ndarray, **trait: str) -> pd.DataFrame:
        repeats = {f"repeat{repeat}": np.where(row > 0, row, np.nan) for repeat, row in enumerate(numbers, 1)}
        return pd.DataFrame({"id": values.ids, **trait, **repeats})

    if folds.lines is not None:
        return table(folds.lines)
    parts = [table(own, trait=trait)[values.measured(trait)] for trait, own in folds.cells.items()]
    return pd.concat(parts, ignore_index=True)
