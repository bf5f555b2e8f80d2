"""One pass over the traits, for the lines and for the crosses."""

import numpy as np

from qtlcli.breeding.crosses import CrossChoice
from qtlcli.breeding.effects import DRAWS, Candidates, effect_draws
from qtlcli.breeding.goal import INDEX, CrossOptions, Decision, Goal
from qtlcli.breeding.lines import LineChoice, Predictions, trait_column
from qtlcli.prediction.genomic.fit import GenomicFit
from qtlcli.prediction.model import FittedModel
from qtlcli.prediction.models import PANEL
from qtlcli.threads import product

_SHARED = 0.5  # of the variance of a panel's errors: the part that lines share as they share its markers


def decide(
    fitted: FittedModel, candidates: Candidates, predictions: Predictions, goal: Goal, options: CrossOptions, seed: int
) -> Decision:
    """`fitted` is a model on all markers or a panel, and `predictions` are its own, of the `candidates`."""
    lines, markers, random = LineChoice(predictions, goal), candidates.map.markers, np.random.default_rng((seed, 6))
    if fitted.name == PANEL:
        for trait in fitted.traits:
            lines.add(trait, _panel_errors(candidates, predictions.genetic_sd[trait].to_numpy(), random), random)
        return Decision(lines.table(set()), lines.gains(), None)
    crosses = CrossChoice(candidates, lines, options) if options.count or options.pairs is not None else None
    index_mean, index_errors = np.zeros(len(markers)), np.zeros((DRAWS, len(markers)), np.float32)
    hidden = {
        model.trait: model.fit.hidden_variance * model.fit.unit(model.distribution) ** 2
        for _, model in fitted.in_order()
        if isinstance(model.fit, GenomicFit)
    }
    for trait, mean, errors in effect_draws(fitted, markers, (seed, 5)):
        weight = goal.weight(trait)
        at_average = errors @ candidates.frequency.astype(np.float32)
        lines.add(trait, product(errors, candidates.shares) - at_average[:, None], random)
        if crosses:
            own = predictions.predicted[trait].to_numpy(), mean, errors
            crosses.add(trait_column(trait), *own, hidden=hidden[trait], is_lower_better=goal.is_lower_better(trait))
            index_mean += weight * mean
            index_errors += np.float32(weight) * errors
    if crosses:
        of_index = sum(goal.weight(trait) ** 2 * own for trait, own in hidden.items())
        crosses.add(INDEX, lines.index, index_mean, index_errors, hidden=of_index, is_lower_better=False)
    result = crosses.result() if crosses else None
    parents = set(result.table.query("chosen")[["parent1", "parent2"]].stack()) if result else set()
    return Decision(lines.table(parents), lines.gains(), result)


def _panel_errors(candidates: Candidates, sd: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Draws x lines: the shared part of the errors. A panel keeps no posterior, so each marker's is taken as alike."""
    centred = candidates.shares - candidates.frequency[:, None]
    errors = random.standard_normal((DRAWS, len(centred))) @ centred
    return errors * (np.sqrt(_SHARED) * sd / (errors.std(axis=0) + 1e-12))
