"""One trait's lines on the markers that FCBF keeps for them: all training lines, or those of an inner fold."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genotypes import FULL
from qtlcli.kernels.fcbf import fill_design
from qtlcli.markers.dosages import Dosages
from qtlcli.mixed.fixed import CovariateEffects
from qtlcli.prediction.ranks import Distribution
from qtlcli.prediction.study.fcbf import PackedCalls
from qtlcli.prediction.study.learners import Targets


@dataclass(frozen=True)
class HeldOut:
    """The lines that an inner fold leaves out."""

    x: np.ndarray
    x_alone: np.ndarray  # as a marker panel would type them, with no flanking markers to impute from
    values: np.ndarray
    percentile: np.ndarray
    rank: np.ndarray


@dataclass(frozen=True)
class FilteredLines:
    markers: np.ndarray  # kept, best first
    uncertainty: np.ndarray  # every marker's symmetrical uncertainty with the rank
    distribution: Distribution
    x: np.ndarray  # lines x (kept markers + 1), ending with a column of ones
    targets: Targets
    held_out: HeldOut


def filter_lines(
    dosages: Dosages,
    packed: PackedCalls,
    measured: np.ndarray,
    covariates: np.ndarray,
    out: np.ndarray,
    *,
    whole: Distribution,
    seed: tuple[int, ...],
) -> FilteredLines:
    """Learn from the lines that are not `out`. That, `measured` and `covariates` have one row a line.

    The `whole` training set's distribution gives the number of ranks, and any classes.
    """
    rows, held_out = (~out).nonzero()[0], out.nonzero()[0]
    adjusted = CovariateEffects.estimate(measured[rows], covariates[rows]).remove(measured, covariates)
    distribution = whole.even if whole.by_class else Distribution.of(adjusted[rows], whole.k)
    percentile, rank = distribution.place(adjusted)
    markers, uncertainty = packed.fcbf(rows, rank[rows])
    design = np.empty((len(out) + len(held_out), len(markers) + 1))
    fill_design(dosages.imputed(markers), dosages.raw(markers), rows, held_out, dosages.imputer.mean[markers], design)
    design /= FULL
    x, held_out_x, alone = design[: len(rows)], design[len(rows) : len(out)], design[len(out) :]
    targets = Targets.of(percentile[rows], rank[rows], distribution.k, seed)
    others = HeldOut(held_out_x, alone, adjusted[held_out], percentile[held_out], rank[held_out])
    return FilteredLines(markers, uncertainty, distribution, x, targets, others)
