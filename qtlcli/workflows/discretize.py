"""`discretize`: line values, percentiles and ranks."""

import numpy as np
import pandas as pd

from qtlcli.config import Settings
from qtlcli.config.load import input_paths
from qtlcli.errors import raise_failures
from qtlcli.evaluation.feasibility import usable_traits
from qtlcli.io.cohort import read_cohort, require
from qtlcli.io.results.atomic import check_target, deliver
from qtlcli.io.results.csv_out import csv_bytes
from qtlcli.io.tables.phenotypes import read_phenotypes
from qtlcli.io.trial import build_trial
from qtlcli.learn.covariates import adjust
from qtlcli.learn.ranks import Distribution


def run(settings: Settings) -> None:
    """With genotypes, only the lines that have them are ranked, as in the other commands."""
    data = settings.data
    check_target(settings.out, input_paths(settings))
    if data.genotypes:
        trial = read_cohort(settings).trial
    else:
        trial = build_trial(read_phenotypes(require(data.phenotypes, "phenotypes"), data), data, settings.cv.group)
    traits, failures = usable_traits(trial, settings, learning=False)
    tables = []
    for trait in traits:
        rows = np.flatnonzero(~np.isnan(trial.traits[trait]))
        values = adjust(trial.traits[trait], trial.covariates, rows, rows)
        percentile, rank = Distribution.of(values, settings.ranks).place(values)
        ids = [trial.ids[row] for row in rows]
        tables.append(
            pd.DataFrame({"id": ids, "trait": trait, "value": values, "percentile": percentile, "rank": rank + 1})
        )
    deliver(settings.out, csv_bytes(pd.concat(tables)))
    raise_failures(failures, settings.out)
