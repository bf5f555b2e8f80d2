"""Each population's scores and trees, and the tables of `adtree-score`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qtlcli.adtree.scoring import Scoring
from qtlcli.adtree.tree import MODELS
from qtlcli.data.tree import PredictionNode


@dataclass(frozen=True)
class Scored:
    population: str
    features: list[str]
    labels: np.ndarray  # 1, 0 or NaN, for everyone in the population
    classes: tuple[int, int]  # the affected and the unaffected among those trained on
    scoring: Scoring
    trees: dict[str, PredictionNode]

    def relevant(self, model: int, key: np.ndarray) -> list[str]:
        """One model's relevant features, from the least `key` up."""
        order = np.argsort(key[model], kind="stable")
        return [self.features[index] for index in order if self.scoring.relevant[model, index]]

    @property
    def guessing_error(self) -> float:
        """Of giving everyone the commoner label."""
        return min(self.classes) / sum(self.classes)


def adtree_tables(results: Sequence[Scored]) -> dict[str, pd.DataFrame]:
    names = [result.population for result in results]
    relevance = [
        (r.population, model, feature, *(a[m, f] for a in (s.iteration, s.abundance, s.share)), int(s.relevant[m, f]))
        for r, s in ((result, result.scoring) for result in results)
        for m, model in enumerate(MODELS)
        for f, feature in enumerate(r.features)
    ]
    errors = [(r.population, *r.classes, r.guessing_error, *r.scoring.error) for r in results]
    rounds = [(model, *(r.scoring.rounds[m] for r in results)) for m, model in enumerate(MODELS)]
    orders = [
        (score, model, *(", ".join(r.relevant(m, sign * getattr(r.scoring, score))) for r in results))
        for score, sign in (("iteration", 1), ("abundance", -1))
        for m, model in enumerate(MODELS)
    ]
    about_features = ["population", "model", "feature", "iteration_score", "abundance_score", "share", "relevant"]
    return {
        "relevance.csv": pd.DataFrame(relevance, columns=about_features),
        "errors.csv": pd.DataFrame(errors, columns=["population", "affected", "unaffected", "guessing", *MODELS]),
        "table1.csv": pd.DataFrame(rounds, columns=["model", *names]),
        "table2.csv": pd.DataFrame(orders, columns=["score", "model", *names]),
    }
