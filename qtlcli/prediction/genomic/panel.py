"""A few markers that reproduce a full model's genetic values: choosing them, and their weights."""

from dataclasses import dataclass, replace

import numpy as np

_MOST_PAIRED = 30  # markers, among which products count too
_RIDGES = np.array([0.02, 0.05, 0.15, 0.5, 2, 1e3])


@dataclass(frozen=True)
class Targets:
    """What a panel should reproduce. Traits are on scales with a total variance of about 1."""

    dosages: np.ndarray  # candidates x lines, float32: centred, with 0 for a missing call
    chromosome: np.ndarray  # candidates: a number from 0
    additive: np.ndarray  # chromosomes x lines x traits: each chromosome's part of the breeding values
    genetic: np.ndarray  # lines x traits: the full model's values
    structure: float  # how much of the correlation between chromosomes is real, from 0 in a cross to 1

    def take(self, lines: np.ndarray) -> Targets:
        own = self.dosages[:, lines]
        own -= own.mean(axis=1, keepdims=True)
        return replace(self, dosages=own, additive=self.additive[:, lines], genetic=self.genetic[lines])


def between_chromosomes(dosages: np.ndarray, chromosome: np.ndarray) -> float:
    """The share of the squared correlation between markers of different chromosomes that is not chance."""
    some = np.unique(np.linspace(0, len(dosages) - 1, 400).astype(int))
    apart = chromosome[some, None] != chromosome[some]
    if not apart.any():
        return 1.0
    rows = dosages[some] / (np.linalg.norm(dosages[some], axis=1, keepdims=True) + 1e-12)
    return float(max(1 - 1 / ((dosages.shape[1] - 1) * ((rows @ rows.T)[apart] ** 2).mean() + 1e-12), 0))


class Panel:
    """Forward selection, so the panel of any smaller size is a prefix of `markers`.

    Chance correlations between chromosomes are shrunk away. In a cross, that is to project on endless progeny in which
    the training lines' chromosomes assort freely.
    """

    def __init__(self, targets: Targets, most: int, enough: float) -> None:
        """Stops at `most` markers, or when they explain the share `enough` of the targets' variance."""
        x, chromosome, real = targets.dosages, targets.chromosome, targets.structure
        parts = targets.additive - targets.additive.mean(axis=1, keepdims=True)
        # The kernel follows each training line's own noise a little, and its additive part misses the families.
        whole = (parts.sum(axis=0) + targets.genetic - targets.genetic.mean(axis=0)) / 2
        left = real * (x @ whole.astype(np.float32)).astype(float)
        for index, part in enumerate(parts if real < 1 else ()):
            left[chromosome == index] += (1 - real) * (x[chromosome == index] @ part.astype(np.float32))
        squares = np.einsum("ij,ij->i", x, x, dtype=float)
        free, wanted = squares.copy(), enough * (real * (whole**2).sum() + (1 - real) * (parts**2).sum())
        factor, markers, scores = np.empty((min(most, len(x)), len(x))), list[int](), list[np.ndarray]()
        while len(markers) < len(factor) and (wanted > 0 or not markers):
            gains = np.where(free > 0.02 * squares, (left**2).sum(axis=1) / np.maximum(free, 1e-12), -1)
            best, size = int(np.argmax(gains >= gains.max() * (1 - 1e-6))), len(markers)
            if gains.max() < 0:
                break
            products = (x @ x[best]) * np.where(chromosome == chromosome[best], 1, real)
            factor[size] = (products - factor[:size, best] @ factor[:size]) / np.sqrt(free[best])
            scores.append(left[best] / np.sqrt(free[best]))
            left -= np.outer(factor[size], scores[-1])
            free -= factor[size] ** 2
            markers.append(best)
            wanted -= gains[best]
        self.markers = np.array(markers, dtype=int)
        self._targets, self._scores, self._factor = targets, np.array(scores), factor[: len(markers), self.markers]

    def weights(self, size: int) -> Weights:
        """Of the first `size` markers."""
        targets, size = self._targets, min(size, len(self.markers))
        if targets.structure < 0.5 or size == 1:
            effects = np.linalg.solve(self._factor[:size, :size], self._scores[:size])
            return Weights(targets.additive.sum(axis=0).mean(axis=0), effects, None)
        return _with_products(targets.dosages[self.markers[:size]].astype(float), targets.genetic)


@dataclass(frozen=True)
class Weights:
    """The last axis of each follows the traits."""

    intercept: np.ndarray
    effects: np.ndarray  # markers
    pairs: np.ndarray | None  # the first markers x the same: of their products

    def values(self, dosages: np.ndarray) -> np.ndarray:
        """Lines x traits, from the panel's centred dosages (markers x lines)."""
        result = self.intercept + dosages.T @ self.effects
        if self.pairs is not None:
            first = dosages[: len(self.pairs)]
            result += np.einsum("il,ijt,jl->lt", first, self.pairs, first, optimize=True)
        return result


def _with_products(x: np.ndarray, y: np.ndarray) -> Weights:
    """Among several families, two markers together tell a haplotype or a family that neither tells alone.

    Each trait's ridge on the products is the one with the least leave-one-out error.
    """
    (size, lines), paired = x.shape, min(len(x), _MOST_PAIRED)
    first, second = np.triu_indices(paired, 1)
    design = np.vstack([x, x[first] * x[second]])
    centre, unit = design.mean(axis=1), float((x**2).sum(axis=1).mean())
    design -= centre[:, None]
    gram, centred, errors, solutions = design @ design.T, y - y.mean(axis=0), [], []
    for ridge in _RIDGES:
        penalty = unit * np.where(np.arange(len(design)) < size, 0.02, ridge * np.sqrt(500 / lines))
        projection = np.linalg.solve(gram + np.diag(penalty), design)
        solutions.append(projection @ centred)
        leverage = np.einsum("ij,ij->j", design, projection) + 1 / lines
        errors.append((((centred - design.T @ solutions[-1]) / (1 - leverage)[:, None]) ** 2).sum(axis=0))
    best = np.array(solutions)[np.argmin(errors, axis=0), :, np.arange(y.shape[1])].T
    pairs = np.zeros((paired, paired, y.shape[1]))
    pairs[first, second] = best[size:]
    return Weights(y.mean(axis=0) - centre @ best, best[:size], pairs)
