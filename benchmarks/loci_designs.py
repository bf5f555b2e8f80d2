"""Traits with known loci, on real genotypes. The causal markers are hidden from the scan."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.measure import real
from qtlcli.analyses.inputs import load_cohort
from qtlcli.analyses.select import plan_search
from qtlcli.config import load_settings
from qtlcli.data.cohort import Cohort
from qtlcli.data.genotypes import MISSING
from qtlcli.data.line_values import LineValues
from qtlcli.markers.x_chromosome import x_names

HIDDEN = 0.15  # share of the markers that may be causal, and that no method sees
AT_A_TIME = 20  # traits that have the same hidden markers


@dataclass(frozen=True)
class Design:
    data: str
    loci: int
    explained: float  # share of the variance, by the loci
    polygenic: float = 0.0  # and by a small effect at every marker
    reach: float = 20.0  # a locus that is reported this near to a real one is a hit, in the map's unit
    dominance: bool = False
    typed: float = 1.0  # share of the lines, at the two extremes, that are typed beyond the first two chromosomes
    shape: str = "normal"  # or 'binary', 'ordinal' or 'skewed'
    traits: int = 300  # to score, with three times as many of noise
    compared: int = 100  # traits that stepwiseqtl gets too, in a cross


DESIGNS = {
    "few large loci": Design("barley", 4, 0.6),
    "many small loci": Design("barley", 14, 0.7, compared=20),
    "five short chromosomes": Design("grav2", 5, 0.5, compared=200),
    "selective genotyping": Design("barley", 4, 0.5, typed=0.4, compared=60),
    "F2 with dominance": Design("listeria", 3, 0.5, dominance=True),
    "connected families": Design("soynam", 5, 0.3, 0.2, traits=100),
    "families, more polygenes than loci": Design("soynam", 3, 0.25, 0.4, traits=100),
    "structured panel": Design("rice", 4, 0.4, 0.3, reach=1e6, traits=100),
    "panel, binary": Design("rice", 2, 0.5, 0.2, reach=1e6, shape="binary", traits=120),
    "panel, ordinal": Design("rice", 3, 0.45, 0.25, reach=1e6, shape="ordinal", traits=40),
    "panel, skewed": Design("rice", 4, 0.4, 0.3, reach=1e6, shape="skewed", traits=40),
}
SHAPES = {
    "normal": lambda y: y,
    "binary": lambda y: (y > np.quantile(y, 0.8)).astype(float),
    "ordinal": lambda y: np.digitize(y, np.quantile(y, [0.5, 0.75, 0.9])).astype(float),
    "skewed": np.exp,
}


@cache
def population(name):
    """The real lines, and their grid. Of SoyNAM, 80 lines from each of ten families."""
    cohort = load_cohort(settings := load_settings(overrides=real(name)))
    lines = cohort.population
    if name == "soynam":
        family = pd.read_csv(real(name)["data.phenotypes"]).query("check == 0").groupby("id")["family"].first()
        family = family.reindex(cohort.values.ids).to_numpy()
        rows = np.sort(
            np.concatenate([np.flatnonzero(family == own)[:80] for own in pd.Series(family).dropna().unique()[:10]])
        )
        lines, cohort = lines.take(rows), Cohort(lines.take(rows), cohort.values.take(rows))
    return lines, plan_search(cohort, ["scan"], settings).grid


def simulate(design, count, seed):
    """Cohorts that hold `count` traits between them, and a table of the real loci."""
    random, names = np.random.default_rng(seed), [f"t{number}" for number in range(count)]
    parts = [_simulate(design, names[start : start + AT_A_TIME], random) for start in range(0, count, AT_A_TIME)]
    truth = pd.DataFrame([row for _, rows in parts for row in rows], columns=["trait", "chromosome", "position"])
    return [cohort for cohorts, _ in parts for cohort in cohorts], truth


def _simulate(design, names, random):
    lines, grid = population(design.data)
    common = (np.abs(grid.frequency - 0.5) < 0.4) & ~np.isin(grid.places.chromosome, x_names(grid.places.chromosomes()))
    for span in grid.chromosomes:  # a locus beyond the last marker could lie in no interval
        common[np.intersect1d(span, grid.markers)[[0, -1]]] = False
    usable = grid.markers[common[grid.markers] & grid.places.placed[grid.markers]]
    hidden = random.choice(usable, int(HIDDEN * len(usable)), replace=False)
    genotypes = lines.genotypes.take_markers(np.setdiff1d(np.arange(len(grid.place_of)), grid.source[hidden]))
    dosages = grid.dosages(grid.markers) if design.polygenic else None
    traits, truth = {}, []
    for name in names:
        loci = _apart(grid, random.permutation(hidden), design)
        y = random.normal(0, np.sqrt(1 - design.explained - design.polygenic), len(genotypes.ids))
        if loci:
            y += _scaled(sum(_locus(grid.likeliest(place), design, random) for place in loci), design.explained)
        if design.polygenic:
            y += _scaled(random.normal(size=len(dosages)).astype(np.float32) @ dosages, design.polygenic)
        traits[name] = SHAPES[design.shape](y)
        truth += [(name, grid.places.chromosome[place], grid.places.position[place]) for place in loci]

    def cohort(calls, own):
        return Cohort(replace(lines, genotypes=calls), LineValues(calls.ids, own, np.zeros((len(calls.ids), 0))))

    if design.typed == 1:
        cohorts = [cohort(genotypes, traits)]
    else:
        cohorts = [cohort(_extremes(genotypes, y, design.typed), {name: y}) for name, y in traits.items()]
    return cohorts, truth


def _apart(grid, candidates, design):
    """The first that are half as far apart again as a hit may be from its locus."""
    loci, places = [], grid.places
    for place in candidates:
        linked = [other for other in loci if places.chromosome[other] == places.chromosome[place]]
        if len(loci) == design.loci:
            break
        if (np.abs(places.position[linked] - places.position[place]) >= 1.5 * design.reach).all():
            loci.append(int(place))
    return loci


def _locus(copies, design, random):
    effect = copies + (random.uniform(-1, 1) * (copies == 1) if design.dominance else 0)
    return random.choice([-1, 1]) * random.uniform(0.5, 1.5) * effect / effect.std()


def _scaled(values, variance):
    return (values - values.mean()) / values.std() * np.sqrt(variance)


def _extremes(genotypes, y, share):
    low, high = np.quantile(y, [share / 2, 1 - share / 2])
    later = ~np.isin(genotypes.map.chromosome, list(genotypes.map.chromosomes())[:2])
    return replace(
        genotypes, calls=np.where(later[:, None] & (y > low) & (y < high), MISSING, genotypes.calls).astype(np.uint8)
    )


def write_rqtl(cohort, path):
    """In R/qtl's csv layout, without X. Two genotypes are written as a backcross's."""
    genotypes, places = cohort.population.genotypes, cohort.population.genotypes.map
    letters = np.full(256, "-")
    letters[[0, 120, 240]] = list("AHB" if (genotypes.calls == 120).mean() > 0.25 else "A-H")
    columns = {name: ["", "", *values] for name, values in cohort.values.traits.items()}
    for name, rows in places.chromosomes().items():
        for row in () if name in x_names(places.chromosomes()) else rows:
            columns[places.markers[row]] = [name, places.position[row], *letters[genotypes.calls[row]]]
    pd.DataFrame(columns).to_csv(path, index=False)
