"""The study's protocol: many trees from repeated cross-validation, averaged into one score a person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedKFold

from qtlcli.adtree.design import Design
from qtlcli.adtree.tree import MODELS, Tree, grow_tree
from qtlcli.config.families import Adtree

LEAST_PER_CLASS = 3  # so that every outer training set can be split again
Arrays = dict[str, np.ndarray]
Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Sample:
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


def run_repeat(sample: Sample, repeat: int, options: Adtree, seed: int) -> Arrays:
    """One run of cross-validation, or for repeat 0 the trees on all training rows."""
    if not repeat:
        trees = _tuned_trees(sample, sample.training, options, (seed, 0, 0))
        return {
            f"{model}_{part}": np.asarray(value)
            for model, tree in zip(MODELS, trees)
            for part, value in vars(tree).items()
        }
    splits = _splits(sample, sample.training, options.folds, (seed, repeat, 0))
    total, wrong = np.zeros((len(MODELS), len(sample.affected))), np.zeros(len(MODELS))
    rounds, usage = [], []
    for fold, (train, test) in enumerate(splits, 1):
        trees = _tuned_trees(sample, train, options, (seed, repeat, fold))
        raw = np.array([tree.scores(sample.design) for tree in trees])
        total += standardise(raw)
        wrong += np.count_nonzero((raw[:, test] > 0) != sample.affected[test], axis=1)
        rounds.append([len(tree.tests) for tree in trees])
        usage.append([tree.usage(sample.design) for tree in trees])
    return {
        "scores": total / len(splits),
        "error": wrong / len(sample.training),
        "rounds": np.array(rounds),
        "usage": np.array(usage),
    }


def standardise(raw: np.ndarray) -> np.ndarray:
    """Each row's positive scores over its largest, and its negative ones over the size of its smallest."""
    extreme = np.where(raw > 0, raw.max(axis=1, keepdims=True), -raw.min(axis=1, keepdims=True))
    return np.divide(raw, extreme, out=np.zeros_like(raw), where=raw != 0)


def combine(sample: Sample, whole: Mapping[str, np.ndarray], repeats: Sequence[Mapping[str, np.ndarray]]) -> Scoring:
    """Average the runs. `whole` is the result of repeat 0."""
    trees = [Tree(float(whole[f"{m}_root"]), whole[f"{m}_tests"], whole[f"{m}_numbers"]) for m in MODELS]
    scores, error = (np.mean([repeat[name] for repeat in repeats], axis=0) for name in ("scores", "error"))
    rounds, usage = (np.concatenate([repeat[name] for repeat in repeats]) for name in ("rounds", "usage"))
    first, tests = usage[:, :, 0], usage[:, :, 1]
    users = np.count_nonzero(tests, axis=0)
    iteration = np.nansum(first, axis=0) / np.where(users, users, np.nan)
    raw = np.array([tree.scores(sample.design) for tree in trees])
    return Scoring(scores, raw, trees, rounds.mean(axis=0), error, users / len(usage), iteration, tests.mean(axis=0))


def _splits(sample: Sample, rows: np.ndarray, folds: int, key: tuple[int, ...]) -> list[Split]:
    """Stratified folds: fewer than asked for, if the rarer class cannot reach them all."""
    labels = sample.affected[rows]
    state = int(np.random.SeedSequence(key).generate_state(1)[0])
    splitter = StratifiedKFold(min(folds, np.bincount(labels).min()), shuffle=True, random_state=state)
    return [(rows[train], rows[test]) for train, test in splitter.split(rows, labels)]


def _tuned_trees(sample: Sample, rows: np.ndarray, options: Adtree, key: tuple[int, ...]) -> list[Tree]:
    """A tree of each model, with the fewest rounds at which the error in inner folds of `rows` is least."""

    def grow(train: np.ndarray, model: str, rounds: int) -> Tree:
        return grow_tree(sample.design, sample.affected, train, model=model, rounds=rounds, smoothing=options.smoothing)

    if options.rounds:
        return [grow(rows, model, options.rounds) for model in MODELS]
    trees, splits = [], _splits(sample, rows, options.inner_folds, key)
    for model in MODELS:
        wrong = np.zeros(options.max_rounds, int)
        for train, test in splits:
            staged = grow(train, model, options.max_rounds).staged_scores(sample.design, test)
            wrong += ((staged > 0) != sample.affected[test, None]).sum(axis=0)
        trees.append(grow(rows, model, int(wrong.argmin()) + 1))
    return trees
