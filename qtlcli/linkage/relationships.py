"""Find the pairs whose genotypes contradict the pedigree, and decide whom to leave out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from qtlcli.data.pedigree import Pedigree
from qtlcli.linkage import pair_models as models
from qtlcli.linkage.families import Family, Pair
from qtlcli.linkage.markers import ScanMarkers, thin
from qtlcli.linkage.pair_models import CHANCES, FULL_SIBS, IDENTICAL, PARENT_CHILD, RELATIONSHIPS, UNRELATED

_SPACING = 2.0  # cM: closer markers add time and disequilibrium, and hardly any evidence
_ERROR = 0.02  # generous, so that errors are not taken for a wrong relationship
_ODDS = 1000  # against the pedigree, times the number of pairs that could be tested
_LEAST_GAP = 0.1  # in kinship: cousins are not told from half sibs, or from the unrelated
_CLOSE, _ALIKE = 0.17, 0.42  # kinships by counting, from which any two are tested: as near kin, and as identical
_SCREENING_MARKERS, _BLOCK, _SUSPECTS_EACH = 1000, 1024, 30
_KINSHIP = np.array([sum(CHANCES[name]) / 4 for name in RELATIONSHIPS])


@dataclass(frozen=True)
class Contradiction:
    pair: Pair
    stated: str
    inferred: str
    lod: float  # for the inferred relationship against the stated one

    @property
    def is_closer(self) -> bool:
        return sum(CHANCES[self.inferred]) > sum(CHANCES[self.stated])


@dataclass(frozen=True)
class Repairs:
    twins: dict[int, int]  # each identical twin who is left out, and the one who stands for both
    misplaced: set[int]  # whose genotypes and traits are left out

    def pedigree(self, pedigree: Pedigree) -> Pedigree:
        """A twin's children become those of the one who is kept, as their genes are."""
        kept = {pedigree.people[twin][:2]: pedigree.people[other].id for twin, other in self.twins.items()}
        people = [
            own._replace(**{role: kept.get((own.family, p), p) for role, p in zip(("father", "mother"), own[2:])})
            for own in pedigree.people
        ]
        return replace(pedigree, people=people)


def contradictions(
    markers: ScanMarkers, independent: ScanMarkers | None, families: Sequence[Family], sure_frequencies: bool
) -> list[Contradiction]:
    """Disequilibrium makes people seem more related, so only the `independent` markers can show that they are."""
    found = _contradictions(markers, families, sure_frequencies, strangers=independent is None)
    if independent is None:
        return found
    sure = {own.pair: own for own in found if not own.is_closer or own.inferred == IDENTICAL}
    sure |= {own.pair: own for own in _contradictions(independent, families, sure_frequencies) if own.pair not in sure}
    return [sure[pair] for pair in sorted(sure)]


def _contradictions(
    markers: ScanMarkers, families: Sequence[Family], sure_frequencies: bool, strangers: bool = True
) -> list[Contradiction]:
    """By likelihood. Allele frequencies that come from a few families make their members seem less related."""
    where, keep = markers.alleles.map, np.zeros(len(markers.frequencies), bool)
    for rows in where.chromosomes().values():
        keep[rows] = thin(where.position[rows], markers.informativeness[rows], _SPACING)
    markers = markers.take(np.flatnonzero(keep))
    typed = markers.alleles.typed_anywhere()
    close = [(a, b) for own in families for a, b in own.related(own.among(typed), 1 / 8)[0].tolist()]
    pairs = sorted({*close, *(_look_alikes(markers, np.flatnonzero(typed)) if strangers else ())})
    if not pairs:
        return []
    family_of = {person: family for family in families for person in family.members}
    stated = [_stated(family_of.get(one), one, other) for one, other in pairs]
    chances = np.empty((len(pairs), 1 + len(CHANCES), 2))
    chances[:, 0], chances[:, 1:] = [own for _, own in stated], list(CHANCES.values())
    fits = models.log_likelihoods(markers, np.array(pairs), chances, np.array(_ERROR))
    # Inbreeding may be in the allele frequencies already, so the plain form of the relationship is accepted too.
    plain = fits[np.arange(len(pairs)), [1 + RELATIONSHIPS.index(name) for name, _ in stated]]
    fits[:, 0] = np.maximum(fits[:, 0], plain)
    best = fits[:, 1:].argmax(axis=1)
    evidence, gap = fits[:, 1:].max(axis=1) - fits[:, 0], _KINSHIP[best] - chances[:, 0].sum(axis=1) / 4
    found = []
    for row in np.flatnonzero(evidence > np.log(_ODDS * len(close) + _ODDS)):
        said, seen = stated[row][0], RELATIONSHIPS[best[row]]
        if said == UNRELATED and (evidence[row] < np.log(_ODDS * typed.sum() ** 2 / 2) or gap[row] < 2 * _LEAST_GAP):
            continue
        if gap[row] < 0 and not sure_frequencies and said not in (PARENT_CHILD, FULL_SIBS):
            continue
        # The children of an inbred parent always share an allele, so only the reverse of this contradicts.
        differs = said != seen and (abs(gap[row]) > _LEAST_GAP or (said, seen) == (PARENT_CHILD, FULL_SIBS))
        if differs and (seen != IDENTICAL or _are_identical(markers, pairs[row])):
            found.append(Contradiction(pairs[row], said, seen, float(evidence[row] / np.log(10))))
    return found


def _stated(family: Family | None, one: int, other: int) -> tuple[str, tuple[float, float]]:
    """What the pedigree makes of a pair, and the chance that each of two alleles is IBD."""
    if family is None or other not in family.place:
        return UNRELATED, CHANCES[UNRELATED]
    kinship, first, second = family.near_kinship, family.place[one], family.place[other]
    (a, b), (c, d) = family.couples[[first, second]].tolist()
    both = kinship[a, c] * kinship[b, d] + kinship[a, d] * kinship[b, c] if min(a, c) >= 0 else 0.0
    mean = 2 * kinship[first, second]
    apart = max(mean**2 - both, 0) ** 0.5
    if family.are_parent_and_child(one, other):
        return PARENT_CHILD, (1.0, min(max(2 * mean - 1, 0), 0.9))
    name = RELATIONSHIPS[3 + int(np.abs(_KINSHIP[3:] - mean / 2).argmin())]
    return FULL_SIBS if family.are_sibs(one, other) else name, (min(mean + apart, 0.99), min(mean - apart, 0.9))


def _are_identical(markers: ScanMarkers, pair: Pair) -> bool:
    """Whether two differ far less than sibs would who have as few heterozygous calls."""
    calls = np.sort(markers.alleles.calls[:, pair], axis=2)
    calls = calls[(calls[..., 0] > 0).all(axis=1)]
    return bool((calls[:, 0] != calls[:, 1]).any(axis=1).sum() < 0.2 * (calls[..., 0] != calls[..., 1]).sum())


def _look_alikes(markers: ScanMarkers, people: np.ndarray) -> list[Pair]:
    """Any two who may be near kin, by the KING-robust kinship, which population structure does not inflate."""
    count = len(markers.frequencies)
    some = markers.take(np.linspace(0, count - 1, min(count, _SCREENING_MARKERS)).astype(int))
    dosages, typed = some.dosages(people)
    dosages = (dosages - 1) * typed
    called, mixed = typed.astype(np.float32), (typed & (dosages == 0)).astype(np.float32)
    found: list[Pair] = []
    for start in range(0, len(people), _BLOCK):
        own, rest = slice(start, start + _BLOCK), slice(start, None)
        both, ours = called[:, own].T @ called[:, rest], mixed[:, own].T @ called[:, rest]
        theirs = called[:, own].T @ mixed[:, rest]
        squares = 2 * both - ours - theirs - 2 * (dosages[:, own].T @ dosages[:, rest])
        fewer = np.minimum(ours, theirs)
        kinship = np.triu(np.where(fewer >= 10, 0.5 - squares / np.maximum(4 * fewer, 1), 0), 1)
        first, second = np.nonzero(kinship > _CLOSE)
        order = np.argsort(-kinship[first, second], kind="stable")
        most = max(_SUSPECTS_EACH * len(kinship), np.count_nonzero(kinship > _ALIKE))
        found += zip(people[start + first[order[:most]]].tolist(), people[start + second[order[:most]]].tolist())
    return found


def repairs(
    found: Sequence[Contradiction], pedigree: Pedigree, families: Sequence[Family], calls: np.ndarray
) -> Repairs:
    """Keep the better typed of identical twins. Then leave out whoever is in most contradictions, until none is left.

    `calls` counts each person's. Kinship that the pedigree merely lacks, as between families, biases no test,
    so it only breaks ties.
    """
    fathers, mothers = ({(own.family, own[role]) for own in pedigree.people} for role in (2, 3))
    twins: dict[int, int] = {}
    wrong = []
    for own in found:
        kept, other = sorted(own.pair, key=lambda person: (-calls[person], person))
        keys = {pedigree.people[person][:2] for person in own.pair}
        if (own.stated, own.inferred) == (FULL_SIBS, IDENTICAL) and not (keys & fathers and keys & mothers):
            twins[other] = min(kept, twins.get(other, kept), key=lambda person: (-calls[person], person))
        elif own.stated != UNRELATED:
            wrong.append(own.pair)
    for twin in twins:
        while twins[twin] in twins:
            twins[twin] = twins[twins[twin]]
    # Twins make half sibs of their children, and a parent of an uncle.
    merged = Repairs(twins, set()).pedigree(pedigree).people
    through_twins = {row for row, person in enumerate(pedigree.people) if person != merged[row]}
    closer = {own.pair for own in found if own.is_closer}
    wrong = [p for p in wrong if not twins.keys() & p and not (p in closer and through_twins.intersection(p))]
    return Repairs(twins, _misplaced(wrong, [own for own in found if not twins.keys() & own.pair], families, calls))


def _misplaced(
    wrong: list[Pair], found: Sequence[Contradiction], families: Sequence[Family], calls: np.ndarray
) -> set[int]:
    """People who between them are in all the `wrong` pairs.

    Of those in equally many, first goes whoever has most kin that the pedigree denies, then whoever best fits a near
    relative's place, then the worse typed.
    """
    family_of = {person: family for family in families for person in family.members}
    inferred: dict[int, dict[int, str]] = {}
    for own in found:
        for one, other in (own.pair, own.pair[::-1]):
            inferred.setdefault(one, {})[other] = own.inferred
    unstated = [own.pair for own in found if own.stated == UNRELATED]
    unexplained = cache(lambda person: _unexplained(family_of.get(person), person, inferred[person]))
    misplaced = set()
    while wrong:
        tally, kin = (Counter(person for pair in pairs for person in pair) for pairs in (wrong, unstated))
        most = max((count, kin[person]) for person, count in tally.items())
        tied = [person for person, count in tally.items() if (count, kin[person]) == most]
        worst = tied[0] if len(tied) == 1 else min(tied, key=lambda row: (unexplained(row), calls[row], -row))
        misplaced.add(worst)
        wrong, unstated = ([pair for pair in pairs if worst not in pair] for pairs in (wrong, unstated))
    return misplaced


def _unexplained(family: Family | None, person: int, inferred: dict[int, str]) -> int:
    """The fewest of someone's contradictions that remain if they were exchanged with a parent, child or sib."""
    if family is None:
        return len(inferred)
    near = [row for row in family.members if family.are_parent_and_child(person, row) or family.are_sibs(person, row)]
    return min(
        sum(_stated(family, place, person if other == place else other)[0] != seen for other, seen in inferred.items())
        for place in near
    )
