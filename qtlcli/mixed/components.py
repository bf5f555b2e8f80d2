"""REML for any number of independent random terms, by Schall's iteration."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from qtlcli.mixed.equations import Equations, Solution

_FLOOR = 1e-11  # of a variance, as a share of the trait's
_MOST_STEPS = 150
_TOLERATED = 3.0  # times the usual one in its pool, before a levelled stratum's variance lowers its weight


@dataclass(frozen=True)
class Strata:
    """Sets of effects, or of observations, with a variance each."""

    of: np.ndarray  # each one's stratum, from 0
    count: int = 1
    pool: np.ndarray | None = None  # each stratum's pool, if variances are drawn towards their pool's
    levelled: np.ndarray | bool = False  # strata that count alike in predicting, unless their variance is extreme
    flat: np.ndarray | bool = False  # strata whose values hardly vary, and so set no standard for the others


@dataclass(frozen=True)
class Term:
    """A factor, or else dense columns. It is random if it has `strata`."""

    levels: np.ndarray | None = None  # each observation's, from 0; -1 where the term does not apply
    columns: np.ndarray | None = None  # observations x effects
    strata: Strata | None = None

    @property
    def size(self) -> int:
        if self.columns is not None:
            return self.columns.shape[1]
        assert self.levels is not None
        return len(self.strata.of) if self.strata else int(self.levels.max()) + 1


@dataclass(frozen=True)
class Estimate:
    """Of one term, or of the residuals."""

    effects: np.ndarray
    error_variances: np.ndarray  # effects: of their estimates
    variance: np.ndarray  # strata
    working: np.ndarray  # strata: the variance at which the effects were predicted
    dimension: np.ndarray  # strata: the effective degrees of freedom
    covariances: np.ndarray = field(default_factory=lambda: np.zeros(0))  # a factor's effects: with the contrast


@dataclass(frozen=True)
class ComponentFit:
    terms: dict[str, Estimate]
    residual: Estimate  # whose `error_variances` are those of the fitted values
    contrast_variance: float
    converged: bool


def estimate_components(
    y: np.ndarray,
    terms: Mapping[str, Term],
    residual: Strata,
    *,
    prior_df: float = 0.0,
    spent: np.ndarray | None = None,
    contrast: Mapping[str, np.ndarray] | None = None,
    start: ComponentFit | None = None,
) -> ComponentFit:
    """Fit y = the terms + residual. Exactly one factor is fixed, and it holds the mean.

    A variance in a pool gets `prior_df` degrees of freedom at the pool's average. `spent` gives, for each observation,
    the degrees of freedom that an earlier adjustment took from it. `contrast` weighs the effects of some factors.
    """
    terms = dict(sorted(terms.items(), key=lambda item: item[1].levels is None))
    model = _Model(y, terms, residual, prior_df, np.zeros(len(y)) if spent is None else spent, contrast or {})
    if start and terms.keys() > start.terms.keys():  # with one more term, the strata keep their weights
        solution, working, dimension, converged = _iterate(model, model.first_guess(start, "working"), tied=True)
        logs = np.where(model.is_levelled, model.first_guess(start), working)
        return model.result(solution, np.exp(logs), np.exp(working), dimension, converged)
    solution, logs, dimension, converged = _iterate(model, model.first_guess(start), tied=False)
    working = model.levelled(logs, dimension)
    if not np.allclose(working, logs):  # the other variances must suit the weights that are used
        restart = np.where(model.is_levelled, working, np.maximum(working, np.log(1e-3) + working.max()))
        solution, working, dimension, _ = _iterate(model, restart, tied=True)
        logs = np.where(model.is_levelled, logs, working)
    return model.result(solution, np.exp(logs), np.exp(working), dimension, converged)


def _iterate(model: _Model, logs: np.ndarray, *, tied: bool) -> tuple[Solution, np.ndarray, np.ndarray, bool]:
    """The last solution, its log variances and degrees of freedom, and whether they had settled.

    If `tied`, the levelled strata of a pool keep their ratios.
    """
    tolerance, gain, last = min(1e-4 * np.sqrt(len(model.y)), 0.02), np.ones(len(logs)), np.zeros(len(logs))
    for step in range(_MOST_STEPS):
        solution, better, dimension = model.step(logs)
        change = better - logs
        if tied:
            totals = (np.bincount(model.pool, own)[model.pool] for own in (dimension * np.exp(change), dimension))
            change = np.where(model.is_levelled, np.log((next(totals) + 1e-12) / (next(totals) + 1e-12)), change)
        # In standard errors, roughly. A variance on its way to 0 stops counting, and one that would grow does not.
        if np.abs(change * np.sqrt(dimension)).max() < tolerance and change.max() < 0.02:
            return solution, logs, dimension, True
        if step > 1:  # by the secant rule, a variance that keeps moving one way takes longer steps
            ratio = np.divide(change, last, out=np.zeros(len(logs)), where=last != 0)
            gain = (gain / (1 - ratio).clip(1 / 1.5, 2)).clip(1, 50)
        logs = np.maximum(logs + np.where(np.abs(change) > 1, change, (gain * change).clip(-1, 1)), np.log(_FLOOR))
        last = change
    return solution, logs, dimension, False


class _Model:
    """The strata of all terms are numbered in one run, with the residual's last. The trait is standardised."""

    def __init__(
        self,
        y: np.ndarray,
        terms: dict[str, Term],
        residual: Strata,
        prior_df: float,
        spent: np.ndarray,
        contrast: Mapping[str, np.ndarray],
    ) -> None:
        self.terms, self.prior_df, self.spent = terms, prior_df, spent
        self.mean, self.unit = float(y.mean()), float(y.std()) or 1.0
        self.y = (y - self.mean) / self.unit
        self.bounds = np.cumsum([0, *(term.size for term in terms.values())])
        factors = {name: term.levels for name, term in terms.items() if term.levels is not None}
        levels = [np.where(own < 0, -1, own + first) for own, first in zip(factors.values(), self.bounds)]
        dense = [np.zeros((len(y), 0)), *(term.columns for term in terms.values() if term.columns is not None)]
        self.equations = Equations(np.column_stack(levels), int(self.bounds[len(levels)]), np.hstack(dense))
        self.contrast = np.concatenate([contrast.get(name, np.zeros(terms[name].size)) for name in factors])
        every = [*(term.strata for term in terms.values()), residual]
        self.firsts = np.cumsum([0, *(strata.count if strata else 0 for strata in every)])
        self.random = np.concatenate([np.full(term.size, bool(term.strata)) for term in terms.values()])
        stratum = np.concatenate([strata.of + first for strata, first in zip(every, self.firsts) if strata])
        self.stratum, self.residual_stratum = np.split(stratum, [len(stratum) - len(y)])
        pools = [
            first + (np.arange(strata.count) if strata.pool is None else strata.pool)
            for strata, first in zip(every, self.firsts)
            if strata
        ]
        self.pool = np.concatenate(pools)
        flags = [(own.levelled, own.flat, np.ones(own.count, bool)) for own in every if own]
        self.is_levelled, self.is_flat, _ = np.hstack([np.broadcast_arrays(*own) for own in flags])

    def first_guess(self, start: ComponentFit | None, which: Literal["variance", "working"] = "variance") -> np.ndarray:
        """Log variances: those of an earlier fit, or else equal shares of what the fixed factor leaves."""
        fixed = next(term.levels for term in self.terms.values() if term.levels is not None and not term.strata)
        left = (self.y - (np.bincount(fixed, self.y) / np.bincount(fixed).clip(1))[fixed]).var()
        logs = np.full(self.firsts[-1], np.log(max(left, _FLOOR) / 3))
        if start:
            for at, own in enumerate([*map(start.terms.get, self.terms), start.residual]):
                if own and len(own.variance) == len(strata := logs[slice(*self.firsts[at : at + 2])]):
                    strata[:] = np.log(np.maximum(getattr(own, which) / self.unit**2, np.exp(strata) * 1e-4))
        return logs

    def step(self, logs: np.ndarray) -> tuple[Solution, np.ndarray, np.ndarray]:
        """The solution at these log variances, better ones, and each stratum's effective degrees of freedom."""
        precision, penalty = np.exp(-logs), np.zeros(len(self.random))
        penalty[self.random] = precision[self.stratum]
        found = self.equations.solve(self.y, precision[self.residual_stratum], penalty, self.contrast)

        def by_stratum(of_effects: np.ndarray, of_residuals: np.ndarray) -> np.ndarray:
            own = np.bincount(self.stratum, of_effects[self.random], len(logs))
            return own + np.bincount(self.residual_stratum, of_residuals, len(logs))

        squares = by_stratum(found.effects**2, (self.y - found.fitted) ** 2)
        dimension = by_stratum(1 - found.variances * penalty, (1 - found.leverage) * (1 - self.spent)).clip(0)
        known = dimension > 1e-9  # else the data say nothing of it, and it stays
        pooled = np.bincount(self.pool, squares * known)[self.pool] / np.bincount(self.pool, dimension)[self.pool].clip(
            1e-9
        )
        is_shared = np.bincount(self.pool, known)[self.pool] > known
        prior = np.where(is_shared, self.prior_df, 0)
        better = (squares + prior * pooled) / (dimension + prior).clip(1e-9)
        return found, np.where(known | (prior > 0), np.log(better.clip(_FLOOR)), logs), dimension

    def levelled(self, logs: np.ndarray, dimension: np.ndarray) -> np.ndarray:
        """The log variances at which to predict."""
        variance = np.exp(logs)
        for pool in np.unique(self.pool[self.is_levelled & (dimension > 0)]):
            own = np.flatnonzero((self.pool == pool) & (dimension > 0))
            standard = own if self.is_flat[own].all() else own[~self.is_flat[own]]
            most = _TOLERATED * np.quantile(variance[standard], 0.6, weights=dimension[standard], method="inverted_cdf")
            usual = np.average(variance[own].clip(max=most), weights=dimension[own])
            excess = (variance[own] / max(most, _TOLERATED * usual)).clip(1)
            variance[own] = usual * excess * excess.clip(max=_TOLERATED)  # which soon reaches its own
        return np.log(variance)

    def result(
        self, found: Solution, variance: np.ndarray, working: np.ndarray, dimension: np.ndarray, converged: bool
    ) -> ComponentFit:
        """In the trait's units."""
        square, estimates = self.unit**2, {}
        for index, (name, term) in enumerate(self.terms.items()):
            own, strata = slice(*self.bounds[index : index + 2]), slice(*self.firsts[index : index + 2])
            effects = found.effects[own] * self.unit + self.mean * (term.levels is not None and not term.strata)
            spreads = found.variances[own] * square, variance[strata] * square, working[strata] * square
            estimates[name] = Estimate(effects, *spreads, dimension[strata], found.covariances[own] * square)
        strata, of_fits = slice(self.firsts[-2], None), found.leverage * working[self.residual_stratum] * square
        variances = variance[strata] * square, working[strata] * square
        residual = Estimate((self.y - found.fitted) * self.unit, of_fits, *variances, dimension[strata])
        return ComponentFit(estimates, residual, float(self.contrast @ found.covariances) * square, converged)
