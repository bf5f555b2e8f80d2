"""What the breeder wants, and the records of what was chosen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

INDEX = "index"
FEMALE, MALE = 1, -1


@dataclass(frozen=True)
class Limit:
    text: str
    name: str  # one of the goal's terms
    is_upper: bool
    bound: float
    is_strict: bool

    def holds(self, values: np.ndarray) -> np.ndarray:
        margin = self.bound - values if self.is_upper else values - self.bound
        return margin > 0 if self.is_strict else margin >= 0


@dataclass(frozen=True, kw_only=True)
class Goal:
    terms: dict[str, list[str]]  # what the weights and limits name: a trait, or its mean over these environments
    weights: dict[str, float]  # of a unit of each term
    limits: list[Limit]
    checks: np.ndarray  # lines: whether each is one
    keep: int  # lines

    def weight(self, trait: str) -> float:
        """Of a unit of one of the model's traits."""
        return sum(weight / len(self.terms[name]) for name, weight in self.weights.items() if trait in self.terms[name])

    def is_lower_better(self, trait: str) -> bool:
        capped = any(limit.is_upper and trait in self.terms[limit.name] for limit in self.limits)
        return self.weight(trait) < 0 or (capped and not self.weight(trait))


@dataclass(frozen=True, kw_only=True)
class CrossOptions:
    count: int
    pairs: np.ndarray | None  # 2 x pairs, as lines: those to score, if not all
    parents: int  # the most lines, of which all pairs are scored
    sexes: np.ndarray  # lines: FEMALE, MALE, or 0 for one that can be crossed with any
    max_use: int
    max_kinship: float
    diversity: float  # the least share of the candidates' that the parents keep
    selfed: bool
    kept: float  # the share of a cross's progeny that will be kept


@dataclass(frozen=True)
class Crosses:
    table: pd.DataFrame
    frontier: pd.DataFrame  # diversity, usefulness, mean, parents and chosen: one row a plan
    scored: int  # pairs


@dataclass(frozen=True)
class Decision:
    lines: pd.DataFrame
    gains: pd.DataFrame
    crosses: Crosses | None
