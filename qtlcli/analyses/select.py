"""`select`: find loci."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from qtlcli.analyses import inputs
from qtlcli.analyses.job import Job
from qtlcli.analyses.result import ReportedResult
from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, known
from qtlcli.io.tables.headers import PEOPLE, plain_name
from qtlcli.mixed.fixed import indicators
from qtlcli.qtl.methods import METHODS, Search, search_trait
from qtlcli.qtl.tables import FoundLoci, table5
from qtlcli.report.loci import loci_report

log = logging.getLogger(__name__)
OUTPUTS = ("qtl.csv", "scan.csv", "table5.csv")


def select(job: Job) -> ReportedResult:
    settings = job.settings
    methods, cohort = known(settings.methods or ("nd", "bayes"), METHODS, "method"), inputs.load_cohort(settings)
    traits, structure = inputs.learnable_traits(job, cohort), inputs.structure_of(cohort.population)
    inputs.note_structure(structure)
    if not structure.cross and "cim" in methods:
        raise InputError(
            "--method cim needs a map in cM and the lines of one biparental cross. "
            "Give --map, use --set data.cross=dh|bc|ril|f2 if they are one, or choose another method."
        )
    found = find_loci(job, plan_search(cohort, methods, settings), traits)
    return job.reported("select", loci_tables(found), loci_report(found))


def plan_search(cohort: Cohort, methods: list[str], settings: Settings) -> Search:
    sex, named = cohort.population.sex, set(map(plain_name, cohort.values.covariate_names))
    if sex is not None and 2 <= len(set(sex) - {""}) <= 4 and named.isdisjoint(PEOPLE["sex"]):
        # A difference between the sexes would otherwise pass for loci on X.
        NOTES.info("Loci: sex is regressed out of the traits.")
        covariates = np.column_stack([cohort.values.covariates, indicators(sex)])
        cohort = replace(cohort, values=replace(cohort.values, covariates=covariates))
    options = settings.loci
    return Search(
        trainers=inputs.trainers_for(cohort, settings),
        methods=methods,
        permutations=options.permutations,
        alpha=options.alpha,
        cofactors=options.cofactors,
        window=options.window,
        step=options.step,
        bootstraps=options.bootstraps,
    )


def find_loci(job: Job, search: Search, traits: list[str]) -> FoundLoci:
    results = job.runner.map("Finding loci", search_trait, search, traits, search.task_bytes())
    job.fail(traits, {result.trait: result.failure for result in results if result.failure})
    for result in results:
        for own in result.methods:
            if own.caution:
                log.warning("%s, %s: %s.", result.trait, own.method, own.caution)
    return FoundLoci.of(search, results)


def loci_tables(found: FoundLoci) -> dict[str, pd.DataFrame]:
    return dict(zip(OUTPUTS, (found.loci, found.scan, table5(found))))
