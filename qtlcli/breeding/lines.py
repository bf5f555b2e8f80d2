"""Choosing lines by an index, and how sure that choice is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qtlcli.breeding.goal import INDEX, Goal
from qtlcli.errors import InputError, counted

_COLUMNS = ("order", "id", "chosen", INDEX, "index_sd", "p_top", "p_beats_checks", "note")


@dataclass(frozen=True)
class Predictions:
    """Each is lines x traits, and indexed by id."""

    predicted: pd.DataFrame
    genetic_sd: pd.DataFrame
    reliability: pd.DataFrame
    flag: pd.DataFrame


def trait_column(trait: str) -> str:
    """Its heading beside the other columns of lines.csv, and its name beside the index."""
    return f"{trait} (trait)" if trait in _COLUMNS else trait


class LineChoice:
    """The best lines by their predictions. `add` then takes draws of each trait's errors, to say how sure that is."""

    def __init__(self, predictions: Predictions, goal: Goal) -> None:
        self._predictions, self._goal, predicted = predictions, goal, predictions.predicted
        self._terms = {name: predicted[traits].mean(axis=1).to_numpy() for name, traits in goal.terms.items()}
        self.index = np.sum([weight * self._terms[name] for name, weight in goal.weights.items()], axis=0)
        self._passes = [limit.holds(self._terms[limit.name]) for limit in goal.limits]
        self.within_limits = np.all([np.ones(len(predicted), bool), *self._passes], axis=0)
        if not (eligible := self.within_limits & ~goal.checks).any():
            spans = (
                f"{limit.text} leaves {counted(int(passes[~goal.checks].sum()), 'line')}, as the predictions run from "
                f"{values[~goal.checks].min():.4g} to {values[~goal.checks].max():.4g}"
                for limit, passes in zip(goal.limits, self._passes)
                for values in [self._terms[limit.name]]
            )
            raise InputError(f"The limits leave no candidate: {'; '.join(spans)}. Loosen one.")
        self.chosen = _best(self.index, eligible, goal.keep)
        self._true, self._true_terms = self.index[None], dict(self._terms)
        self._gains = list[dict[str, object]]()

    def add(self, trait: str, errors: np.ndarray, random: np.random.Generator) -> None:
        """`errors` (draws x lines) come from the marker effects. Each line's are brought to its `genetic_sd`."""
        wanted, have = self._predictions.genetic_sd[trait].to_numpy(), errors.std(axis=0)
        errors = errors * np.minimum(wanted / (have + 1e-300), 1)
        errors += np.sqrt((wanted**2 - have**2).clip(0)) * random.standard_normal(errors.shape)
        self._true = self._true + self._goal.weight(trait) * errors
        for name, traits in self._goal.terms.items():
            if trait in traits:
                self._true_terms[name] = self._true_terms[name] + errors / len(traits)
        predicted, reliability = self._predictions.predicted[trait].to_numpy(), self._predictions.reliability[trait]
        own = {"weight": self._goal.weight(trait), "reliability": reliability[~self._goal.checks].mean()}
        self._gains.append(self._gain(trait_column(trait), predicted, predicted + errors) | own)

    def _gain(self, name: str, predicted: np.ndarray, true: np.ndarray) -> dict[str, object]:
        checks, chosen = self._goal.checks, self.chosen
        return {
            "trait": name,
            "candidates": predicted[~checks].mean(),
            "chosen": predicted[chosen].mean(),
            "gain": predicted[chosen].mean() - predicted[~checks].mean(),
            "gain_sd": (true[:, chosen].mean(axis=1) - true[:, ~checks].mean(axis=1)).std(),
            "checks": predicted[checks].mean() if checks.any() else np.nan,
        }

    def _means(self) -> dict[str, np.ndarray]:
        """The terms that are means over environments."""
        return {name: values for name, values in self._terms.items() if name not in self._predictions.predicted}

    def gains(self) -> pd.DataFrame:
        """One row a trait, and one for the index: the chosen lines' mean against all candidates'."""
        means = [
            self._gain(trait_column(name), values, self._true_terms[name]) | {"weight": self._goal.weights.get(name, 0)}
            for name, values in self._means().items()
        ]
        return pd.DataFrame([*means, *self._gains, self._gain(INDEX, self.index, self._true)])

    def table(self, parents: set[str]) -> pd.DataFrame:
        """One row a line, best first. A line is truly in the top if its true values pass the limits too."""
        goal, true, predicted = self._goal, self._true, self._predictions.predicted
        passes = [limit.holds(self._true_terms[limit.name]) for limit in goal.limits]
        in_top = _best(true, np.all([np.broadcast_to(~goal.checks, true.shape), *passes], axis=0), goal.keep)
        beats = (true > true[:, goal.checks].max(axis=1, keepdims=True)).mean(axis=0) if goal.checks.any() else np.nan
        notes = [np.where(goal.checks, "check", "")]
        notes += [np.where(own, "", f"fails {limit.text}") for limit, own in zip(goal.limits, self._passes)]
        notes.append(np.where(predicted.index.isin(parents), "parent", ""))
        notes.append(self._predictions.flag.max(axis=1).to_numpy())
        columns = {"id": predicted.index, "chosen": self.chosen, INDEX: self.index, "index_sd": true.std(axis=0)}
        columns["p_top"] = np.where(goal.checks, np.nan, in_top.mean(axis=0))
        columns |= {trait_column(trait): own.to_numpy() for trait, own in predicted.items()}
        columns |= {trait_column(name): values for name, values in self._means().items()}
        columns["p_beats_checks"] = np.where(goal.checks, np.nan, beats)
        columns["note"] = ["; ".join(filter(None, own)) for own in zip(*notes)]
        table = pd.DataFrame(columns).sort_values(INDEX, ascending=False, kind="stable", ignore_index=True)
        table.insert(0, "order", np.arange(1, len(table) + 1))
        return table


def _best(index: np.ndarray, eligible: np.ndarray, count: int) -> np.ndarray:
    """Marks the `count` highest of the eligible, along the last axis."""
    top, result = np.argsort(np.where(eligible, -index, np.inf), kind="stable")[..., :count], np.zeros_like(eligible)
    np.put_along_axis(result, top, True, axis=-1)
    return result & eligible
