"""One trait's scans: by its statistic, in each population and in all together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.symptoms import FamilyTrait
from qtlcli.errors import TraitError
from qtlcli.linkage.haseman_elston import LEAST_PAIRS, haseman_elston, pooled, sib_pairs
from qtlcli.linkage.markers import interpolate
from qtlcli.linkage.npl import affected_sharing, npl
from qtlcli.linkage.polygenic import fit_polygenic
from qtlcli.linkage.scan import ScanStatistics
from qtlcli.linkage.score import score_test, trait_scores
from qtlcli.linkage.sharing import Sharing

NO_PARENTS = (
    "nobody has a parent named, so nobody is known to be related. Give sibs the same father and mother ids; those "
    "parents need no rows"
)


@dataclass(frozen=True)
class Relatives:
    """One population. Each array has an entry for every row of its pedigree."""

    sharing: Sharing
    sibships: list[list[int]]
    typed: np.ndarray
    traits: dict[str, FamilyTrait]
    covariates: dict[str, np.ndarray]  # by trait: people x columns
    has_parents: bool  # whether anybody has one named


@dataclass(frozen=True)
class Testing:
    permutations: int
    alpha: float
    seed: int
    pair_weights: str = "2/n"
    scale: str = "auto"
    mean: float | None = None


@dataclass(frozen=True)
class PopulationScan:
    values: ScanStatistics
    information: np.ndarray
    families: int
    pairs: int
    remark: str = ""  # on how the trait was modelled


@dataclass(frozen=True)
class TraitScans:
    populations: dict[str, PopulationScan]
    combined: PopulationScan | None  # if there are several
    problems: dict[str, str]  # why each other population has no scan


@dataclass(frozen=True)
class _Evidence:
    """What one population gives to a test."""

    sharing: Sharing
    part: Any  # the test's own record
    families: np.ndarray
    pairs: int
    remark: str = ""


def scan_trait(
    populations: Mapping[str, Relatives], trait: str, statistic: str, everywhere: GeneticMap, testing: Testing
) -> TraitScans:
    """`statistic` is 'he', 'score' or 'npl'. The combined scan is at the markers of `everywhere`."""
    evidence, problems = {}, {}
    for name, population in populations.items():
        if not population.has_parents:
            problems[name] = NO_PARENTS
            continue
        try:
            evidence[name] = _EVIDENCE[statistic](population, trait, testing)
        except TraitError as error:
            problems[name] = str(error)
    scans = {name: _scan(statistic, [own], own.sharing.map, testing) for name, own in evidence.items()}
    combined = _scan(statistic, list(evidence.values()), everywhere, testing) if len(evidence) > 1 else None
    return TraitScans(scans, combined, problems)


def _scan(statistic: str, evidence: Sequence[_Evidence], where: GeneticMap, testing: Testing) -> PopulationScan:
    options: dict[str, Any] = {"permutations": testing.permutations, "alpha": testing.alpha, "seed": testing.seed}
    if statistic == "he":
        parts = [(own.sharing.ibd, own.sharing.map, own.part) for own in evidence]
        ibd, sibs = pooled(parts, where) if len(parts) > 1 else parts[0][::2]
        values = haseman_elston(ibd, sibs, pair_weights=testing.pair_weights, **options)
    else:
        values = (npl if statistic == "npl" else score_test)([own.part for own in evidence], where, **options)
    information = np.average(
        [interpolate(own.sharing.information(own.families), own.sharing.map, where, 0) for own in evidence],
        weights=[max(own.sharing.bits[own.families].sum(), 1) for own in evidence],
        axis=0,
    )
    families, pairs = sum(len(own.families) for own in evidence), sum(own.pairs for own in evidence)
    return PopulationScan(values, information, families, pairs, evidence[0].remark if len(evidence) == 1 else "")


def _for_he(population: Relatives, trait: str, _testing: Testing) -> _Evidence:
    sharing, values = population.sharing, population.traits[trait].values
    sibs = sib_pairs(population.sibships, population.typed, values)
    if problem := sibs.problem():
        raise TraitError(problem)
    usable = (population.typed & ~np.isnan(values))[sharing.ibd.pairs].all(axis=1)
    return _Evidence(sharing, sibs, np.unique(sharing.family[usable]), len(sibs.pairs))


def _for_npl(population: Relatives, trait: str, _testing: Testing) -> _Evidence:
    sharing, own = population.sharing, population.traits[trait]
    affected = own.values == own.affected
    part = affected_sharing(sharing, trait, affected)
    if not len(part.families):
        raise TraitError(
            f"it needs a family with genotypes and two affected relatives who are not parent and child, and has none "
            f"among its {affected.sum()} affected"
        )
    families = [sharing.families[index] for index in part.families]
    pairs = sum(len(family.can_differ(family.related(family.among(affected))[0])) for family in families)
    return _Evidence(sharing, part, part.families, pairs)


def _for_score(population: Relatives, trait: str, testing: Testing) -> _Evidence:
    sharing, values = population.sharing, population.traits[trait].values
    fit = fit_polygenic(sharing.families, values, population.covariates[trait], scale=testing.scale, mean=testing.mean)
    part = trait_scores(sharing, fit)
    if part.pairs < LEAST_PAIRS:
        raise TraitError(
            f"it needs {LEAST_PAIRS} pairs of relatives, other than parent and child, with genotypes and a value, and "
            f"has {part.pairs}"
        )
    remark = (
        f"heritability {fit.heritability:.2f} in these families" + ", on the normal scores of its ranks" * fit.ranked
    )
    remark += " (it runs low in families that were chosen for the trait)" * (fit.heritability < 0.1)
    return _Evidence(sharing, part, part.families, part.pairs, remark)


_EVIDENCE = {"he": _for_he, "npl": _for_npl, "score": _for_score}
