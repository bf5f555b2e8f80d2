"""Differences between families that are tested in sets of their own, and that the sets' effects would absorb."""

from dataclasses import replace

import numpy as np
from scipy.special import gammaincc

from qtlcli.data.plots import combined
from qtlcli.trials import patterns
from qtlcli.trials.analysis import TrialFit
from qtlcli.trials.estimates import LineEstimates, adjusted_means
from qtlcli.trials.model import FAMILY, LINE, Observations, PlotModel

_LEAST_FAMILIES = 3
_CHANCE = 0.01  # at most, of families that seem to differ so much


def with_families(usual: LineEstimates, fit: TrialFit, labels: np.ndarray | None) -> LineEstimates:
    """The `usual` estimates take lines as unrelated. `labels` are the families of all lines, with '' for none."""
    joint = fit.joint
    if labels is None or not joint.design or np.isnan(usual.heritability):
        return usual
    labels = labels[joint.lines]
    named = len(labels) + np.unique(labels, return_inverse=True)[1]
    family = combined(np.where(labels == "", np.arange(len(labels)), named))
    is_real, plots = np.bincount(family) > 1, joint.plots
    if not (sets := _own_sets(plots, family[joint.line], is_real)):
        return usual
    # A plot with no label still lay with its family, which must not be credited with that place.
    together = combined(plots.environment, family[joint.line])
    filled = {name: np.where(own < 0, own.max() + 1 + together, own) for name, own in sets.items()}
    plots = replace(plots, factors=plots.factors | filled)
    model = PlotModel(plots, joint=True, spent=joint.spent, start=joint.fit, family=family[joint.line])
    families = model.fit.terms[FAMILY]
    effects, errors = families.effects[is_real], families.error_variances[is_real]
    # What all families share of their errors is that of the mean, which the environments' effects take back.
    errors = (errors - 1 / (1 / (families.variance[0] + errors)).sum() * (1 - errors / families.variance[0])).clip(0)
    reliability = 1 - families.error_variances[is_real] / families.variance[0]
    statistic = ((effects - effects.mean()) ** 2 / (reliability * families.error_variances[is_real]).clip(1e-300)).sum()
    if gammaincc((len(effects) - 1) / 2, statistic / 2) > _CHANCE:
        return usual
    value, mean = adjusted_means(model)
    more = max(value.var() - usual.value.var(), 0)
    return replace(
        usual,
        value=value,
        se=np.sqrt(usual.se**2 + np.where(is_real, np.mean(errors), 0)[family]),
        genetic_variance=usual.genetic_variance + more,
        heritability=1 - (1 - usual.heritability) * usual.value.var() / (usual.value.var() + more),
        family_blup=mean + model.fit.terms[LINE].effects + families.effects[family],
        family_shift=value - usual.value,
    )


def _own_sets(plots: Observations, family: np.ndarray, is_real: np.ndarray) -> dict[str, np.ndarray]:
    """The design factors whose levels keep families together in several environments, and are joined by checks.

    Without checks, a family could not be told from a place that it keeps from year to year. In one environment, its
    mean would rest on a few plots of the checks. A family `is_real` if it has several lines.
    """
    cells = np.unique(combined(family, plots.environment), return_index=True)[1]
    if is_real.sum() < _LEAST_FAMILIES or np.median(np.bincount(family[cells])[is_real]) < 2:
        return {}
    sets, entry = {}, combined(plots.environment, plots.line)
    for name, codes in plots.factors.items():
        level = combined(codes + 1)
        host = np.where(codes < 0, -1, family[patterns.usual_rows(family, level)][level])
        if patterns.is_joined_by_checks(host, entry):
            sets[name] = codes
    return sets
