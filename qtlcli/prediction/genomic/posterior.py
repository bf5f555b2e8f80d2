"""Draws from: trait = mean + sparse marker effects + radial kernel term + noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from qtlcli.kernels.gibbs import advance_chain, quantise
from qtlcli.markers.dosages import Dosages, marker_blocks
from qtlcli.markers.kinship import Kinship
from qtlcli.runs import as_slice
from qtlcli.threads import spread

MARKERS_A_SWEEP = 2000
_NO_SUMS = np.zeros(0), np.zeros(0)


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
    def of(cls, dosages: Dosages, kinship: Kinship, order: np.ndarray) -> RotatedMarkers:
        basis, offsets = kinship.basis, np.zeros(len(order))

        def rotated(rows: slice) -> np.ndarray:
            plain = dosages.centred(order[rows])
            if basis.weights is not None:
                offsets[rows] = plain @ basis.weights / dosages.lines
            if kinship.by_feature is None:
                return basis.to_directions(basis.weighted(plain))
            kernel, leading = kinship.kernel, kinship.by_feature[:, order[rows]].T  # markers lie along no others
            unit = kernel.additive_slope**0.5 * (
                1 if kernel.marker_scale is None else kernel.marker_scale[order[rows], None]
            )
            return np.pad(leading / np.float32(unit), ((0, 0), (dosages.lines - leading.shape[1], 0)))

        return replace(cls.of_rows(rotated, kinship, order), offsets=offsets)

    @classmethod
    def of_rows(cls, rotated: Callable[[slice], np.ndarray], kinship: Kinship, order: np.ndarray) -> RotatedMarkers:
        """`rotated` gives any run of the markers as a new float32 array, markers x directions."""
        lines = len(kinship.basis.values)
        by_direction = np.sqrt(kinship.basis.values + 0.01)
        codes, by_marker = np.zeros((len(order), -(-lines // 32) * 32), np.int8), np.empty(len(order))
        spread(
            lambda rows: quantise(rotated(rows), by_direction.astype(np.float32), codes[rows], by_marker[rows]),
            map(as_slice, marker_blocks(len(order), lines)),
        )
        return cls(kinship, order, codes, by_marker, by_direction, np.zeros(len(order)))

    @classmethod
    def none(cls, kinship: Kinship) -> RotatedMarkers:
        """For a model with the kinship term alone."""
        return cls.of_rows(lambda _: np.zeros(0), kinship, np.zeros(0, int))

    def stride(self, markers_a_sweep: int, longest: int) -> int:
        """How many sweeps it takes to visit every marker."""
        return min(max(-(-len(self.order) // markers_a_sweep), 1), longest)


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


class Chain:
    """The sampler's state for one trait `y` (directions)."""

    def __init__(self, y: np.ndarray, z: RotatedMarkers, prior: Prior, stride: int) -> None:
        markers = max(len(z.order), 1)
        expected = np.minimum(prior.expected, markers / (2 * len(prior.expected)))
        concentration = prior.firmness * np.array([markers - expected.sum(), *expected])
        sizes = np.array([0, *prior.sizes]) / (z.kinship.kernel.mean_norm / markers)
        self._data = z.codes, z.by_marker, z.by_direction, z.kinship.basis.values
        self._model, self.corrections = (sizes, concentration, stride), np.zeros((3, 0))
        self._sweeps, self._component, self._share = 0, np.zeros(len(z.order), np.int64), concentration.copy()
        self.rates = np.array(
            [prior.shape, prior.genetic, prior.noise, prior.scale_shape, prior.scale * prior.scale_shape]
        )
        self.residual, self.effect = y.copy(), np.zeros(len(z.order))
        self.variances = np.array([0.3, 0.4, prior.scale])  # of the kernel term and the noise, and the effects' scale

    def advance(
        self, until: int, *, seed: np.random.Generator | None = None, sums: tuple[np.ndarray, np.ndarray] = _NO_SUMS
    ) -> None:
        """Go on to sweep number `until`, adding each sweep's effects and dual coefficients to any `sums`.

        The chains of a thread share their random numbers, so the first call needs a `seed`.
        """
        state = self.residual, self.effect, self._component, self._share, self.variances
        start = -1 if seed is None else int(seed.integers(2**31))
        advance_chain(
            *self._data, self.corrections, *self._model, start, self._sweeps, until, self.rates, *state, *sums
        )
        self._sweeps = until


def sample(
    trait: np.ndarray,
    z: RotatedMarkers,
    prior: Prior,
    *,
    fixed: np.ndarray,
    draws: int,
    sweeps: int,
    seed: tuple[int, ...],
    markers_a_sweep: int = MARKERS_A_SWEEP,
) -> Posterior:
    """`trait` (lines) has mean 0 and variance 1, with the orthonormal `fixed` (lines x rank) regressed out."""
    basis, burn_in = z.kinship.basis, sweeps // 4
    y, draws = basis.rotate(trait), min(draws, sweeps - burn_in)
    chain, spent = Chain(y, z, prior, z.stride(markers_a_sweep, 12)), basis.spent(fixed)
    chain.advance(0, seed=np.random.default_rng((*seed, 3)))
    for until in (burn_in // 3, burn_in * 2 // 3, burn_in):  # the corrections barely change from then on
        chain.corrections = np.hstack([spent, basis.unlumped(chain.residual)])
        chain.advance(until)
    effects, residuals = np.empty((draws, len(z.order)), np.float32), np.empty((draws, len(y)))
    (genetic, noise), sums = np.empty((2, draws, 1)), (np.zeros(len(z.order)), np.zeros(len(y)))
    for draw in range(draws):
        chain.advance(burn_in - (-(draw + 1) * (sweeps - burn_in) // draws), sums=sums)
        effects[draw], residuals[draw], (genetic[draw], noise[draw], _) = chain.effect, chain.residual, chain.variances
    mean_effect, mean_dual = (total / (sweeps - burn_in) for total in sums)
    variances = genetic * basis.values + noise
    r_hat = _split_r_hat(y - residuals * noise / variances, (noise * (1 - noise / variances)).mean())
    return Posterior(effects, residuals, genetic, noise, variances, mean_effect, mean_dual, r_hat)


def _split_r_hat(fitted: np.ndarray, conditional_variance: float) -> float:
    """Do the chain's two halves agree about the lines' genetic values? Near 1 if so."""
    halves = np.array(np.split(fitted[: len(fitted) // 2 * 2], 2))
    within = halves.var(axis=1).mean() + conditional_variance
    return float(np.sqrt(1 + halves.mean(axis=1).var(axis=0, ddof=1).mean() / within))
