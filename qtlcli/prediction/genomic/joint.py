"""`nd-joint`, and the threshold model of one trait in classes: fits from the factor model's draws."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.mixed.fixed import covariate_basis, residuals
from qtlcli.mixed.kinship_model import KinshipModel
from qtlcli.mixed.several_traits import cell_duals
from qtlcli.prediction.genomic.bayes import DRAWS, PRIOR
from qtlcli.prediction.genomic.factor_model import FactorModel, Records
from qtlcli.prediction.genomic.fit import GenomicFit, Noise, TestedLines
from qtlcli.prediction.genomic.interactions import fit_interactions
from qtlcli.prediction.genomic.posterior import RotatedMarkers
from qtlcli.prediction.genomic.predictive import Predictive, error_shape
from qtlcli.prediction.genomic.term import KinshipTerm
from qtlcli.prediction.genomic.transformation import Transformation
from qtlcli.prediction.prediction import TraitCovariance

_PRIOR = replace(PRIOR, expected=(3, 1, 0.5))  # a trait draws on the loci of several series
_LEAST_ERROR = 0.005  # or traits that all but follow from each other would take all variances to 0
_SUMMED = 400  # sweeps that go into the posterior means


@dataclass(frozen=True)
class JointTrait:
    values: np.ndarray  # lines, with covariates regressed out; NaN where missing
    is_score: bool
    errors: np.ndarray | None = None  # lines: standard errors, where the trait is replicated
    fixed_df: int = 0  # that the covariates took


class _Column(NamedTuple):
    predictive: Predictive
    low: np.ndarray
    high: np.ndarray
    extra: np.ndarray
    noise: Noise | None = None
    best: float = 0.0  # the error variance of its best measurements, on the model's scale

    def linearised(self) -> np.ndarray:
        """Lines: the values on the model's scale. A class stands for a score whose slope on the liability is 1."""
        if self.predictive.thresholds is None:
            return self.low
        low, high = (np.exp(-(own**2) / 2) / np.sqrt(2 * np.pi) for own in (self.low, self.high))
        scores = (low - high) / (ndtr(self.high) - ndtr(self.low))
        return scores / scores[np.isfinite(self.low) | np.isfinite(self.high)].var()


def _column(trait: JointTrait) -> _Column:
    seen, extra = ~np.isnan(trait.values), np.zeros(len(trait.values))
    low, high, values = np.full(len(seen), -np.inf), np.full(len(seen), np.inf), trait.values[seen]
    if trait.is_score:  # a standard normal liability would fall into the classes as often as the lines do
        rank = np.unique(values, return_inverse=True)[1]
        bounds = ndtri(np.append(0, np.bincount(rank).cumsum() / len(rank)))
        low[seen], high[seen] = bounds[rank], bounds[rank + 1]
        return _Column(Predictive(Transformation(0, 1), np.zeros(0), bounds[1:-1]), low, high, extra)
    scale = Transformation.fitted(values, None)
    low[seen] = high[seen] = scale.to_model(values)
    extra[seen] = _LEAST_ERROR
    column = _Column(Predictive(scale, np.zeros(0)), low, high, extra)
    if trait.errors is None:
        return column
    squares = trait.errors[seen] ** 2
    slope = min(float(np.mean(scale.slope(values) ** 2)), 0.9 / (float(squares.mean()) + 1e-300))
    best = float(np.quantile(squares, 0.1))
    extra[seen] += slope * (squares - best).clip(0)
    return column._replace(noise=Noise(slope, float(np.median(squares))), best=slope * best)


def derived_traits(values: np.ndarray) -> np.ndarray:
    """For `values` (lines x traits): whether each is a linear function of earlier ones, as a total or a mean is."""
    seen, derived = ~np.isnan(values), np.zeros(values.shape[1], bool)
    for trait in range(1, len(derived)):
        others = np.flatnonzero(~derived[:trait] & (seen[seen[:, trait], :trait].mean(axis=0) > 0.7))
        own = values[:, [*others, trait]]
        if len(own := own[~np.isnan(own).any(axis=1)]) > 2 * len(others) + 10:
            left = residuals(own[:, -1] - own[:, -1].mean(), covariate_basis(own[:, :-1]))
            derived[trait] = left.var() < 1e-3 * own[:, -1].var()
    return derived


def fit_jointly(
    traits: list[JointTrait],
    markers: RotatedMarkers,
    *,
    sweeps: int,
    seed: tuple[int, ...],
    group_folds: np.ndarray | None = None,
) -> tuple[list[GenomicFit], TraitCovariance]:
    """The kinship is exact and unweighted. The less of the table is known, the longer it runs, as it mixes slowly."""
    columns = [_column(trait) for trait in traits]
    records = Records(*(np.array(part) for part in list(zip(*columns))[1:4]))
    known = np.mean([~np.isnan(t.values) * (0.4 if t.is_score else 1) for t in traits])
    sweeps = round(sweeps * min(0.5 / known**1.5, 4))
    prior = _PRIOR if len(traits) > 1 else PRIOR
    model, sums = FactorModel(records, markers, prior, np.random.default_rng((*seed, 3))), _Sums()
    summed = set(np.linspace(sweeps // 4, sweeps - 1, _SUMMED).astype(int).tolist())
    for sweep in range(sweeps):
        model.sweep()
        if sweep in summed:
            sums.add(model, markers, keep=len(sums.effects) * len(summed) < DRAWS * (sums.count + 1))
    sums.settle(records, markers.kinship.basis)
    fits = [sums.fit(index, own, columns[index], markers, group_folds) for index, own in enumerate(traits)]
    genetic = sums.mean("kernel covariance") + sums.mean("marker covariance")
    return fits, TraitCovariance(genetic, sums.mean("residual covariance"))


class _Sums:
    """Running sums over sweeps, and a few whole draws. The first axis of each follows the traits."""

    def __init__(self) -> None:
        self.count, self._totals = 0, dict[str, np.ndarray]()
        self.effects: list[np.ndarray] = []
        self._duals: list[np.ndarray] = []
        self._learned = np.zeros(1)

    def mean(self, name: str) -> np.ndarray:
        return self._totals[name] / self.count

    def add(self, model: FactorModel, markers: RotatedMarkers, *, keep: bool) -> None:
        mixing, (genetic, noise, _), effects = model.mixing, model.variances, model.effects
        (shift, doubt), sparse = model.from_other_records(), mixing @ model.sparse
        parts = {
            "effects": effects,
            "sparse": sparse,
            "table": model.table,
            "means": model.means,
            "squared means": model.means**2,
            "genetic": model.genetic,
            "squared genetic": model.genetic**2,
            "expected": model.genetic + shift,
            "squared expected": (model.genetic + shift) ** 2,
            "doubt": doubt,
            "kernel covariance": mixing @ (genetic * mixing.T),
            "marker covariance": sparse @ sparse.T / sparse.shape[1],
            "residual covariance": mixing @ (noise * mixing.T),
        }
        self._totals = {name: self._totals.get(name, 0.0) + own for name, own in parts.items()}
        self.count, self._residuals, self._table = self.count + 1, mixing @ model.residuals, model.table
        if keep:
            duals, learned = model.kernel_terms()
            self.effects.append(effects)
            self._duals.append(duals)
            self._learned = self._learned + learned

    def variance(self, name: str) -> np.ndarray:
        return (self.mean(f"squared {name}") - self.mean(name) ** 2).clip(0)

    def settle(self, records: Records, basis: Eigenbasis) -> None:
        """Solve for the kernel term and the cells exactly, at the mean of all else. Draws would only approach that."""
        seen = np.isfinite(records.low) | np.isfinite(records.high)
        base = self.mean("means") + basis.to_lines(self.mean("sparse"))
        left = np.where(seen, np.where(records.low == records.high, records.low, self.mean("table")) - base, np.nan)
        genetic, residual = self.mean("kernel covariance"), self.mean("residual covariance")
        by_cell = cell_duals(left.T, basis, genetic, residual, records.extra.T).T
        self._by_line = genetic @ by_cell
        missing = basis.times(self._by_line) + residual @ by_cell
        self._cells = base + np.where(seen, left - by_cell * (self.mean("doubt") + records.extra), missing)

    def fit(
        self, index: int, trait: JointTrait, column: _Column, markers: RotatedMarkers, group_folds: np.ndarray | None
    ) -> GenomicFit:
        def mean(name: str) -> np.ndarray:
            return self.mean(name)[index]

        basis, seen = markers.kinship.basis, ~np.isnan(trait.values)
        effects = np.empty((len(self.effects) + 1, len(markers.order)), np.float32)
        effects[:, markers.order] = [mean("effects"), *(draw[index] for draw in self.effects)]
        duals = np.array([basis.to_directions(self._by_line[index]), *(draw[index] for draw in self._duals)])
        genetic, residual = float(mean("kernel covariance")[index]), float(mean("residual covariance")[index])
        alone = KinshipModel(basis, self._residuals[index], genetic * basis.values + residual, genetic, residual)
        # Of the mean's error, the draws show only what the missing cells add.
        of_mean = residual / len(seen)
        unmarked = of_mean + float(self.variance("means")[index, 0])
        unmarked += 0.0 if group_folds is None else alone.excess_variance(group_folds)
        added = trait.fixed_df / (seen.sum() - trait.fixed_df) + _LEAST_ERROR * (not trait.is_score)
        if column.noise:
            added += column.noise.slope * column.noise.usual - column.best
        centre, expected = float(mean("means")[0]), self._cells[index]
        tested = TestedLines(
            measured=seen,
            mean=expected - centre,
            variance=self.variance("expected")[index] + mean("doubt") + added + of_mean,
            genetic_error=self.variance("genetic")[index] + (mean("expected") - mean("genetic")) ** 2 + of_mean,
        )
        predictive = column.predictive.shifted(centre)
        if predictive.thresholds is None:
            predictive = replace(predictive, shape=error_shape(alone.leave_one_out()[seen]))
        if len(self._cells) == 1:
            term = KinshipTerm.of(markers.kinship, genetic, duals, residual / genetic)
        else:
            term = KinshipTerm.among_traits(markers.kinship, genetic, duals, self._learned[index] / len(self._duals))
        whole = np.where(seen, column.linearised(), self._table[index])
        return GenomicFit(
            predictive,
            term.confirmed_by(column.best - residual) if column.noise else term,
            effects if effects.size else None,
            unexplained=residual + unmarked + added,
            unmarked=unmarked + (max(residual - column.best, 0) if column.noise else 0),
            marker_variance=float(mean("marker covariance")[index]),
            noise=column.noise,
            tested=tested,
            interactions=fit_interactions(
                whole - whole.mean(), markers.kinship, np.zeros((len(seen), 0)), group_folds, seen
            ),
        )
