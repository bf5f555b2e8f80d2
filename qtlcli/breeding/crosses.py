"""Scoring crosses, and choosing some."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from qtlcli.breeding.effects import Candidates
from qtlcli.breeding.goal import INDEX, Crosses, CrossOptions
from qtlcli.breeding.lines import LineChoice
from qtlcli.breeding.mating import Plan, mating_plans
from qtlcli.breeding.progeny import coancestry, progeny_variances
from qtlcli.data.notes import NOTES
from qtlcli.errors import counted, listing

_LISTED = 1000  # pairs, where they were not named
_CHEAP = 0.02  # the share of the gain that is given up for more diversity than was asked for
_MOST_HETEROZYGOUS = 0.5  # as an F3 is, where an F2 is 1


def _of_each_sex(best: np.ndarray, sexes: np.ndarray, count: int) -> np.ndarray:
    """`count` of the lines in `best`, in that order, with as many of each sex as there can be."""
    place = pd.Series(best).groupby(sexes[best]).cumcount().to_numpy()
    return best[np.sort(np.argsort(place, kind="stable")[:count])]


def _matings(sexes: np.ndarray) -> np.ndarray:
    """2 x pairs: all but those of one sex, with the female first."""
    pairs = np.array(np.triu_indices(len(sexes), 1))
    pairs = pairs[:, sexes[pairs].prod(axis=0) <= 0]
    return np.where(sexes[pairs[0]] < sexes[pairs[1]], pairs[::-1], pairs)


class CrossChoice:
    """`add` takes each trait and then the index."""

    def __init__(self, candidates: Candidates, lines: LineChoice, options: CrossOptions) -> None:
        self._options, self._map, self._average = options, candidates.map, lines.index.mean()
        if options.pairs is None:
            best = np.argsort(np.where(lines.within_limits, -lines.index, np.inf), kind="stable")
            self._parents = _of_each_sex(best[: lines.within_limits.sum()], options.sexes, options.parents)
            self._pairs = _matings(options.sexes[self._parents])
        else:
            self._parents, places = np.unique(options.pairs, return_inverse=True)
            self._pairs = places.reshape(2, -1)
        self._is_possible = options.sexes[self._parents][self._pairs].prod(axis=0) <= 0
        self._ids, self._shares = np.array(candidates.ids, object)[self._parents], candidates.shares[:, self._parents]
        self._kinship, self._allowed = (
            coancestry(self._shares, candidates.frequency),
            lines.within_limits[self._parents],
        )
        average = candidates.shares.mean(axis=1, keepdims=True)
        self._diversity = max(1 - float(coancestry(average, candidates.frequency)[0, 0]), 1e-12)
        self._is_inbred = self._with_variance(candidates)
        self._traits: dict[str, tuple[np.ndarray, np.ndarray, float]] = {}

    def _with_variance(self, candidates: Candidates) -> np.ndarray:
        """The parents whose progeny's variance can be known."""
        if self._map.unit != "cM" or self._map.placed.mean() < 0.5:
            NOTES.warning(
                "Crosses have no sd or usefulness, which need most markers on a map in cM, and are ranked by their "
                "means. Give such a map with --map."
            )
            return np.zeros(len(self._ids), bool)
        is_inbred = candidates.heterozygosity[self._parents] < _MOST_HETEROZYGOUS
        if not is_inbred.all():
            NOTES.warning(
                "Crosses of heterozygous parents have no sd or usefulness, as their phase is not known: %s (%s).",
                *(counted(int((~is_inbred).sum()), "parent"), listing(self._ids[~is_inbred])),
            )
        return is_inbred

    def add(
        self,
        name: str,
        predicted: np.ndarray,
        mean: np.ndarray,
        errors: np.ndarray,
        *,
        hidden: float,
        is_lower_better: bool,
    ) -> None:
        """With the lines' `predicted` values, and the `mean` and `errors` of the marker effects.

        The `hidden` genetic variance, which those do not hold, segregates as the average marker does.
        """
        (first, second), sd = self._pairs, np.full(self._pairs.shape[1], np.nan, np.float32)
        if (known := self._is_inbred[first] & self._is_inbred[second]).any():
            variances = progeny_variances(self._shares, mean, errors, self._map, selfed=self._options.selfed)
            variances += hidden * (1 - self._kinship).clip(0) / 2
            sd[known] = np.sqrt(variances[first[known], second[known]])
        self._traits[name] = predicted[self._parents], sd, -1 if is_lower_better else 1

    def _columns(self, name: str, rows: np.ndarray) -> dict[str, np.ndarray]:
        predicted, sd, sign = self._traits[name]
        mean, kept = predicted[self._pairs[:, rows]].mean(axis=0), self._options.kept
        intensity = NormalDist().pdf(NormalDist().inv_cdf(kept)) / kept
        return {"mean": mean, "sd": sd[rows].astype(float), "usefulness": mean + sign * intensity * sd[rows]}

    def result(self) -> Crosses:
        options, pairs = self._options, self._pairs
        index, kinship = self._columns(INDEX, np.arange(pairs.shape[1])), self._kinship[pairs[0], pairs[1]]
        bonus = index["usefulness"] - index["mean"]
        # A cross with no sd is ranked as if it had the usual one.
        merit = index["mean"] + np.nan_to_num(bonus, nan=0 if np.isnan(bonus).all() else np.nanmedian(bonus))
        allowed = np.flatnonzero(
            (kinship <= options.max_kinship) & self._allowed[pairs].all(axis=0) & self._is_possible
        )
        plans, chosen = list[Plan](), np.zeros(len(merit), bool)
        if options.count and len(allowed):
            limits = {"count": options.count, "max_use": options.max_use}
            plans = mating_plans(pairs[:, allowed], merit[allowed], self._kinship, **limits)
        frontier = self._frontier(plans, allowed, index)
        for plan, is_taken in zip(plans, frontier["chosen"]):
            chosen[allowed[plan.crosses]] |= is_taken
        if not self._is_possible.all():
            NOTES.warning("Not chosen, as both are of one sex: %s.", counted(int((~self._is_possible).sum()), "pair"))
        elif options.sexes.any() and not len(merit):
            NOTES.warning("There are no crosses, as all the candidates within the limits are of one sex.")
        if chosen.sum() < min(options.count, len(merit)):
            NOTES.warning(
                "Chose %d of the %d crosses asked for: no more of the %s meet the limits, --max-use %d and "
                "--max-kinship %g.",
                *(chosen.sum(), options.count, counted(len(merit), "pair"), options.max_use, options.max_kinship),
            )
        rows = np.argsort(-merit, kind="stable")
        if options.pairs is None:
            rows = rows[chosen[rows] | (np.arange(len(rows)) < _LISTED)]
        named = {"parent1": self._ids[pairs[0, rows]], "parent2": self._ids[pairs[1, rows]]}
        parts = [
            pd.DataFrame({**named, "trait": name, "chosen": chosen[rows], **self._columns(name, rows)})
            for name in (INDEX, *list(self._traits)[:-1])
        ]
        table = pd.concat([part.assign(kinship=kinship[rows]) for part in parts]).sort_index(kind="stable")
        return Crosses(table.reset_index(drop=True), frontier, len(merit))

    def _frontier(self, plans: list[Plan], allowed: np.ndarray, index: dict[str, np.ndarray]) -> pd.DataFrame:
        """Up to the candidates' own diversity. The choice keeps enough of that if any can, and then what is cheap."""
        rows = [
            (
                (1 - plan.kinship) / self._diversity,
                *(index[name][allowed[plan.crosses]].mean() for name in ("mean", "usefulness")),
                len(np.unique(self._pairs[:, allowed[plan.crosses]])),
            )
            for plan in plans
        ]
        table = pd.DataFrame(rows, columns=["diversity", "mean", "usefulness", "parents"])
        table = table[: (table["diversity"] < 1).sum() + 1]
        enough = self._options.diversity * (1 - 1 / max(2 * self._options.count, 1))  # a few parents cannot keep all
        first = min(int((table["diversity"] < enough).sum()), len(table) - 1)
        gains = np.array([plan.merit for plan in plans[: len(table)]]) - self._average
        last = first + sum(gains[first + 1 :] > gains[first] - _CHEAP * abs(gains[first])) if plans else 0
        return table.assign(chosen=np.arange(len(table)) == last)
