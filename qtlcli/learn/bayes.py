"""`nd-bayes`: a few large effects, many small ones and a kernel term, with one prior for all data."""

import numpy as np

from qtlcli.learn.genomic import GenomicFit, error_shape, unexplained
from qtlcli.learn.posterior import Prior, sample, unsettled
from qtlcli.learn.scale import Scale
from qtlcli.learn.training import Training

PRIOR = Prior(
    sizes=(0.005, 0.05, 0.5), expected=(30, 10, 3), firmness=0.1, scale=0.1, scale_shape=2, genetic=0.05, noise=0.03
)
_DRAWS = 100


def fit_bayes(training: Training) -> GenomicFit:
    lines = training.lines
    scale = Scale.fitted(training.values, lines.radial)
    drawn = sample(lines, scale.to_model(training.values), PRIOR, _DRAWS, training.settings.sweeps)
    effects = np.empty((len(drawn.effects) + 1, len(lines.panel)), np.float32)
    effects[0, lines.genome_order], effects[1:, lines.genome_order] = drawn.mean_effect, drawn.effects
    residuals, variances = drawn.residuals.mean(axis=0), drawn.variances.mean(axis=0)
    return GenomicFit(
        spectrum=lines.radial,
        scale=scale,
        genetic=float(drawn.genetic.mean()),
        noise=unexplained(lines, lines.radial, residuals, variances, float(drawn.noise.mean())),
        duals=np.vstack([drawn.mean_dual, drawn.genetic * drawn.residuals / drawn.variances]),
        learned=(drawn.genetic**2 / drawn.variances).mean(axis=0),
        effects=effects,
        shape=error_shape(lines.radial, residuals, variances),
        caution=unsettled(drawn),
    )
