"""`select`: find loci."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, known, require_some
from qtlcli.evaluation.feasibility import usable_traits
from qtlcli.qtl.methods import METHODS, Loci, Search, collect, search_bytes, search_trait
from qtlcli.report.loci import loci_report, table5
from qtlcli.workflows import inputs
from qtlcli.workflows.run import Run, start_run

log = logging.getLogger(__name__)
OUTPUTS = ("qtl.csv", "scan.csv", "table5.csv")


def run(settings: Settings) -> None:
    methods = known(settings.methods or ("nd", "bayes"), METHODS, "method")
    with start_run("select", settings, OUTPUTS) as job:
        cohort = inputs.load(settings)
        traits, failures = usable_traits(cohort.trial, settings)
        if not inputs.describe_population(cohort, settings) and "cim" in methods:
            raise InputError(
                "--method cim needs a map in cM and the lines of one biparental cross. "
                "Give --map, use --set data.cross=dh|bc|ril|f2 if they are one, or choose another method."
            )
        found = find_loci(job, cohort, methods, traits)
        job.finish(loci_files(found), loci_report(found), failures | found.failures)


def find_loci(job: Run, cohort: Cohort, methods: list[str], traits: list[str]) -> Loci:
    if (trial := cohort.trial).sex is not None:
        # A difference between the sexes would otherwise pass for loci on X.
        NOTES.info("Loci: sex is regressed out of the traits.")
        cohort = replace(cohort, trial=replace(trial, covariates=np.column_stack([trial.covariates, trial.sex])))
    search, size = Search(cohort, job.settings, methods), search_bytes(methods, cohort)
    found = collect(search, traits, job.runner.map("Finding loci", search_trait, search, traits, size))
    require_some(traits, found.failures)
    for caution in found.cautions:
        log.warning("%s", caution)
    return found


def loci_files(found: Loci) -> dict[str, pd.DataFrame]:
    return dict(zip(OUTPUTS, (found.loci, found.scan, table5(found))))
