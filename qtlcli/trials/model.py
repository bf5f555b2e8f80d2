"""The mixed model of a set of plots: environments fixed; lines, their interaction and the design random."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.plots import combined
from qtlcli.lazy import lazy
from qtlcli.mixed.components import ComponentFit, Strata, Term, estimate_components
from qtlcli.mixed.fixed import covariate_basis
from qtlcli.trials.patterns import commonest_share, deviations, means
from qtlcli.trials.trend import trend_terms

LINE, INTERACTION, ENVIRONMENT, COVARIATES = "line", "line x environment", "environment", "covariates"
FAMILY = "family"
_PRIOR_DF = 5.0  # with which an environment's variances lean on the others'
_REPLICATED = 0.25  # of its lines, for an environment to have a heritability of its own


@dataclass(frozen=True)
class Observations:
    """One trait's plots. Every array has one row a plot."""

    y: np.ndarray
    line: np.ndarray
    environment: np.ndarray
    factors: dict[str, np.ndarray]  # nested in the environments; -1 where unknown
    covariates: np.ndarray  # plots x columns
    position: np.ndarray  # plots x (row, column); NaN where unknown

    def take(self, rows: np.ndarray) -> Observations:
        factors = {name: codes[rows] for name, codes in self.factors.items()}
        about = self.line[rows], self.environment[rows], factors, self.covariates[rows], self.position[rows]
        return Observations(self.y[rows], *about)


class PlotModel:
    """Lines and environments are numbered afresh, in order. A cell is one line in one environment.

    A `joint` model has one effect a line. Otherwise the environments share nothing, so each cell's effect is
    its line's there. With `trend`, the plots are one field's. `spent` is the share of each plot's degree of freedom
    that a trend took earlier. With each plot's `family`, a line's effect is about that of its family.
    """

    def __init__(
        self,
        plots: Observations,
        *,
        joint: bool,
        trend: bool = False,
        spent: np.ndarray | None = None,
        start: ComponentFit | None = None,
        family: np.ndarray | None = None,
    ) -> None:
        self.plots, self.spent = plots, spent
        self.lines, self.line = np.unique(plots.line, return_inverse=True)
        self.environments, self.environment = np.unique(plots.environment, return_inverse=True)
        self.cell = combined(self.environment, self.line)
        self.cell_environment, self.cell_line = (
            _per_level(self.cell, self.environment),
            _per_level(self.cell, self.line),
        )
        count, is_repeated = len(self.environments), np.bincount(self.cell) > 1
        self.is_replicated = means(is_repeated, self.cell_environment) >= _REPLICATED
        self.is_flat = commonest_share(plots.y, self.environment) > 0.5  # as where a disease did not occur
        self.field = trend_terms(plots.position) if trend else {}
        self.design = {
            f"design {name}": self._within(codes) for name, codes in plots.factors.items() if codes.max() >= 0
        }
        self.terms = {ENVIRONMENT: Term(levels=self.environment), **self.design, **self.field}
        self._add_fixed_columns()
        # A line's only plot in an unreplicated trial cannot tell interaction from error, so those have one variance.
        has_effect = (is_repeated | self.is_replicated[self.cell_environment])[self.cell]
        if joint:
            has_effect &= len(self.cell_line) > len(self.lines)
            if len(self.lines) < len(plots.y):
                self.terms[LINE] = Term(levels=self.line, strata=Strata(np.zeros(len(self.lines), int)))
        if family is not None:
            self.terms[FAMILY] = Term(levels=family, strata=Strata(np.zeros(family.max() + 1, int)))
        # A line's value is its mean over environments, and most of a large interaction is real differences on a larger
        # scale. So variances are levelled: only an environment that is far noisier than the rest counts for less.
        if has_effect.any():
            self.terms[INTERACTION] = self._within(np.where(has_effect, self.cell, -1), levelled=joint)
        self.stratum = self.environment + count * ~has_effect
        pools = np.repeat([0, count], count)
        residual = Strata(self.stratum, 2 * count, pools, joint, np.tile(self.is_flat, 2))
        share = 1 / (count * np.bincount(self.environment)[self.environment])
        contrast = {
            name: np.bincount(term.levels[term.levels >= 0], share[term.levels >= 0], term.size)
            for name, term in self.terms.items()
            if term.levels is not None and name not in (LINE, FAMILY, INTERACTION)
        }
        prior_df = _PRIOR_DF * joint
        self.fit = estimate_components(
            plots.y, self.terms, residual, prior_df=prior_df, spent=spent, contrast=contrast, start=start
        )

    def _within(self, codes: np.ndarray, levelled: bool = False) -> Term:
        """A random term with a variance in each environment."""
        levels, count = combined(codes), len(self.environments)
        strata = Strata(_per_level(levels, self.environment), count, np.zeros(count, int), levelled, self.is_flat)
        return Term(levels=levels, strata=strata)

    def _add_fixed_columns(self) -> None:
        """The covariates and the field's slope, as far as they differ within environments."""
        for name, columns in ((COVARIATES, self.plots.covariates), ("slope", self.terms.pop("slope", Term()).columns)):
            if columns is not None and columns.size:
                within = np.column_stack([deviations(column, self.environment) for column in columns.T])
                varies = np.ptp(within, axis=0) > 1e-9 * np.abs(columns).max(axis=0)
                earlier = self.terms[COVARIATES].columns if COVARIATES in self.terms else None
                basis = covariate_basis(within[:, varies])
                if earlier is not None:
                    basis = covariate_basis((basis - earlier @ (earlier.T @ basis)).round(12))
                if basis.size:
                    self.terms[name] = Term(columns=basis)

    def effects(self, *names: str) -> np.ndarray:
        """Each plot's sum of the named terms that the model has."""
        total = np.zeros(len(self.plots.y))
        for name in (name for name in names if name in self.terms):
            term, effects = self.terms[name], self.fit.terms[name].effects
            total += term.columns @ effects if term.columns is not None else np.append(effects, 0)[term.levels]
        return total

    @lazy
    def residual_variance(self) -> np.ndarray:
        """Each plot's."""
        return self.fit.residual.variance[self.stratum]

    @lazy
    def trend(self) -> np.ndarray:
        """Each plot's, about the field's mean."""
        total = self.effects(*self.field)
        return total - total.mean()

    @lazy
    def trend_df(self) -> float:
        """The effective degrees of freedom that the trend takes."""
        kept = [name for name in self.field if name in self.terms]
        return sum(self.fit.terms[n].dimension.sum() if self.terms[n].strata else self.terms[n].size for n in kept)

    @lazy
    def adjusted(self) -> np.ndarray:
        """Each plot less all that its place in its environment added."""
        nuisance = self.effects(*self.design, *self.field, COVARIATES)
        return self.plots.y - deviations(nuisance, self.environment)

    def deleted_residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each plot less what the others predict for it, and that error's standard deviation; NaN if they cannot."""
        variance = self.fit.residual.working[self.stratum]
        free = 1 - self.fit.residual.error_variances / variance
        free = np.where(free > 1e-7, free, np.nan)
        return self.fit.residual.effects / free, np.sqrt(variance / free)


def _per_level(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each level's value, where its plots all have one."""
    result = np.zeros(levels.max() + 1, values.dtype)
    result[levels[levels >= 0]] = values[levels >= 0]
    return result
