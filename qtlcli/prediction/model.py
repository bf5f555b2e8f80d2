"""What `fit` keeps, so that `predict` needs genotypes alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import UNNAMED
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import Imputer
from qtlcli.markers.phase import LinkedPairs
from qtlcli.markers.relationships import Relationships
from qtlcli.prediction.genomic.fit import GenomicFit
from qtlcli.prediction.novelty import GenotypeFrequencies
from qtlcli.prediction.prediction import Fit, TraitCovariance
from qtlcli.prediction.ranks import Distribution
from qtlcli.prediction.stand_ins import StandIn
from qtlcli.prediction.training_calls import TrainingCalls


@dataclass(frozen=True)
class TraitModel:
    trait: str
    distribution: Distribution
    fit: Fit


@dataclass(frozen=True)
class Batch:
    """Models of traits that were measured on the same lines, with the markers that they can use."""

    map: GeneticMap  # names the markers, whether or not they have places
    alleles: list[list[str]]  # markers x 2
    imputer: Imputer
    heterozygosity: float  # of the training calls
    models: list[TraitModel]
    kept: TrainingCalls | None = None  # a marker panel has `frequencies` instead
    frequencies: GenotypeFrequencies | None = None
    ids: list[str] | None = None  # of those lines, only for a model that looks a line's own records up
    covariance: TraitCovariance | None = None
    stand_ins: list[list[StandIn]] | None = None  # by marker, for a panel

    def needed(self, model: TraitModel) -> np.ndarray:
        """The markers that this model predicts from."""
        return np.arange(len(self.imputer)) if model.fit.markers is None else model.fit.markers

    @property
    def training(self) -> Dosages | None:
        return None if self.kept is None else Dosages(self.imputer, self.kept.calls())

    @property
    def features(self) -> int:
        """Of its kinship terms: the side of the square matrices that predicting takes."""
        terms = (model.fit.term for model in self.models if isinstance(model.fit, GenomicFit))
        return max((term.coefficients.shape[1] for term in terms if term), default=1)

    def ready(self) -> Iterator[TraitModel]:
        """The models, each with the large matrices that a file leaves out."""
        kept, training = self.kept, self.training
        related = Relationships(training, lambda: kept.gram) if kept and training else None
        for model in self.models:
            if isinstance(fit := model.fit, GenomicFit) and fit.term and training and related:
                yield replace(model, fit=replace(fit, term=fit.term.with_directions(training, related)))
            else:
                yield model

    def marker_table(self, model: TraitModel) -> pd.DataFrame:
        """The markers that a trait's model needs. An effect is half the difference between the homozygotes."""
        markers, slopes = self.needed(model), model.fit.slopes(self.imputer, self.training, model.distribution)
        rising = ((slopes >= 0) != self.imputer.flip[markers]).astype(int)
        names = np.array([[name.removeprefix(UNNAMED) for name in self.alleles[marker]] for marker in markers], object)
        names, places, rows = names.reshape(-1, 2), self.map.take(markers), np.arange(len(markers))
        others = [
            "; ".join(f"{own.marker} ({own.alleles[side]}, r2 {own.r2:.2f})" for own in self.stand_ins[marker])
            if self.stand_ins
            else ""
            for marker, side in zip(markers, rising)
        ]
        columns = {"trait": model.trait, "order": rows + 1, "marker": places.markers, "chromosome": places.chromosome}
        columns |= {"position": places.position, "increasing_allele": names[rows, rising]}
        columns |= {"other_allele": names[rows, 1 - rising], "effect": np.abs(slopes) / 2, "stand_ins": others}
        return pd.DataFrame(columns)


@dataclass(frozen=True)
class FittedModel:
    """The content of a model file."""

    name: str
    coding: str
    beta: float
    max_width: int | None
    adjusted_for: list[str]
    traits: list[str]
    batches: list[Batch]
    linked: LinkedPairs
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # by trait, from cross-validation

    def in_order(self) -> list[tuple[Batch, TraitModel]]:
        """Each trait's model, with its batch."""
        pairs = {model.trait: (batch, model) for batch in self.batches for model in batch.models}
        return [pairs[trait] for trait in self.traits]

    def only(self, traits: list[str]) -> FittedModel:
        """The models of these traits."""
        batches = [
            replace(batch, models=[model for model in batch.models if model.trait in traits], covariance=None)
            for batch in self.batches
        ]
        return replace(self, traits=traits, batches=[batch for batch in batches if batch.models])

    def made_ready(self) -> FittedModel:
        """With the large matrices of all traits at once, for work that would otherwise make them twice."""
        return replace(self, batches=[replace(batch, models=list(batch.ready())) for batch in self.batches])

    @property
    def trait_names(self) -> set[str]:
        """What a user may name: each trait, and without its environment one that was fitted by environment."""
        return {*self.traits, *(trait.rsplit("@", 1)[0] for trait in self.traits)}

    def genetic_correlations(self) -> pd.DataFrame:
        """Traits x traits, where they were fitted together; otherwise empty."""
        if not (covariance := self.batches[0].covariance):
            return pd.DataFrame()
        names, sd = [model.trait for model in self.batches[0].models], np.sqrt(covariance.genetic.diagonal())
        return pd.DataFrame(covariance.genetic / np.outer(sd, sd), names, names)

    def marker_table(self) -> pd.DataFrame:
        """The markers that each trait needs."""
        return pd.concat([batch.marker_table(model) for batch, model in self.in_order()], ignore_index=True)
