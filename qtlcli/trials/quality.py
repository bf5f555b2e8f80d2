"""How well each environment tells the lines apart."""

from dataclasses import dataclass

import numpy as np

from qtlcli.trials.analysis import TrialFit
from qtlcli.trials.estimates import LineEstimates, cell_means
from qtlcli.trials.model import INTERACTION, PlotModel
from qtlcli.trials.patterns import commonest_share, deviations, means

_LEAST_SHARED = 8  # lines, for a correlation


@dataclass(frozen=True)
class EnvironmentQuality:
    """Every array has one entry an environment of the joint model."""

    heritability: np.ndarray
    genetic: np.ndarray  # variance
    residual: np.ndarray  # variance, of one plot
    correlation: np.ndarray  # with the mean of the other environments, among its lines that are in another
    is_borrowed: np.ndarray  # it has no replicates, so its variance was split by the other environments


def environment_quality(fit: TrialFit, own: list[PlotModel], lines: LineEstimates) -> EnvironmentQuality:
    """`own` are the models in which replicated environments stand alone.

    One without replicates cannot tell genes from noise by itself. Its genetic variance is the part of its own variance
    that it has in common with the others, which does not depend on its scale.
    """
    joint, count = fit.joint, len(fit.joint.environments)
    (cells, error), environment = cell_means(joint), joint.cell_environment
    genetic, residual = np.full(count, lines.genetic_variance), means(joint.residual_variance, joint.environment)
    within, entries = deviations(cells, environment), np.bincount(environment)
    total = np.bincount(environment, within**2) / (entries - 1).clip(1)
    correlation, common = _agreement(joint, within), _common_share(joint, within / np.sqrt(total + 1e-300)[environment])
    heritability = np.where(np.isnan(correlation), genetic / (genetic + means(error, environment)), common)
    is_borrowed = ~joint.is_replicated & ~np.isnan(heritability) & (entries > 1) & (count > 1)
    genetic[is_borrowed] = (heritability * total)[is_borrowed]
    residual[is_borrowed] = ((1 - heritability) * total)[is_borrowed]
    if count == 1:
        heritability[:] = lines.heritability
    for model in own:
        if term := model.fit.terms.get(INTERACTION):
            known, entries = model.is_replicated, np.bincount(model.cell_environment)
            at = np.searchsorted(joint.environments, model.environments[known])
            genetic[at], residual[at] = term.variance[known], means(model.residual_variance, model.environment)[known]
            heritability[at] = (term.dimension / (entries - 1).clip(1)).clip(max=1)[known]
    heritability[commonest_share(fit.plots.y, joint.environment) == 1] = np.nan
    return EnvironmentQuality(heritability, genetic, residual, correlation, is_borrowed)


def _agreement(joint: PlotModel, within: np.ndarray) -> np.ndarray:
    """Each environment's correlation with the mean of the others. `within` are the cells about their environment's."""
    a, b = _about_mean(joint, within), _about_mean(joint, _elsewhere(joint, within)[0])
    spread = np.sqrt(_by_environment(joint, a * a) * _by_environment(joint, b * b))
    return _by_environment(joint, a * b) / np.where(spread > 0, spread, np.nan)


def _common_share(joint: PlotModel, scores: np.ndarray) -> np.ndarray:
    """The share of each environment's variance that it has in common with the others, by Spearman's rule.

    That is its mean correlation with them, squared, over theirs with each other. `scores` are standardised cells.
    """
    (rest, others), squares = _elsewhere(joint, scores), _elsewhere(joint, scores**2)[0]
    own = _by_environment(joint, _about_mean(joint, scores) * _about_mean(joint, rest)).clip(0)
    products = (others * rest**2 - squares) / np.where(others > 1, others - 1, np.nan)
    among = _by_environment(joint, products) - _by_environment(joint, np.where(others > 1, rest, np.nan)) ** 2
    # Where the others hardly agree, dividing by that would turn any chance correlation into a high heritability.
    return np.where(np.isnan(among), own, own**2 / np.maximum(among, own / 3 + 1e-12)).clip(max=1)


def _elsewhere(joint: PlotModel, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the mean of its line's other cells, and their number; NaN if it has none."""
    line = joint.cell_line
    others = np.bincount(line)[line] - 1
    return (np.bincount(line, cells)[line] - cells) / np.where(others, others, np.nan), others


def _about_mean(joint: PlotModel, cells: np.ndarray) -> np.ndarray:
    """Among each environment's lines that are in another; NaN for the rest."""
    shared = np.where(np.bincount(joint.cell_line)[joint.cell_line] > 1, cells, np.nan)
    return shared - _by_environment(joint, shared)[joint.cell_environment]


def _by_environment(joint: PlotModel, cells: np.ndarray) -> np.ndarray:
    """The mean of those that are known; NaN if they are too few."""
    known, count = ~np.isnan(cells), len(joint.environments)
    environment = joint.cell_environment[known]
    is_enough = np.bincount(environment, minlength=count) >= _LEAST_SHARED
    return np.where(is_enough, means(cells[known], environment, count), np.nan)
