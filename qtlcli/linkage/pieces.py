"""Cut families into pieces that are small enough for the exact multipoint calculation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import comb

import numpy as np

from qtlcli.linkage.families import Family, Pair, Parents, ancestry, connected

_GENERATIONS = 3  # relatives in a split family are joined through ancestors this near: second cousins are the last
_LEAST_KINSHIP = 1 / 64
_CROSS_BITS = 10  # of the pieces for relatives other than sibs, which are many
_FEW_CROSS_BITS, _MANY_PAIRS = 7, 500
_MOST_PAIRS, _PAIRS_PER_PERSON = 20_000, 30  # beyond both, the most distant kinds of pair are left out


@dataclass(frozen=True)
class Piece:
    family: int  # which one it is cut from
    tree: Family
    pairs: list[Pair]  # those that take their IBD probabilities from this piece
    affected: dict[str, list[int]] = field(default_factory=dict)  # by trait: those whose joint sharing is scored here
    split: bool = False

    @property
    def bits(self) -> int:
        return self.tree.bits


@dataclass(frozen=True)
class Wanted:
    """Masks of the pedigree's rows. Typed full sibs are always paired."""

    typed: np.ndarray
    paired: np.ndarray  # whose pairs with all other such relatives are wanted
    affected: Mapping[str, np.ndarray] = field(default_factory=dict)
    dense: bool = False  # whether markers are so close that six sibs show a pair's sharing about as well as eight


def cut_families(families: Sequence[Family], wanted: Wanted, max_bits: int) -> list[Piece]:
    """Pieces that between them hold every wanted pair once, and each family's affected together wherever they fit."""
    return [piece for index, family in enumerate(families) for piece in _cut(index, family, wanted, max_bits)]


def _cut(index: int, family: Family, wanted: Wanted, max_bits: int) -> Iterator[Piece]:
    affected = {trait: own for trait, mask in wanted.affected.items() if len(own := family.among(mask)) > 1}
    if not (typed := family.among(wanted.typed)):
        return
    if family.bits <= max_bits:
        if family.bits and ((pairs := _pairs(family, wanted.paired)) or affected):
            yield Piece(index, family, pairs, affected)
        return
    paired = wanted.paired.copy()
    for trait, own in affected.items():
        if tree := _around(family, own, typed, max_bits):
            if tree.bits and (together := [person for person in own if person in tree.place]):
                yield Piece(index, tree, [], {trait: together}, split=True)
        else:
            paired[own] = True
    # Only typed people and their ancestors change any pair's probabilities.
    for part in connected(_restricted(family.parents, ancestry(family.parents, typed))):
        if part.bits > max_bits:
            for couple, sibs in part.sibships().items():
                yield from _nuclear(index, [sib for sib in sibs if wanted.typed[sib]], couple, max_bits, wanted.dense)
            yield from _across(index, part, part.among(paired & wanted.typed), max_bits)
        elif pairs := _pairs(part, paired):
            yield Piece(index, part, pairs)


def _restricted(parents: Parents, children: set[int]) -> Parents:
    return {child: parents[child] for child in sorted(children) if child in parents}


def _pairs(family: Family, paired: np.ndarray) -> list[Pair]:
    sibs = [pair for own in family.sibships().values() for pair in combinations(own, 2)]
    return sibs + _other_relatives(family, family.related(family.among(paired))[0])


def _other_relatives(family: Family, pairs: np.ndarray) -> list[Pair]:
    return [pair for pair in family.can_differ(pairs) if not family.are_sibs(*pair)]


def _joining(parents: Parents, people: Sequence[int], generations: int | None) -> Family:
    """The least of the pedigree that holds every path between two of these people."""
    below: dict[int, set[int]] = {}
    for person in people:
        for ancestor in ancestry(parents, [person], generations):
            below.setdefault(ancestor, set()).add(person)
    near = _restricted(parents, {child for child in below if all(p in below for p in parents.get(child, ()))})
    joined = {child for child in near if any(below[above] - below[child] for above in ancestry(near, [child]))}
    return Family(_restricted(parents, joined))


def _around(family: Family, affected: list[int], typed: list[int], max_bits: int) -> Family | None:
    """The affected, with as many of their typed kin as fit, nearest first. None if the affected alone do not."""
    if _joining(family.parents, affected, None).bits > max_bits:
        return None
    nearness = family.kinship[np.ix_(family.places(typed), family.places(affected))].sum(axis=1)
    people = list(affected)
    for row in np.argsort(-nearness, kind="stable")[: len(affected) + 2 * max_bits]:
        if nearness[row] and _joining(family.parents, [*people, typed[row]], None).bits <= max_bits:
            people.append(typed[row])
    return _joining(family.parents, people, None)


def _nuclear(index: int, sibs: list[int], couple: Pair, max_bits: int, dense: bool) -> Iterator[Piece]:
    """One sibship with its parents. If that is too large: blocks of sibs, and a piece for every two blocks."""
    size = max_bits // 2 + 1
    if len(sibs) <= size:
        if len(sibs) > 1:
            yield Piece(index, Family(dict.fromkeys(sibs, couple)), list(combinations(sibs, 2)), split=True)
        return
    block = size // 2
    # The pieces grow in number with the square of the sibship, so a very large one gets smaller pieces.
    while block > 3 and (dense or comb(-(-len(sibs) // block), 2) * 4 ** (2 * block - 1) > 4 * 2**max_bits):
        block -= 1
    count = -(-len(sibs) // block)
    blocks = [sibs[start::count] for start in range(count)]
    done: set[Pair] = set()
    for first, second in combinations(blocks, 2):
        together = sorted(first + second)
        pairs = [pair for pair in combinations(together, 2) if pair not in done]
        done.update(pairs)
        yield Piece(index, Family(dict.fromkeys(together, couple)), pairs, split=True)


def _across(index: int, family: Family, people: list[int], max_bits: int) -> Iterator[Piece]:
    """Pieces for the relatives who are not full sibs: two groups of people are halved until they fit together."""
    most = max(_MOST_PAIRS, _PAIRS_PER_PERSON * len(people))
    pairs, kinship = family.related(people)
    pairs, generations = pairs[kinship >= _LEAST_KINSHIP], _GENERATIONS
    if len(pairs) > most:
        (pairs, kinship), generations = family.related(people, _LEAST_KINSHIP), _GENERATIONS - 1
        cut = np.sort(kinship)[-most] if len(pairs) > most else 0
        pairs = pairs[kinship >= cut if cut >= 1 / 8 else kinship > cut]  # half sibs are never left out
    lines = {person: ancestry(family.parents, [person], generations) for person in people}
    wanted = [(one, other) for one, other in _other_relatives(family, pairs) if not lines[one].isdisjoint(lines[other])]
    partners: dict[int, set[int]] = {person: set() for person in people}
    for one, other in wanted:
        partners[one].add(other)
        partners[other].add(one)
    bits = min(max_bits, _FEW_CROSS_BITS if len(wanted) > _MANY_PAIRS else _CROSS_BITS)
    lone_bits = min(max_bits, _CROSS_BITS) if len(wanted) > _MANY_PAIRS else max_bits
    everyone = sorted(people, key=lambda person: family.parents.get(person, (-1, -1)))
    waiting = [(everyone, everyone)]
    while waiting:
        left, right = waiting.pop()
        left = [person for person in left if not partners[person].isdisjoint(right)]
        right = [person for person in right if not partners[person].isdisjoint(left)]
        together = sorted({*left, *right})
        if tree := _fitting(family.parents, together, generations, lone_bits if len(together) == 2 else bits):
            own = [(one, other) for one, other in combinations(together, 2) if other in partners[one]]
            for one, other in own:
                partners[one].remove(other)
                partners[other].remove(one)
            if tree.bits and (own := [pair for pair in own if {*pair} <= tree.place.keys()]):
                yield Piece(index, tree, own, split=True)
        elif len(together) > 2:
            left, right = sorted((left, right), key=len)
            waiting += [(left, right[: len(right) // 2]), (left, right[len(right) // 2 :])]


def _fitting(parents: Parents, people: list[int], most: int, bits: int) -> Family | None:
    """A lone pair that does not fit is joined through nearer ancestors only."""
    if 2 <= len(people) <= 2 * bits:
        for generations in range(most, 0 if len(people) == 2 else most - 1, -1):
            if (tree := _joining(parents, people, generations)).bits <= bits:
                return tree
    return None
