"""Draws from: trait = mean + sparse marker effects + radial kernel term + noise."""

from dataclasses import dataclass

import numpy as np

from qtlcli.kernels.gibbs import sample_effects
from qtlcli.learn.training import Lines

_MARKERS_A_SWEEP = 2000


@dataclass(frozen=True)
class Prior:
    """For a trait of variance 1, on markers of mean variance 1."""

    sizes: tuple[float, ...]  # the components' variances, as multiples of the scale
    expected: tuple[float, ...]  # how many markers each is expected to hold
    firmness: float  # the Dirichlet's total weight on those, over their expected number
    scale: float
    scale_shape: float
    genetic: float  # rates of the variances' inverse-gamma priors
    noise: float
    shape: float = 1.0


@dataclass(frozen=True)
class Posterior:
    """On the standardised trait. Markers are in genome order, and lines in the eigenbasis."""

    effects: np.ndarray  # draws x markers
    residuals: np.ndarray  # draws x lines: the trait less the marker effects
    genetic: np.ndarray  # draws x 1
    noise: np.ndarray  # draws x 1
    variances: np.ndarray  # draws x lines: of the residuals
    mean_effect: np.ndarray
    mean_dual: np.ndarray
    r_hat: float


def sample(lines: Lines, trait: np.ndarray, prior: Prior, draws: int, sweeps: int) -> Posterior:
    """`trait` has mean 0 and variance 1."""
    spectrum = lines.radial
    z, markers, n = lines.rotated, len(lines.panel), len(trait)
    y = spectrum.rotate(trait)
    marker_variance = spectrum.norms.mean() / markers
    expected = np.minimum(prior.expected, markers / (2 * len(prior.expected)))
    concentration = prior.firmness * np.array([markers - expected.sum(), *expected])
    rates = np.array([prior.shape, prior.genetic, prior.noise, prior.scale_shape, prior.scale * prior.scale_shape])
    draws = min(draws, sweeps - sweeps // 4)
    kept = np.zeros((draws, markers), np.float32), np.zeros((draws, n)), np.zeros((draws, 2))
    means = np.zeros(markers), np.zeros(n)
    seed = int(np.random.default_rng((*lines.seed, 3)).integers(2**31))
    sizes, stride = np.array([0, *prior.sizes]) / marker_variance, min(-(-markers // _MARKERS_A_SWEEP), 12)
    spent = lines.spent(spectrum) if lines.covariate_basis.size else np.zeros(0)
    sample_effects(
        z.codes,
        z.by_marker,
        z.by_direction,
        y,
        spectrum.values,
        spent,
        sizes,
        concentration,
        rates,
        sweeps,
        stride,
        seed,
        *kept,
        *means,
    )
    effects, residuals, (genetic, noise) = kept[0], kept[1], kept[2].T[:, :, None]
    variances = genetic * spectrum.values + noise
    r_hat = _split_r_hat(y - residuals * noise / variances, (noise * (1 - noise / variances)).mean())
    return Posterior(effects, residuals, genetic, noise, variances, *means, r_hat)


def _split_r_hat(fitted: np.ndarray, conditional_variance: float) -> float:
    """Do the chain's two halves agree about the lines' genetic values? Near 1 if so."""
    halves = np.array(np.split(fitted[: len(fitted) // 2 * 2], 2))
    within = halves.var(axis=1).mean() + conditional_variance
    return float(np.sqrt(1 + halves.mean(axis=1).var(axis=0, ddof=1).mean() / within))


def unsettled(drawn: Posterior) -> str:
    """A warning, or nothing."""
    return "the sampler had not settled (split R-hat above 1.1); raise `sweeps`" if drawn.r_hat > 1.1 else ""
