"""`nd-bayes`: a few large effects, many small ones and a kernel term, with one prior for all data."""

from dataclasses import replace

import numpy as np

from qtlcli.mixed.kinship_model import KinshipModel
from qtlcli.prediction.genomic.fit import GenomicFit, genomic_fit
from qtlcli.prediction.genomic.interactions import fit_interactions
from qtlcli.prediction.genomic.posterior import MARKERS_A_SWEEP, Prior, RotatedMarkers, sample
from qtlcli.prediction.genomic.term import KinshipTerm
from qtlcli.prediction.genomic.transformation import Transformation

PRIOR = Prior(
    sizes=(0.005, 0.05, 0.5), expected=(30, 10, 3), firmness=0.1, scale=0.1, scale_shape=2, genetic=0.05, noise=0.03
)
DRAWS = 100
_TO_PREDICT = 400  # markers a sweep. A prediction sums over linked markers, so it settles before each one's effect does


def fit_bayes(
    values: np.ndarray,
    markers: RotatedMarkers,
    *,
    fixed: np.ndarray,
    sweeps: int,
    seed: tuple[int, ...],
    errors: np.ndarray | None = None,
    group_folds: np.ndarray | None = None,
    for_effects: bool = False,
) -> GenomicFit:
    """`values` (lines), with standard `errors`, have the orthonormal `fixed` (lines x rank) regressed out.

    The kinship holds any weights. `group_folds` are inner folds that keep groups whole. `for_effects`, it samples
    until single markers' effects have settled too.
    """
    kinship = markers.kinship
    scale = Transformation.fitted(values, kinship.basis)
    drawn = sample(
        scale.to_model(values),
        markers,
        PRIOR,
        fixed=fixed,
        draws=DRAWS,
        sweeps=sweeps,
        seed=seed,
        markers_a_sweep=MARKERS_A_SWEEP if for_effects else _TO_PREDICT,
    )
    effects = np.empty((len(drawn.effects) + 1, len(markers.order)), np.float32)
    effects[0, markers.order], effects[1:, markers.order] = drawn.mean_effect, drawn.effects
    means = drawn.residuals.mean(axis=0), drawn.variances.mean(axis=0)
    model = KinshipModel(kinship.basis, *means, float(drawn.genetic.mean()), float(drawn.noise.mean()))
    duals = np.vstack([drawn.mean_dual, drawn.genetic * drawn.residuals / drawn.variances])
    term = KinshipTerm.of(kinship, model.genetic, duals, model.residual / model.genetic)
    fit = genomic_fit(values, scale, model, term, fixed=fixed, errors=errors, group_folds=group_folds)
    if not for_effects:
        fit = replace(fit, interactions=fit_interactions(scale.to_model(values), kinship, fixed, group_folds))
    offset = -float(markers.offsets @ drawn.mean_effect)  # new lines are centred without weights
    predictive = fit.predictive.shifted(offset)
    explained = float(((kinship.basis.rotate(scale.to_model(values)) - drawn.residuals) ** 2).mean())
    return replace(fit, predictive=predictive, effects=effects, marker_variance=explained, caution=drawn.caution)
