"""The sampler for several traits, with missing cells, unequal errors and classes.

Each trait is a mean, plus loadings times a few common factors, plus a part of its own. Every factor and every own part
is `nd-bayes`'s model of one trait: sparse marker effects, a kernel term, and a term for the line. Half of the factors
are genetic, and half are all but a term for the line. So the kernel's and the line's covariances among traits are both
of low rank plus a diagonal.

A sweep works twice. In the kinship's eigenbasis the table is complete, and the kernel terms are integrated out. Back
among the lines, the cells that were not seen exactly are drawn again. Nothing is larger than lines x lines.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from qtlcli.kernels.factors import regress_on_factors
from qtlcli.prediction.genomic.posterior import Chain, Prior, RotatedMarkers

_MARKERS_A_SWEEP = 500  # for each series
_LONGEST_STRIDE = 24
_LEAST_RATE = 1e-3
_POOLING = 1.0  # the shape of the prior that ties the traits' own variances together


@dataclass(frozen=True)
class Records:
    """Traits x lines, on a scale on which each trait has about mean 0 and variance 1."""

    low: np.ndarray  # a cell lies between these two. They are equal for a measurement, and infinite if it is missing
    high: np.ndarray
    extra: np.ndarray  # the error variance that a measurement has beyond that of its trait's best ones


class Regressions(NamedTuple):
    mean: np.ndarray
    draw: np.ndarray
    spread: np.ndarray


class FactorModel:
    """Tables are traits or series x lines or directions.

    A series is a factor or a trait's own part, and factors come first.
    """

    def __init__(self, records: Records, z: RotatedMarkers, prior: Prior, random: np.random.Generator) -> None:
        self._records, self._basis, self._random, self._prior = records, z.kinship.basis, random, prior
        traits, lines = records.low.shape
        pairs = min(traits - 1, 3 + traits // 8, 8)
        self.factors = k = 2 * pairs
        self._exact, self._missing = records.low == records.high, np.isinf(records.low) & np.isinf(records.high)
        self._bounded = np.nonzero(~self._exact & ~self._missing)
        self.table = np.where(self._exact, records.low, 0)
        self.table[self._bounded] = self._between(0.0, 1.0)
        self.loadings = np.tile(_first_loadings(self.table, ~self._missing, pairs), 2) / 2**0.5
        self._centres, self._spreads = self.loadings.mean(axis=0), np.full(k, 0.1)
        stride = z.stride(_MARKERS_A_SWEEP, _LONGEST_STRIDE)
        # The loadings carry a factor's size, so its own variance is held near 1.
        genetic = z, replace(prior, shape=100, genetic=100, noise=0.5)
        of_line = z.none(z.kinship), replace(prior, shape=100, genetic=0.5, noise=100)
        # Classes say little about the noise, which would otherwise dwindle until every line seemed certain.
        of_score, self._is_score = replace(prior, noise=0.3), np.isin(np.arange(traits), self._bounded[0])
        kinds = [genetic] * pairs + [of_line] * pairs + [(z, of_score if own else prior) for own in self._is_score]
        self.chains = [Chain(np.zeros(lines), *kind, stride) for kind in kinds]
        for index, chain in enumerate(self.chains[:k]):
            chain.variances[:2] = (1, 0.005) if index < pairs else (0.005, 1)
        self.sparse = np.zeros((k + traits, lines))  # by direction: what the marker effects explain
        self._note_variances()
        self._sweeps = 0
        self.chains[0].advance(0, seed=random)

    def sweep(self) -> None:
        """Draw everything once."""
        self._sweeps += 1
        self.means = self.table.mean(axis=1, keepdims=True)
        self._draw_series(self._basis.rotate(self.table - self.means))
        self._draw_genetic_values()
        self._draw_cells()

    @property
    def mixing(self) -> np.ndarray:
        """Traits x series: how much of each a trait holds."""
        return np.hstack([self.loadings, np.eye(len(self.loadings))])

    @property
    def effects(self) -> np.ndarray:
        """Traits x markers."""
        have = [index for index, chain in enumerate(self.chains) if len(chain.effect) == len(self.chains[-1].effect)]
        effects = np.array([self.chains[index].effect for index in have], np.float32)
        return self.mixing[:, have].astype(np.float32) @ effects

    def _note_variances(self) -> None:
        # 3 x series x 1: of the kernel term, of the line's term, and the scale of the marker effects.
        self.variances = np.array([chain.variances for chain in self.chains]).T[:, :, None]
        self._by_direction = self.variances[0] * self._basis.values + self.variances[1]

    def _regress(
        self, design: np.ndarray, y: np.ndarray, weight: np.ndarray, prior: np.ndarray, spread: bool = False
    ) -> Regressions:
        shape = self.factors, y.shape[1]
        result = Regressions(np.empty(shape), np.empty(shape), np.zeros((len(y) * spread, shape[1])))
        design, y, weight = map(np.ascontiguousarray, (design, y, weight))
        regress_on_factors(design, y, weight, np.full(shape, prior), self._random.standard_normal(shape), *result)
        return result

    def _draw_series(self, series: np.ndarray) -> None:
        """From the table (traits x directions): the factors, their loadings, and each series' effects and variances."""
        if k := self.factors:
            weight, rest = 1 / self._by_direction[k:], series - self.sparse[k:]
            left = rest - self.loadings @ self.sparse[:k]
            factors = self.sparse[:k] + self._regress(self.loadings, left, weight, self._by_direction[:k]).draw
            self._draw_loadings(factors, rest - self._centres @ factors, weight)
            series = np.vstack([factors, series - self.loadings @ factors])
            self._pool()
        self.residuals = series - self.sparse
        for chain, residual in zip(self.chains, self.residuals):
            chain.residual = residual
            chain.advance(self._sweeps)
        self.sparse = series - self.residuals
        self._note_variances()

    def _draw_loadings(self, factors: np.ndarray, left: np.ndarray, weight: np.ndarray) -> None:
        weighted = weight[:, None] * factors
        root = np.linalg.cholesky(weighted @ factors.T + np.diag(1 / self._spreads))
        normal = self._random.standard_normal((*self.loadings.shape, 1))
        steps = np.linalg.solve(root.mT, np.linalg.solve(root, weighted @ left[:, :, None]) + normal)
        self.loadings = self._centres + steps[:, :, 0]

    def _pool(self) -> None:
        """Traits learn from each other how large their loadings and their own variances are."""
        (traits, k), random, prior = self.loadings.shape, self._random, self._prior
        precision = traits / self._spreads + 1
        self._centres = self.loadings.sum(axis=0) / self._spreads / precision + random.normal(0, precision**-0.5)
        squares = ((self.loadings - self._centres) ** 2).sum(axis=0)
        # The prior's rate is a floor under the spread. A few traits cannot show that their loadings are alike.
        self._spreads = (1.6 / traits**2 + squares / 2) / random.gamma(1 + traits / 2, size=k)
        shape, usual = _POOLING, 3 * np.array([prior.genetic, prior.noise, prior.scale])
        rates = random.gamma(1 + shape * traits, size=3) / (
            1 / (shape * usual) + (1 / self.variances[:, k:, 0]).sum(axis=1)
        )
        rates = rates.clip(_LEAST_RATE)
        for chain, is_score in zip(self.chains[k:], self._is_score):
            if not is_score:
                chain.rates[:] = shape, rates[0], rates[1], shape, rates[2]

    def _draw_genetic_values(self) -> None:
        noise = self.variances[1]
        share = 1 - noise / self._by_direction
        kernel = share * self.residuals + np.sqrt(share * noise) * self._random.standard_normal(share.shape, np.float32)
        self.genetic = self._basis.to_lines(self.mixing @ (self.sparse + kernel)) + self.means

    def _line_terms(self, spread: bool = False) -> tuple[np.ndarray, np.ndarray, Regressions]:
        """Each cell's weight and what the genetic values leave of it; and the factors' terms for the line."""
        k, noise = self.factors, self.variances[1]
        weight = ~self._missing / (noise[k:] + self._records.extra)
        left = np.where(self._exact, self._records.low, self.table) - self.genetic
        return weight, left, self._regress(self.loadings, left, weight, noise[:k], spread)

    def from_other_records(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of what each cell adds to its genetic value, given its line's other cells."""
        weight, left, terms = self._line_terms(spread=True)
        leverage = weight * terms.spread
        mean = (self.loadings @ terms.mean - leverage * left) / (1 - leverage)
        return mean, terms.spread / (1 - leverage) + self.variances[1, self.factors :]

    def kernel_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """By direction, given the complete table: the kernel term's duals, and the variance that it learns."""
        k, mixing, variance = self.factors, self.mixing, self._by_direction
        covariance, left, weight = mixing @ (self.variances[0] * mixing.T), mixing @ self.residuals, 1 / variance[k:]
        # By Woodbury's identity, as each direction's covariance among the traits is of low rank plus a diagonal.
        scaled = weight.T[:, :, None] * self.loadings
        inner = np.linalg.inv(self.loadings.T @ scaled + np.eye(k) / variance[:k].T[:, None])
        reach = covariance @ scaled
        removed = reach @ inner
        duals = covariance @ (weight * left) - np.einsum("itk,ki->ti", removed, self.loadings.T @ (weight * left))
        return duals, covariance**2 @ weight - np.einsum("itk,itk->ti", removed, reach)

    def _draw_cells(self) -> None:
        noise = self.variances[1, self.factors :]
        weight, left, terms = self._line_terms()
        expected = self.genetic + self.loadings @ terms.draw
        trust = weight * noise  # in the record: near 1 for a trait's best measurements, and 0 for a missing one
        doubt = np.sqrt(noise * np.maximum(1 - trust, 0)) * self._random.standard_normal(trust.shape, np.float32)
        self.table = expected + trust * (self.genetic + left - expected) + doubt
        if len(traits := self._bounded[0]):
            self.table[self._bounded] = self._between(expected[self._bounded], np.sqrt(noise)[traits, 0])

    def _between(self, mean: np.ndarray | float, sd: np.ndarray | float) -> np.ndarray:
        """Normal draws within the bounds of the cells that are known only by their class."""
        low, high = ((bound[self._bounded] - mean) / sd for bound in (self._records.low, self._records.high))
        side = np.where(low > 0, -1, 1)  # the lower tail keeps its digits
        start, end = ndtr(side * low), ndtr(side * high)
        drawn = side * ndtri((start + (end - start) * self._random.random(len(low))).clip(1e-300, 1 - 1e-16))
        return mean + sd * drawn.clip(low, high)


def _first_loadings(table: np.ndarray, seen: np.ndarray, factors: int) -> np.ndarray:
    """The leading components of the traits' correlations, each over the lines that have both."""
    pairs = seen.astype(float) @ seen.T
    values, vectors = np.linalg.eigh(table @ table.T / (pairs + 5))
    return (vectors * np.sqrt((values - 0.5).clip(0.01)))[:, ::-1][:, :factors]
