"""One boosted tree: growing it, scoring with it, and reading it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qtlcli.adtree.design import Design
from qtlcli.data.tree import DecisionNode, PredictionNode
from qtlcli.kernels import adtree as kernels

MODELS = ("full_exp", "full_log", "bdt_exp", "bdt_log")


@dataclass(frozen=True)
class Tree:
    root: float
    tests: np.ndarray  # rounds x (parent node, column, first child node); column -1 refits the root
    numbers: np.ndarray  # rounds x (cut, value below it, value from it up)

    def staged_scores(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Raw scores, rows x rounds: what the tree would give had it stopped after each round.

        `values` are columns x people, as in a `Design`.
        """
        scores = np.empty((len(rows), len(self.tests)))
        kernels.staged_scores(values, rows, self.root, self.tests, self.numbers, scores)
        return scores

    def scores(self, design: Design) -> np.ndarray:
        """Everyone's raw score."""
        return self.staged_scores(design.values, np.arange(len(design.flags)))[:, -1]

    def usage(self, design: Design) -> tuple[np.ndarray, np.ndarray]:
        """For each feature, the first round that uses it (NaN if none does), and its number of decision nodes."""
        nodes, rounds = np.unique(self.tests[:, 2], return_index=True)
        rounds = rounds[nodes > 0]
        features = design.feature[self.tests[rounds, 1]]
        first = np.full(design.feature[-1] + 1, np.nan)
        np.fmin.at(first, features, rounds + 1)
        return first, np.bincount(features, minlength=len(first))

    def readable(self, design: Design, names: Sequence[str]) -> PredictionNode:
        """The root, with each repeated test merged into its first."""
        nodes = {0: PredictionNode("", self.root)}
        for turn, ((parent, column, child), (cut, low, high)) in enumerate(zip(self.tests, self.numbers), 1):
            if child not in nodes:
                below, above = design.answers[column] or (f"< {cut:.6g}", f">= {cut:.6g}")
                nodes[child], nodes[child + 1] = branches = PredictionNode(below, 0.0), PredictionNode(above, 0.0)
                nodes[parent].decisions.append(DecisionNode(turn, names[design.feature[column]], branches))
            nodes[child].value += low
            if child:
                nodes[child + 1].value += high
        return nodes[0]


def grow_tree(
    design: Design, affected: np.ndarray, rows: np.ndarray, *, model: str, rounds: int, smoothing: str
) -> Tree:
    """Boost on `rows`. `affected` has a truth value for every row of the design."""
    growth, loss = model.split("_")
    tests, numbers = np.empty((rounds, 3), np.int64), np.empty((rounds, 3))
    layout = design.values, design.flags, design.slots, design.midpoints, design.order
    choices = loss == "log", growth == "bdt", smoothing == "weka"
    root = kernels.grow(*layout, (~affected).view(np.uint8), rows, *choices, tests, numbers)
    return Tree(root, tests, numbers)
