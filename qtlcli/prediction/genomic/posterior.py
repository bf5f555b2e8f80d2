"""Draws from: trait = mean + sparse marker effects + radial kernel term + noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from qtlcli.kernels.gibbs import quantise, sample_effects
from qtlcli.markers.dosages import Dosages, marker_blocks, span
from qtlcli.markers.kinship import Kinship

_MARKERS_A_SWEEP = 2000


@dataclass(frozen=True)
class RotatedMarkers:
    """Centred dosages in a kinship's eigenbasis: by_marker[j] x codes[j, i] x by_direction[i].

    The sampler's speed is that of reading this matrix, so it has one byte an entry. Rounding adds about a
    ten-thousandth to a marker's variance, far less than sampling does.
    """

    kinship: Kinship
    order: np.ndarray  # the imputer's markers, in the order of the rows
    codes: np.ndarray  # markers x directions, padded with zeros to fill whole vector registers
    by_marker: np.ndarray
    by_direction: np.ndarray
    offsets: np.ndarray  # markers: the weighted means of the centred dosages, which are 0 without weights

    @classmethod
    def of(cls, dosages: Dosages, kinship: Kinship, order: np.ndarray) -> "RotatedMarkers":
        offsets = np.empty(len(order))

        def rotated(rows: slice) -> np.ndarray:
            plain = dosages.centred(order[rows])
            centred = kinship.basis.centred(plain)
            offsets[rows] = plain[:, 0] - centred[:, 0]
            return centred @ kinship.basis.vectors.T

        return replace(cls.of_rows(rotated, kinship, order), offsets=offsets)

    @classmethod
    def of_rows(cls, rotated: Callable[[slice], np.ndarray], kinship: Kinship, order: np.ndarray) -> "RotatedMarkers":
        """`rotated` gives any run of the markers as a new float32 array, markers x directions."""
        lines = len(kinship.norms)
        by_direction = np.sqrt(kinship.basis.values + 0.01)
        codes, by_marker = np.zeros((len(order), -(-lines // 32) * 32), np.int8), np.empty(len(order))
        for rows in map(span, marker_blocks(len(order), lines)):
            quantise(rotated(rows), by_direction.astype(np.float32), codes[rows], by_marker[rows])
        return cls(kinship, order, codes, by_marker, by_direction, np.zeros(len(order)))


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

    @property
    def caution(self) -> str:
        """A warning, or nothing."""
        return "the sampler had not settled (split R-hat above 1.1); raise `sweeps`" if self.r_hat > 1.1 else ""


def sample(
    trait: np.ndarray,
    z: RotatedMarkers,
    prior: Prior,
    *,
    fixed: np.ndarray,
    draws: int,
    sweeps: int,
    seed: tuple[int, ...],
) -> Posterior:
    """`trait` (lines) has mean 0 and variance 1, with the orthonormal `fixed` (lines x rank) regressed out."""
    basis, markers, n = z.kinship.basis, len(z.order), len(trait)
    y = basis.rotate(trait)
    marker_variance = z.kinship.norms.mean() / markers
    expected = np.minimum(prior.expected, markers / (2 * len(prior.expected)))
    concentration = prior.firmness * np.array([markers - expected.sum(), *expected])
    rates = np.array([prior.shape, prior.genetic, prior.noise, prior.scale_shape, prior.scale * prior.scale_shape])
    draws = min(draws, sweeps - sweeps // 4)
    kept = np.zeros((draws, markers), np.float32), np.zeros((draws, n)), np.zeros((draws, 2))
    means = np.zeros(markers), np.zeros(n)
    state = int(np.random.default_rng((*seed, 3)).integers(2**31))
    sizes, stride = np.array([0, *prior.sizes]) / marker_variance, min(-(-markers // _MARKERS_A_SWEEP), 12)
    fixed_df = basis.fixed_df(fixed) if fixed.size else np.zeros(0)
    sample_effects(
        z.codes,
        z.by_marker,
        z.by_direction,
        y,
        basis.values,
        fixed_df,
        sizes,
        concentration,
        rates,
        sweeps,
        stride,
        state,
        *kept,
        *means,
    )
    effects, residuals, (genetic, noise) = kept[0], kept[1], kept[2].T[:, :, None]
    variances = genetic * basis.values + noise
    r_hat = _split_r_hat(y - residuals * noise / variances, (noise * (1 - noise / variances)).mean())
    return Posterior(effects, residuals, genetic, noise, variances, *means, r_hat)


def _split_r_hat(fitted: np.ndarray, conditional_variance: float) -> float:
    """Do the chain's two halves agree about the lines' genetic values? Near 1 if so."""
    halves = np.array(np.split(fitted[: len(fitted) // 2 * 2], 2))
    within = halves.var(axis=1).mean() + conditional_variance
    return float(np.sqrt(1 + halves.mean(axis=1).var(axis=0, ddof=1).mean() / within))
