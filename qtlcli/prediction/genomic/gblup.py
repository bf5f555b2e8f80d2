"""Genomic BLUP, with variances by REML."""

import numpy as np

from qtlcli.markers.kinship import Kinship
from qtlcli.mixed.kinship_model import reml
from qtlcli.prediction.genomic.fit import GenomicFit, genomic_fit
from qtlcli.prediction.genomic.term import KinshipTerm
from qtlcli.prediction.genomic.transformation import Transformation


def fit_gblup(
    values: np.ndarray,
    kinship: Kinship,
    *,
    fixed: np.ndarray,
    errors: np.ndarray | None = None,
    group_folds: np.ndarray | None = None,
) -> GenomicFit:
    """`values` (lines), with standard `errors`, have the orthonormal `fixed` (lines x rank) regressed out.

    The kinship holds any weights. `group_folds` are inner folds that keep groups whole.
    """
    scale = Transformation.standardising(values)
    model = reml(scale.to_model(values), kinship.basis, fixed)
    duals = (model.genetic * model.rotated / model.variances)[None]
    term = KinshipTerm.of(kinship, model.genetic, duals, model.residual / model.genetic)
    return genomic_fit(values, scale, model, term, fixed=fixed, errors=errors, group_folds=group_folds)
