"""Genomic BLUP, with variances by REML."""

import numpy as np

from qtlcli.markers.kinship import Kinship
from qtlcli.mixed.kinship_model import reml
from qtlcli.prediction.genomic.fit import GenomicFit, KinshipTerm, error_shape, unexplained_variance
from qtlcli.prediction.genomic.transformation import Transformation


def fit_gblup(
    values: np.ndarray, kinship: Kinship, *, fixed: np.ndarray, group_folds: np.ndarray | None = None
) -> GenomicFit:
    """`values` (lines) have the orthonormal `fixed` (lines x rank) regressed out. `group_folds` keep groups whole."""
    scale = Transformation.standardising(values)
    model = reml(scale.to_model(values), kinship.basis, fixed)
    duals = (model.genetic * model.rotated / model.variances)[None]
    term = KinshipTerm(kinship, model.genetic, duals, model.genetic**2 / model.variances)
    return GenomicFit(scale, term, None, unexplained_variance(model, fixed, group_folds), error_shape(model))
