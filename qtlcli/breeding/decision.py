"""One pass over the traits, for the lines and for the crosses."""

import numpy as np

from qtlcli.breeding.crosses import CrossChoice
from qtlcli.breeding.effects import DRAWS, Candidates, effect_draws
from qtlcli.breeding.goal import INDEX, CrossOptions, Decision, Goal
from qtlcli.breeding.lines import LineChoice, Predictions, trait_column
from qtlcli.prediction.model import FittedModel


def decide(
    fitted: FittedModel, candidates: Candidates, predictions: Predictions, goal: Goal, options: CrossOptions, seed: int
) -> Decision:
    """`fitted` is a model on all markers, and `predictions` are its own, of the `candidates`."""
    lines, markers, random = LineChoice(predictions, goal), candidates.map.markers, np.random.default_rng((seed, 6))
    crosses = CrossChoice(candidates, lines, options) if options.count or options.pairs is not None else None
    index_mean, index_errors = np.zeros(len(markers)), np.zeros((DRAWS, len(markers)), np.float32)
    for trait, mean, errors in effect_draws(fitted, markers, (seed, 5)):
        weight = goal.weights.get(trait, 0.0)
        lines.add(
            trait, errors @ candidates.shares - (errors @ candidates.frequency.astype(np.float32))[:, None], random
        )
        if crosses:
            crosses.add(trait_column(trait), predictions.predicted[trait].to_numpy(), mean, errors, weight)
            index_mean += weight * mean
            index_errors += np.float32(weight) * errors
    if crosses:
        crosses.add(INDEX, lines.index, index_mean, index_errors, 1)
    return Decision(lines.table(), lines.gains(), crosses.result() if crosses else None)
