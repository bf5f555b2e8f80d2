"""The model of a quantitative trait without linkage: covariates, polygenes and noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qtlcli.errors import TraitError
from qtlcli.linkage.families import Family
from qtlcli.mixed.fixed import covariate_basis
from qtlcli.mixed.normal_scores import normal_scores

_HERITABILITIES = np.linspace(0, 0.9, 46)  # nearer 1, a few pairs would take all the weight
_MOST_SKEWNESS, _MOST_KURTOSIS, _FEW_VALUES = 1.0, 5.0, 10


@dataclass(frozen=True)
class PolygenicFit:
    """The trait is scaled to variance 1 about its covariates."""

    heritability: float
    ranked: bool
    people: list[np.ndarray]  # in each family, the rows of those with a value, in order
    weights: list[np.ndarray]  # in each family, people x people: the score for the covariance of each two


def fit_polygenic(
    families: Sequence[Family], values: np.ndarray, covariates: np.ndarray, *, scale: str = "auto", mean: float | None
) -> PolygenicFit:
    """By maximum likelihood. `covariates` is people x columns, and `mean` is that of the unselected population.

    `scale` is 'measured', 'ranks', or 'auto' for ranks where the residuals are skewed or have outliers.
    """
    known = ~np.isnan(values) & ~np.isnan(covariates).any(axis=1)
    people = [np.array(family.among(known), int) for family in families]
    rows = np.concatenate([np.zeros(0, int), *people])
    if len(rows) < 2:
        wanted = "a value and every covariate" if covariates.shape[1] else "a value"
        raise TraitError(
            f"it needs two people with {wanted} in families with genotypes, and has {len(rows)} there, of "
            f"{known.sum()} in all"
        )
    if not np.ptp(values[rows]):
        raise TraitError(f"it needs relatives whose values differ, and all {len(rows)} have the same")
    y = values[rows] / np.abs(values[rows]).max()
    x = np.column_stack([np.full(len(rows), len(rows) ** -0.5), covariate_basis(covariates[rows])])
    offset = 0.0 if mean is None else y.mean() - mean / np.abs(values[rows]).max()
    spread = y.std()
    y = y - x @ (x.T @ y)
    if y.std() < 1e-8 * spread:
        raise TraitError("the covariates explain all of it")
    y, offset = y / y.std(), offset / y.std()
    is_odd = abs(np.mean(y**3)) > _MOST_SKEWNESS or np.mean(y**4) > _MOST_KURTOSIS
    ranked = scale == "ranks" or bool(scale == "auto" and is_odd and len(np.unique(values[rows])) > _FEW_VALUES)
    if ranked:
        scores = normal_scores(y := y.round(10))
        y, offset = scores, -float(np.interp(-offset, np.unique(y), np.unique(scores)))
    if mean is not None:
        y, x = y + offset, x[:, 1:]

    spectra = [np.linalg.eigh(2 * own.kinship[np.ix_(*[own.places(at)] * 2)]) for own, at in zip(families, people)]
    parts = np.split(np.column_stack([y, x]), np.cumsum([len(own) for own in people])[:-1])
    rotated = np.concatenate([vectors.T @ part for (_, vectors), part in zip(spectra, parts)])
    eigenvalues = np.concatenate([own for own, _ in spectra])
    fits = [_fit(rotated, 1 + share * (eigenvalues - 1)) for share in _HERITABILITIES]
    best = int(np.argmin([deviance for deviance, _ in fits]))
    heritability, weights, start = float(_HERITABILITIES[best]), [], 0
    for own, vectors in spectra:
        variances = 1 + heritability * (own - 1)
        scaled = vectors @ (fits[best][1][start : start + len(own)] / variances)
        weights.append(np.outer(scaled, scaled) - (vectors / variances) @ vectors.T)
        start += len(own)
    return PolygenicFit(heritability, ranked, people, weights)


def _fit(rotated: np.ndarray, variances: np.ndarray) -> tuple[float, np.ndarray]:
    """The deviance and the scaled residuals of column 0 on the others, whose rows have these relative variances."""
    white = rotated / np.sqrt(variances)[:, None]
    residuals = rotated[:, 0] - rotated[:, 1:] @ np.linalg.lstsq(white[:, 1:], white[:, 0])[0]
    variance = np.mean(residuals**2 / variances)
    return len(rotated) * np.log(variance) + np.log(variances).sum(), residuals / np.sqrt(variance)
