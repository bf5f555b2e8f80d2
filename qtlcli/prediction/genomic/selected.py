"""`nd-bayes-selected`: one marker panel for several traits, from their fits on all markers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qtlcli.markers.dosages import Dosages
from qtlcli.markers.relationships import NewLines
from qtlcli.prediction.genomic.fit import GenomicFit
from qtlcli.prediction.genomic.panel import Panel, Targets, between_chromosomes

USUAL_SIZE = 50
_MOST_CELLS = 1 << 28


class FullFit(NamedTuple):
    """What a panel needs of one trait's fit on all markers. The lines are those of all the traits."""

    fit: GenomicFit  # without its terms
    genetic: np.ndarray  # lines
    doubt: float  # the posterior variance of a new line's, less what the kernel took of these lines' own noise
    additive: np.ndarray  # chromosomes x lines: the parts of their breeding values
    additive_doubt: float

    @classmethod
    def of(cls, fit: GenomicFit, training: Dosages, lines: NewLines, chromosome: np.ndarray) -> FullFit:
        """`training` are the trait's own lines, and `chromosome` numbers each marker of the file."""
        (genetic, doubt), (_, additive_doubt) = (fit.genetic_moments(lines, additive=own) for own in (False, True))
        effects, dosages = fit.additive_effects(training)[0], lines.dosages
        places, additive = chromosome[dosages.imputer.source], np.zeros((chromosome.max() + 1, dosages.lines))
        for block in dosages.blocks():
            weights = np.zeros((len(additive), len(block)), np.float32)
            weights[places[block], np.arange(len(block))] = effects[block]
            additive += weights @ dosages.centred(block)
        # A training line has its own record, and a new line has not. A class says about half as much as a value.
        doubts = np.array([doubt.mean(), additive_doubt.mean()])
        leverage = (doubts / fit.unexplained * (1 if fit.predictive.thresholds is None else 0.5)).clip(max=0.6)
        new = doubts / (1 - leverage) - [(leverage[0] - leverage[1]) ** 2 * fit.unexplained / (1 - leverage[0]), 0]
        return cls(replace(fit, term=None, effects=None), genetic, new[0], additive, new[1])


class SelectedFits:
    """`dosages` are of all the traits' lines, and `folds` theirs. `chromosome` numbers each marker of the file."""

    def __init__(
        self, full: list[FullFit], dosages: Dosages, chromosome: np.ndarray, folds: np.ndarray, most: int | None
    ) -> None:
        self._full = [own.fit for own in full]
        genetic, doubt, additive, additive_doubt = (np.stack(part, axis=-1) for part in list(zip(*full))[1:])
        self._unit = np.sqrt(genetic.var(axis=0) + doubt + [fit.unexplained for fit in self._full])
        alone = dosages.unlinked()
        self._candidates = _candidates(alone, genetic / self._unit)
        x, places = alone.centred(self._candidates), chromosome[alone.imputer.source[self._candidates]]
        targets = Targets(x, places, additive / self._unit, genetic / self._unit, between_chromosomes(x, places))
        self._panel = Panel(targets, most or USUAL_SIZE, 0.995 if most else 0.95)
        self.size = len(self._panel.markers)
        # A panel fits the lines that chose it better than it will fit others, so it is chosen again without each fold.
        held_out = np.empty_like(genetic)
        for out in (folds == fold for fold in np.unique(folds)):
            inner = Panel(targets.take(np.flatnonzero(~out)), self.size, 1)
            own = x[inner.markers]
            own = own[:, out] - own[:, ~out].mean(axis=1, keepdims=True)
            held_out[out] = inner.weights(self.size).values(own) * self._unit
        # For the same reason its predictions are too spread out, by as much as those held-out ones are.
        self._mean = genetic.mean(axis=0)
        held_out -= self._mean
        self._shrinkage = ((held_out * (genetic - self._mean)).sum(axis=0) / ((held_out**2).sum(axis=0) + 1e-12)).clip(
            0.1, 1
        )
        held_out = self._mean + self._shrinkage * held_out
        self._lost, breeding = ((genetic - held_out) ** 2).mean(axis=0) + doubt, additive.sum(axis=0)
        self._genetic_lost = (breeding - held_out).var(axis=0) + additive_doubt
        self._explained = np.maximum(breeding.var(axis=0) + additive_doubt - self._genetic_lost, 0)

    def fits(self, size: int) -> list[GenomicFit]:
        """Of the first `size` markers. Their intervals are those of the whole panel."""
        weights, markers = self._panel.weights(size), self._candidates[self._panel.markers[:size]]
        return [
            GenomicFit(
                full.predictive.shifted(
                    float(weights.intercept[trait] * unit + (1 - self._shrinkage[trait]) * self._mean[trait])
                ),
                None,
                (weights.effects[None, :, trait] * unit).astype(np.float32),
                unexplained=full.unexplained + float(self._lost[trait]),
                unmarked=full.unmarked + float(self._genetic_lost[trait]),
                marker_variance=float(self._explained[trait]),
                caution=full.caution,
                noise=full.noise,
                markers=markers,
                pairs=None if weights.pairs is None else weights.pairs[..., trait] * unit,
            )
            for trait, (full, unit) in enumerate(zip(self._full, self._unit * self._shrinkage))
        ]


def _candidates(dosages: Dosages, genetic: np.ndarray) -> np.ndarray:
    """All markers, or where they would fill a gigabyte, the most telling of each run of neighbours."""
    count = len(dosages.imputer)
    if (run := -(-count * dosages.lines // _MOST_CELLS)) == 1:
        return np.arange(count)
    gains = np.full(-(-count // run) * run, -1.0)
    for block in dosages.blocks():
        x = dosages.centred(block)
        gains[block] = ((x @ genetic.astype(np.float32)) ** 2).sum(axis=1) / (x * x).sum(axis=1)
    return gains.reshape(-1, run).argmax(axis=1) + np.arange(0, len(gains), run)
