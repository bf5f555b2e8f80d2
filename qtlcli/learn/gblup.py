"""Genomic BLUP, with variances by REML."""

import numpy as np

from qtlcli.learn.genomic import GenomicFit, error_shape, unexplained
from qtlcli.learn.scale import Scale
from qtlcli.learn.training import Training


def reml(y: np.ndarray, eigenvalues: np.ndarray, spent: np.ndarray) -> tuple[float, float]:
    """The genetic and noise variances of a centred trait in a kernel's eigenbasis, less its `spent` shares."""
    low, high, freedom = -9.0, 6.0, len(y) - 1 - spent.sum()
    for _ in range(4):  # a grid of log ratios, narrowed each time; the likelihood can have two peaks
        grid = np.linspace(low, high, 31)
        relative = 1 + np.exp(grid)[:, None] * eigenvalues
        noise = (y**2 / relative).sum(axis=1) / freedom
        best = int(np.argmin(freedom * np.log(noise) + np.log(relative) @ (1 - spent)))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, 30)]
    return float(np.exp(grid[best]) * noise[best]), float(noise[best])


def fit_gblup(training: Training) -> GenomicFit:
    spectrum = training.lines.additive
    scale = Scale.plain(training.values)
    y = spectrum.rotate(scale.to_model(training.values))
    genetic, noise = reml(y, spectrum.values, training.lines.spent(spectrum))
    variances = genetic * spectrum.values + noise
    duals, shape = (genetic * y / variances)[None], error_shape(spectrum, y, variances)
    noise = unexplained(training.lines, spectrum, y, variances, noise)
    return GenomicFit(spectrum, scale, genetic, noise, duals, genetic**2 / variances, None, shape)
