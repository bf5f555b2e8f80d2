"""What `fit` keeps, so that `predict` needs genotypes alone."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import Imputer
from qtlcli.markers.phase import LinkedPairs
from qtlcli.markers.relationships import NewLines
from qtlcli.prediction.novelty import GenotypeFrequencies, far_from_training, missing_share
from qtlcli.prediction.prediction import Fit
from qtlcli.prediction.ranks import Distribution

_LINES_AT_ONCE = 4000


@dataclass(frozen=True)
class TraitModel:
    trait: str
    distribution: Distribution
    fit: Fit


@dataclass(frozen=True)
class TraitCovariance:
    """Of traits that were fitted together. Both are traits x traits."""

    genetic: np.ndarray
    residual: np.ndarray


@dataclass(frozen=True)
class Batch:
    """Models of traits that were measured on the same lines, with the markers that they can use."""

    map: GeneticMap  # names the markers, whether or not they have places
    alleles: list[list[str]]  # markers x 2
    imputer: Imputer
    heterozygosity: float  # of the training calls
    models: list[TraitModel]
    calls: np.ndarray | None = None  # markers x training lines. A marker panel has `frequencies` instead
    frequencies: GenotypeFrequencies | None = None
    ids: list[str] | None = None  # of those lines, only for a model that looks a line's own records up
    covariance: TraitCovariance | None = None

    def needed(self, model: TraitModel) -> np.ndarray:
        """The markers that this model predicts from."""
        return np.arange(len(self.imputer)) if model.fit.markers is None else model.fit.markers


@dataclass(frozen=True)
class FittedModel:
    """The content of a model file."""

    name: str
    coding: str
    beta: float
    max_width: int
    adjusted_for: list[str]
    traits: list[str]
    batches: list[Batch]
    linked: LinkedPairs
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # by trait, from cross-validation

    def in_order(self) -> list[tuple[Batch, TraitModel]]:
        """Each trait's model, with its batch."""
        pairs = {model.trait: (batch, model) for batch in self.batches for model in batch.models}
        return [pairs[trait] for trait in self.traits]

    def only(self, traits: list[str]) -> "FittedModel":
        """The models of these traits."""
        batches = [replace(b, models=[model for model in b.models if model.trait in traits]) for b in self.batches]
        return replace(self, traits=traits, batches=[batch for batch in batches if batch.models])

    def marker_table(self) -> pd.DataFrame:
        """The markers that each trait needs."""
        rows = [
            (model.trait, order, batch.map.markers[marker], batch.map.chromosome[marker], batch.map.position[marker])
            for batch, model in self.in_order()
            for order, marker in enumerate(batch.needed(model), 1)
        ]
        return pd.DataFrame(rows, columns=["trait", "order", "marker", "chromosome", "position"])

    def predict(
        self, batch: Batch, calls: np.ndarray, ids: list[str], *, present: np.ndarray, level: float
    ) -> dict[str, pd.DataFrame]:
        """A table for each trait of the batch. `calls` are its markers x lines, and the file had those `present`."""
        parts: dict[str, list[pd.DataFrame]] = {model.trait: [] for model in batch.models}
        training = None if batch.calls is None else Dosages(batch.imputer, batch.calls)
        for start in range(0, len(ids), _LINES_AT_ONCE):
            lines = slice(start, start + _LINES_AT_ONCE)
            dosages = Dosages(batch.imputer, np.ascontiguousarray(calls[:, lines]))
            new, unlike = NewLines(dosages, training), np.zeros(dosages.lines, bool)
            if training:
                unlike = far_from_training(training, dosages, present)
            elif batch.frequencies:
                unlike = batch.frequencies.unusual(dosages)
            for model in batch.models:
                prediction = model.fit.predict(new, model.distribution, level)
                columns = prediction.columns(model.distribution, self.beta, self.max_width)
                sparse = missing_share(dosages.calls, batch.needed(model)) > 0.3
                flag = np.where(sparse, "many missing calls", np.where(unlike, "unlike training", ""))
                names = {"id": ids[lines], "trait": model.trait}
                parts[model.trait].append(pd.DataFrame(names | columns | {"flag": flag}))
        return {trait: pd.concat(tables) for trait, tables in parts.items()}
