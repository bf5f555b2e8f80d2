"""`discretize`: line values, percentiles and ranks."""

import numpy as np
import pandas as pd

from qtlcli.analyses import inputs
from qtlcli.analyses.job import Job
from qtlcli.analyses.plots import load_plots, values_of
from qtlcli.analyses.result import FileResult
from qtlcli.mixed.fixed import CovariateEffects
from qtlcli.prediction.feasibility import too_few_values
from qtlcli.prediction.ranks import Distribution


def discretize(job: Job) -> FileResult:
    """With genotypes, only the lines that have them are ranked, as in the other commands."""
    settings = job.settings
    if settings.data.genotypes:
        values = inputs.load_cohort(settings).values
    else:
        values = values_of(load_plots(settings), settings)
    failures = {name: why for name, own in values.traits.items() if (why := too_few_values(own))}
    tables = []
    for trait in inputs.usable_traits(job, list(values.traits), failures):
        own = values.take(np.flatnonzero(values.measured(trait)), [trait])
        measured = own.traits[trait], own.covariates
        adjusted = CovariateEffects.estimate(*measured).remove(*measured)
        distribution = Distribution.of_trait(adjusted, settings.ranks, adjusted=own.covariates.size > 0)
        percentile, rank = distribution.place(adjusted)
        columns = {"id": own.ids, "trait": trait, "value": adjusted, "percentile": percentile, "rank": rank + 1}
        tables.append(pd.DataFrame(columns))
    return job.single("ranks.csv", pd.concat(tables, ignore_index=True))
