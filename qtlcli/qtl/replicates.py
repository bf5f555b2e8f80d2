"""Copies of one genotype share more than their markers show, so a scan must count them once."""

from dataclasses import replace

import numpy as np

from qtlcli.data.cohort import Cohort


def pooled(cohort: Cohort, originals: np.ndarray) -> Cohort:
    """Only the lines that are named in `originals` (lines), each with the mean values and covariates of its copies."""
    kept, group = np.unique(originals, return_inverse=True)

    def mean(values: np.ndarray) -> np.ndarray:
        known = ~np.isnan(values)
        counts = np.bincount(group, known)
        return np.bincount(group, np.where(known, values, 0)) / np.where(counts, counts, np.nan)

    whole, values = cohort.values, cohort.values.take(kept)
    traits, precision = ({name: mean(own) for name, own in table.items()} for table in (whole.traits, whole.precision))
    covariates = np.array([mean(column) for column in whole.covariates.T]).reshape(-1, len(kept)).T
    return Cohort(
        cohort.population.take(kept), replace(values, traits=traits, precision=precision, covariates=covariates)
    )
