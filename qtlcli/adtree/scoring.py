"""The study's protocol: many trees from repeated cross-validation, averaged into one score a person."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qtlcli.adtree.design import Design
from qtlcli.adtree.tree import MODELS, Tree, grow_tree

LEAST_PER_CLASS = 3  # so that every outer training set can be split again
Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class LabelledPeople:
    """One population."""

    design: Design
    affected: np.ndarray  # False for the unlabelled, who are never trained on
    training: np.ndarray  # rows

    @property
    def classes(self) -> tuple[int, int]:
        """How many of the training rows are affected, and how many are not."""
        affected = int(self.affected[self.training].sum())
        return affected, len(self.training) - affected


@dataclass(frozen=True)
class Scoring:
    """The first axis of every array follows MODELS."""

    scores: np.ndarray  # x people, in [-1, 1]
    raw_scores: np.ndarray  # x people, from `trees`
    trees: list[Tree]  # fitted to all training rows
    rounds: np.ndarray  # the mean
    error: np.ndarray  # on held-out training rows
    share: np.ndarray  # x features: of the trees that use it
    iteration: np.ndarray  # x features; NaN if never used
    abundance: np.ndarray  # x features

    @property
    def relevant(self) -> np.ndarray:
        return self.share >= 0.5


@dataclass(frozen=True, kw_only=True)
class Protocol:
    rounds: int | None  # or else tuned, up to `max_rounds`
    max_rounds: int
    folds: int
    inner_folds: int
    smoothing: str
    seed: int


@dataclass(frozen=True)
class Repeat:
    """One run of cross-validation. The axis of models follows MODELS."""

    scores: np.ndarray  # models x people
    error: np.ndarray  # models
    rounds: np.ndarray  # folds x models
    usage: np.ndarray  # folds x models x (first round, number of tests) x features


def whole_trees(people: LabelledPeople, protocol: Protocol) -> list[Tree]:
    """A tree of each model, on all training rows."""
    return _tuned_trees(people, people.training, protocol, (protocol.seed, 0, 0))


def run_repeat(people: LabelledPeople, repeat: int, protocol: Protocol) -> Repeat:
    """One run of cross-validation, numbered from 1."""
    splits = _splits(people, people.training, protocol.folds, (protocol.seed, repeat, 0))
    total, wrong = np.zeros((len(MODELS), len(people.affected))), np.zeros(len(MODELS))
    rounds, usage = [], []
    for fold, (train, test) in enumerate(splits, 1):
        trees = _tuned_trees(people, train, protocol, (protocol.seed, repeat, fold))
        raw = np.array([tree.scores(people.design) for tree in trees])
        total += standardise(raw)
        wrong += np.count_nonzero((raw[:, test] > 0) != people.affected[test], axis=1)
        rounds.append([len(tree.tests) for tree in trees])
        usage.append([tree.usage(people.design) for tree in trees])
    return Repeat(total / len(splits), wrong / len(people.training), np.array(rounds), np.array(usage))


def standardise(raw: np.ndarray) -> np.ndarray:
    """Each row's positive scores over its largest, and its negative ones over the size of its smallest."""
    extreme = np.where(raw > 0, raw.max(axis=1, keepdims=True), -raw.min(axis=1, keepdims=True))
    return np.divide(raw, extreme, out=np.zeros_like(raw), where=raw != 0)


def combine(people: LabelledPeople, trees: list[Tree], repeats: Sequence[Repeat]) -> Scoring:
    """Average the runs. `trees` are those on all training rows."""
    scores, error = np.mean([own.scores for own in repeats], axis=0), np.mean([own.error for own in repeats], axis=0)
    rounds, usage = np.concatenate([own.rounds for own in repeats]), np.concatenate([own.usage for own in repeats])
    first, tests = usage[:, :, 0], usage[:, :, 1]
    users = np.count_nonzero(tests, axis=0)
    iteration = np.nansum(first, axis=0) / np.where(users, users, np.nan)
    raw = np.array([tree.scores(people.design) for tree in trees])
    return Scoring(scores, raw, trees, rounds.mean(axis=0), error, users / len(usage), iteration, tests.mean(axis=0))


def _splits(people: LabelledPeople, rows: np.ndarray, folds: int, key: tuple[int, ...]) -> list[Split]:
    """Stratified folds: fewer than asked for, if the rarer class cannot reach them all."""
    from sklearn.model_selection import StratifiedKFold  # slow to import

    labels = people.affected[rows]
    state = int(np.random.SeedSequence(key).generate_state(1)[0])
    splitter = StratifiedKFold(min(folds, np.bincount(labels).min()), shuffle=True, random_state=state)
    return [(rows[train], rows[test]) for train, test in splitter.split(rows, labels)]


def _tuned_trees(people: LabelledPeople, rows: np.ndarray, protocol: Protocol, key: tuple[int, ...]) -> list[Tree]:
    """A tree of each model, with the fewest rounds at which the error in inner folds of `rows` is least."""

    def grow(train: np.ndarray, model: str, rounds: int) -> Tree:
        return grow_tree(
            people.design, people.affected, train, model=model, rounds=rounds, smoothing=protocol.smoothing
        )

    if protocol.rounds:
        return [grow(rows, model, protocol.rounds) for model in MODELS]
    trees, splits = [], _splits(people, rows, protocol.inner_folds, key)
    for model in MODELS:
        wrong = np.zeros(protocol.max_rounds, int)
        for train, test in splits:
            staged = grow(train, model, protocol.max_rounds).staged_scores(people.design.values, test)
            wrong += ((staged > 0) != people.affected[test, None]).sum(axis=0)
        trees.append(grow(rows, model, int(wrong.argmin()) + 1))
    return trees
