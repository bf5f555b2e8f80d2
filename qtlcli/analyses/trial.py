"""`trial`: from raw plots to line values, with the quality of each environment."""

from qtlcli.analyses.inputs import usable_traits
from qtlcli.analyses.job import Job
from qtlcli.analyses.plots import fit_trials, load_plots
from qtlcli.analyses.result import ReportedResult
from qtlcli.data.notes import NOTES
from qtlcli.errors import listing
from qtlcli.report.trial import trial_report
from qtlcli.trials.line_values import note_fit
from qtlcli.trials.tables import TrialTables, trial_tables

OUTPUTS = ("values.csv", "by_environment.csv", "quality.csv", "variances.csv", "outliers.csv")


def trial(job: Job) -> ReportedResult:
    plots = load_plots(job.settings)
    results, parts = fit_trials(plots, job.settings), []
    usable_traits(job, list(plots.traits), {result.name: result.failure for result in results if result.failure})
    for result in results:
        if result.trial and result.estimates:
            note_fit(result.name, result.trial, result.estimates)
            parts.append(trial_tables(plots, result.name, result.trial, result.estimates))
    if plots.covariates:
        NOTES.warning(
            "Still in the values, being fixed for a line: %s. The other commands regress that out.",
            listing(plots.covariates),
        )
    tables = TrialTables.joined(parts)
    outputs = {name: getattr(tables, name.removesuffix(".csv")) for name in OUTPUTS}
    return job.reported("trial", outputs, trial_report(tables, plots.noun))
