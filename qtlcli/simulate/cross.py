"""A biparental cross with known loci."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qtlcli.config.schema import Cross
from qtlcli.data.genetic_map import recombination


@dataclass(frozen=True)
class SimulatedCross:
    ids: list[str]
    dosages: np.ndarray  # lines x markers: copies of allele B, or 3 for missing
    map: pd.DataFrame
    phenotypes: pd.DataFrame
    truth: pd.DataFrame


def simulate_cross(options: Cross, seed: int) -> SimulatedCross:
    random = np.random.default_rng(seed)
    n, width = options.lines, len(str(options.lines))
    ids = [f"L{line:0{width}}" for line in range(1, n + 1)]
    truth = pd.concat(
        [_loci(f"trait{trait}", options, random) for trait in range(1, options.traits + 1)], ignore_index=True
    )
    dosages, at_loci = np.empty((n, options.markers), np.uint8), np.empty((n, len(truth)))
    maps = []
    for chromosome, columns in enumerate(np.array_split(np.arange(options.markers), options.chromosomes), 1):
        # Evenly spaced with jitter, as a map of chosen markers is.
        at = ((np.arange(len(columns)) + random.random(len(columns))) * options.length / max(len(columns), 1)).round(3)
        loci = np.flatnonzero(truth["chromosome"] == chromosome)
        everywhere = np.concatenate([at, truth["position"].to_numpy()[loci]])
        order = np.argsort(everywhere, kind="stable")
        copies = _genotypes(everywhere[order], options, random).take(np.argsort(order), axis=1)
        at_loci[:, loci], calls = copies[:, len(at) :], copies[:, : len(at)]
        calls[
            np.unravel_index(
                random.integers(max(calls.size, 1), size=round(-np.log1p(-options.missing) * calls.size)), calls.shape
            )
        ] = 3
        dosages[:, columns[0] : columns[-1] + 1] = calls
        names = [f"C{chromosome}M{marker}" for marker in range(1, len(at) + 1)]
        maps.append(pd.DataFrame({"marker": names, "chromosome": chromosome, "position": at}))
    phenotypes, truth = _traits(ids, truth, at_loci, options, random)
    return SimulatedCross(ids, dosages, pd.concat(maps), phenotypes, truth)


def _loci(trait: str, options: Cross, random: np.random.Generator) -> pd.DataFrame:
    """One locus in each of some randomly chosen stretches of the genome, so that they can be told apart."""
    stretches = max(int(options.length // 60), -(-options.loci // options.chromosomes), 1)
    chromosome, stretch = np.divmod(
        np.sort(random.choice(options.chromosomes * stretches, options.loci, replace=False)), stretches
    )
    position = (stretch + random.uniform(0.25, 0.75, options.loci)) * options.length / stretches
    effect = random.choice([-1, 1], options.loci) * random.uniform(0.5, 1.5, options.loci)
    return pd.DataFrame({"trait": trait, "chromosome": chromosome + 1, "position": position.round(1), "effect": effect})


def _genotypes(positions: np.ndarray, options: Cross, random: np.random.Generator) -> np.ndarray:
    hazard = np.cumsum(
        -0.5 * np.log1p(-2 * np.minimum(recombination(np.diff(positions), options.type == "ril"), 0.499999))
    )
    length = hazard[-1] if len(hazard) else 0.0

    def gametes() -> np.ndarray:
        switches = np.zeros((options.lines, len(positions)), np.uint8)
        switches[:, 0] = random.integers(2, size=options.lines)
        line = np.repeat(np.arange(options.lines), random.poisson(length, options.lines))
        np.bitwise_xor.at(switches, (line, 1 + np.searchsorted(hazard, random.uniform(0, length, len(line)))), 1)
        return np.bitwise_xor.accumulate(switches, axis=1)

    return gametes() + gametes() if options.type == "f2" else gametes() * np.uint8(1 if options.type == "bc" else 2)


def _traits(
    ids: list[str], truth: pd.DataFrame, at_loci: np.ndarray, options: Cross, random: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Traits with mean 50, whose line means have a standard deviation of about 10, and the effects on that scale."""
    places, effects = options.environments, truth["effect"].to_numpy(copy=True)
    columns = {"id": np.repeat(ids, places), "environment": np.tile([f"E{e + 1}" for e in range(places)], len(ids))}
    for trait in (f"trait{number}" for number in range(1, options.traits + 1)):
        own = (truth["trait"] == trait).to_numpy()
        spread = (at_loci[:, own] @ effects[own]).std()
        effects[own] *= 10 * np.sqrt(options.heritability) / (spread or np.inf)
        genetic = at_loci[:, own] @ effects[own]
        noise = random.normal(0, 10 * np.sqrt((1 - options.heritability * (spread > 0)) * places), (len(ids), places))
        shifts = random.normal(0, 5, places) * (places > 1)
        columns[trait] = (50 + (genetic - genetic.mean())[:, None] + shifts + noise).ravel().round(2)
    table = pd.DataFrame(columns).drop(columns=[] if places > 1 else ["environment"])
    return table, truth.assign(effect=np.abs(effects).round(3), increasing_allele=np.where(effects > 0, "B", "A"))
