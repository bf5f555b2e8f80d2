"""Checks, before any long work, that there is enough to learn from."""

import numpy as np

from qtlcli.errors import counted


def too_few_values(values: np.ndarray) -> str:
    """Why there is nothing to learn from a trait's values (lines, NaN where missing), or nothing."""
    measured = values[~np.isnan(values)]
    if (distinct := len(np.unique(measured))) > 1:
        return ""
    return f"{counted(distinct, 'distinct value')} in {counted(len(measured), 'line')}; leave the trait out"


def too_few_lines(
    measured: np.ndarray,
    *,
    ranks: int,
    inner_folds: int,
    covariates: int,
    folds: np.ndarray | None = None,
) -> str:
    """Why the `measured` lines cannot train a model in each of the `folds` (repeats x lines), or nothing."""
    trainings = [measured]
    if folds is not None:
        trainings = [
            measured & (row > 0) & (row != fold) for row in folds for fold in np.unique(row[measured & (row > 0)])
        ]
    least = min((int(lines.sum()) for lines in trainings), default=0)
    if least < (needed := max(inner_folds, 3 * ranks, 2 * (covariates + 1))):
        return (
            f"{counted(least, 'line')} to train on, too few for {ranks} ranks, {inner_folds} inner folds and any "
            f"covariates, which need {needed}; add lines, or lower ranks, cv.inner_folds or pcs"
        )
    return ""
