"""A training set. Everything that learns gets one of these, and so never sees another line's trait value."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort
from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.lazy import lazy
from qtlcli.learn.covariates import adjust, orthonormal_basis
from qtlcli.learn.fcbf import PackedCalls
from qtlcli.learn.folds import deal
from qtlcli.learn.forecast import NewLines
from qtlcli.learn.panel import learn_panel
from qtlcli.learn.ranks import Distribution
from qtlcli.learn.relationship import Reference, Rotated, Spectrum


class Lines:
    """The training lines, and the work on their genotypes that several traits share."""

    def __init__(self, cohort: Cohort, rows: np.ndarray, settings: Settings, fold: tuple[int, int] = (0, 0)) -> None:
        self.cohort, self.rows, self.settings = cohort, rows, settings
        self.calls = cohort.genotypes.calls
        self.seed = (settings.seed, *fold)
        self.panel = learn_panel(cohort.genotypes, rows)
        self.reference = Reference(self.panel, self.calls, rows)

    @lazy
    def packed(self) -> PackedCalls:
        return PackedCalls.of(self.panel, self.calls)

    @lazy
    def inner_folds(self) -> np.ndarray:
        groups = self.cohort.trial.groups
        folds = self.settings.cv.inner_folds
        return deal(len(self.rows), folds, (*self.seed, 1), None if groups is None else groups[self.rows])

    @lazy
    def gram(self) -> np.ndarray:
        """Inner products of the centred dosages."""
        shared = self._shared_products(self.rows)
        return self.reference.gram() if shared is None else shared

    def held_out(self, rows: np.ndarray) -> NewLines:
        """Other lines of the cohort, to predict."""
        calls = self.calls.take(rows, axis=1)

        def compare() -> np.ndarray:
            shared = self._shared_products(rows)
            return self.reference.compare(calls, np.float32) if shared is None else shared.astype(float)

        return NewLines(self.panel, calls, compare)

    def _shared_products(self, rows: np.ndarray) -> np.ndarray | None:
        """Rows x training lines, centred on the latter, from the cohort's raw products where those exist."""
        if 2 * len(self.rows) < self.calls.shape[1] or (raw := self.cohort.genotypes.inner_products) is None:
            return None
        weights = np.bincount(self.rows, minlength=len(raw)) / len(self.rows)
        means = np.einsum("ij,j->i", raw, weights)
        products = raw[rows].take(self.rows, axis=1)
        products -= means[rows, None]
        products -= means[self.rows] - means @ weights
        products *= 0.25  # dosages run from 0 to 1
        return products

    @lazy
    def additive(self) -> Spectrum:
        return Spectrum.of(self.gram, radial=False)

    @lazy
    def radial(self) -> Spectrum:
        return Spectrum.of(self.gram, radial=True)

    @lazy
    def genome_order(self) -> np.ndarray:
        """The panel's markers along the map, and then those with no place on it."""
        if (genetic_map := self.cohort.genotypes.map) is None:
            return np.arange(len(self.panel))
        places = genetic_map.take(self.panel.source)
        return np.concatenate([*places.chromosomes().values(), np.flatnonzero(~places.placed)])

    @lazy
    def rotated(self) -> Rotated:
        return Rotated.of(self.reference, self.radial, self.genome_order)

    @lazy
    def covariates(self) -> np.ndarray:
        """For every line of the cohort. Principal components are the training lines'; others are projected on them."""
        given = self.cohort.trial.covariates
        if not self.settings.pcs:
            return given
        top = self.additive.vectors[-self.settings.pcs :]
        scores = np.zeros((len(given), len(top)))
        for block in self.panel.blocks(len(given)):
            centred = self.panel.centred(self.calls, block, np.arange(len(given)))
            scores += centred.T.astype(float) @ (centred[:, self.rows] @ top.T)
        return np.column_stack([given, scores])

    @lazy
    def covariate_basis(self) -> np.ndarray:
        """Training lines x orthonormal columns: the directions that are regressed out of every trait."""
        own = self.covariates[self.rows] - self.covariates[self.rows].mean(axis=0)
        return orthonormal_basis(own / np.where(np.ptp(own, axis=0) > 0, np.ptp(own, axis=0), np.inf))

    def spent(self, spectrum: Spectrum) -> np.ndarray:
        """The share of each eigenvector that the covariates take. The trait is 0 there by force, which says nothing."""
        return ((spectrum.vectors @ self.covariate_basis.astype(np.float32)) ** 2).sum(axis=1, dtype=float)


@dataclass(frozen=True)
class Sample:
    """A set of lines on the markers that FCBF kept for it. `x` ends with a column of ones."""

    markers: np.ndarray
    uncertainty: np.ndarray
    distribution: Distribution
    x: np.ndarray
    percentile: np.ndarray
    rank: np.ndarray
    platt_fold: np.ndarray
    held_x: np.ndarray  # the inner fold's held-out lines
    held_alone: np.ndarray  # the same as a panel would type them, with no flanking markers to fill gaps
    held_value: np.ndarray
    held_percentile: np.ndarray
    held_rank: np.ndarray


class Training:
    """One trait on the training lines."""

    def __init__(self, lines: Lines, trait: str) -> None:
        self.lines, self.settings = lines, lines.settings
        self._measured = lines.cohort.trial.traits[trait]
        self.values = self.adjusted(lines.rows, lines.rows)
        if np.ptp(self.values) <= 1e-7 * np.ptp(self._measured[lines.rows]):
            raise ValueError("no variation is left among the training lines")
        self.distribution = Distribution.of(self.values, self.settings.ranks)
        self.choices: dict[Any, Any] = {}  # what the inner search found, which a -selected model builds on

    def adjusted(self, rows: np.ndarray, fitted_on: np.ndarray) -> np.ndarray:
        return adjust(self._measured, self.lines.covariates, rows, fitted_on)

    @lazy
    def whole(self) -> Sample:
        return self._sample(self.lines.rows, self.lines.rows[:0])

    @lazy
    def inner(self) -> list[Sample]:
        rows, folds = self.lines.rows, self.lines.inner_folds
        return [self._sample(rows[folds != fold], rows[folds == fold]) for fold in np.unique(folds)]

    def _sample(self, rows: np.ndarray, held_out: np.ndarray) -> Sample:
        both = np.concatenate([rows, held_out])
        values, held_value = np.split(self.adjusted(both, rows), [len(rows)])
        distribution = Distribution.of(values, self.settings.ranks)
        percentile, rank = distribution.place(values)
        markers, uncertainty = self.lines.packed.fcbf(rows, rank)
        panel, n = self.lines.panel, len(rows)
        x = np.ones((len(both), len(markers) + 1))
        x[:, :-1] = panel.dosages(self.lines.calls, markers)[both]
        means = np.nanmean(x[:n], axis=0) if len(held_out) else np.append(panel.mean[markers] / FULL, 1)
        x = np.where(np.isnan(x), means, x)
        alone = x[n:].copy()
        untyped = self.lines.calls[np.ix_(panel.source[markers], held_out)].T == MISSING
        alone[:, :-1] = np.where(untyped, means[:-1], alone[:, :-1])
        held_percentile, held_rank = distribution.place(held_value)
        return Sample(
            markers=markers,
            uncertainty=uncertainty,
            distribution=distribution,
            x=x[:n],
            percentile=percentile,
            rank=rank,
            platt_fold=deal(n, 5, (*self.lines.seed, 2)),
            held_x=x[n:],
            held_alone=alone,
            held_value=held_value,
            held_percentile=held_percentile,
            held_rank=held_rank,
        )
