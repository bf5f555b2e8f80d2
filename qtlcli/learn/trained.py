"""What `fit` keeps, so that `predict` needs genotypes alone."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.kernels.calls import REACH
from qtlcli.learn.forecast import Fit
from qtlcli.learn.linear import LinearFit
from qtlcli.learn.panel import Panel
from qtlcli.learn.ranks import Distribution
from qtlcli.learn.relationship import Reference
from qtlcli.learn.training import Lines

_BACKGROUND = 500  # markers that a sparse model keeps, to tell whether a new line is like its training lines


@dataclass(frozen=True)
class TraitModel:
    trait: str
    distribution: Distribution
    fit: Fit


@dataclass(frozen=True)
class Batch:
    """Models of traits that were measured on the same lines."""

    markers: list[str]
    alleles: list[list[str]]  # markers x 2
    chromosome: list[str]
    position: np.ndarray
    panel: Panel
    calls: np.ndarray  # of the training lines, without their ids
    models: list[TraitModel]

    @property
    def reference(self) -> Reference:
        return Reference(self.panel, self.calls, np.arange(self.calls.shape[1]))

    def needed(self, model: TraitModel) -> np.ndarray:
        return np.arange(len(self.markers)) if model.fit.markers is None else model.fit.markers


@dataclass(frozen=True)
class Trained:
    """The content of a model file."""

    model: str
    coding: str
    beta: float
    max_width: int
    adjusted_for: list[str]
    traits: list[str]
    scores: dict[str, dict[str, float]]  # by trait, from cross-validation
    batches: list[Batch]

    def in_order(self) -> list[tuple[Batch, TraitModel]]:
        pairs = {model.trait: (batch, model) for batch in self.batches for model in batch.models}
        return [pairs[trait] for trait in self.traits]


def keep(lines: Lines, models: list[TraitModel]) -> Batch:
    """The models, with only the markers that they can use."""
    kept = np.unique(np.concatenate([_useful(lines.panel, model.fit) for model in models]))
    genotypes = lines.cohort.genotypes.take_markers(lines.panel.source[kept])
    renumbered = [
        replace(model, fit=replace(model.fit, markers=np.searchsorted(kept, model.fit.markers)))
        if isinstance(model.fit, LinearFit)
        else model
        for model in models
    ]
    places = genotypes.map
    return Batch(
        genotypes.markers,
        genotypes.alleles.tolist(),
        places.chromosome.tolist() if places else [""] * len(kept),
        places.position if places else np.full(len(kept), np.nan),
        lines.panel.subset(kept),
        genotypes.calls.take(lines.rows, axis=1),
        renumbered,
    )


def _useful(panel: Panel, fit: Fit) -> np.ndarray:
    if not isinstance(fit, LinearFit):
        return np.arange(len(panel))
    if fit.selected and len(fit.markers):
        return fit.markers
    parts = [fit.markers, np.linspace(0, len(panel) - 1, _BACKGROUND).astype(int)]
    for neighbour in panel.neighbour:
        flank = fit.markers
        for _ in range(REACH):
            flank = neighbour[flank]
            parts.append(flank := flank[flank >= 0])
    return np.concatenate(parts)
