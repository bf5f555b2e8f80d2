"""Cut a pedigree into pieces that are small enough for the exact multipoint calculation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import combinations
from math import comb

import numpy as np

from qtlcli.data.pedigree import Pedigree

Parents = dict[int, tuple[int, int]]  # each non-founder's father and mother


@dataclass(frozen=True)
class Piece:
    """People are rows of the pedigree. Those beyond its end are parents who have no row."""

    parents: Parents
    pairs: list[tuple[int, int]]  # the sib pairs that take their IBD probabilities from this piece
    split: bool = False

    @property
    def bits(self) -> int:
        founders = {parent for couple in self.parents.values() for parent in couple} - self.parents.keys()
        return 2 * len(self.parents) - len(founders)

    def members(self) -> list[int]:
        """Parents before children, and each founder just before their first child, so that dead ends show early."""
        order: dict[int, None] = {}
        for child in TopologicalSorter(self.parents).static_order():
            if child in self.parents:
                order |= dict.fromkeys((*self.parents[child], child))
        return list(order)


def cut_pedigree(pedigree: Pedigree, typed: np.ndarray, max_bits: int) -> list[Piece]:
    """Pieces that between them hold every pair of typed full sibs once.

    An untyped sib with typed descendants is paired too, unless the family must be split.
    """
    # Only typed people and their ancestors change any probability.
    parents = _parents(pedigree, pedigree.with_ancestors(np.flatnonzero(typed).tolist()).tolist())
    head = _family_heads(parents)
    families: dict[int, Parents] = {}
    sibships: dict[int, list[list[int]]] = {}
    for child, couple in parents.items():
        families.setdefault(head[child], {})[child] = couple
    for sibship in pedigree.sibships():
        if len(sibs := [sib for sib in sibship if sib in parents]) > 1:
            sibships.setdefault(head[sibs[0]], []).append(sibs)
    pieces = []
    for family, groups in sibships.items():
        whole = Piece(families[family], [pair for sibs in groups for pair in combinations(sibs, 2)])
        if whole.bits <= max_bits:
            pieces.append(whole)
        else:
            for sibs in groups:
                pieces += _nuclear([sib for sib in sibs if typed[sib]], parents[sibs[0]], max_bits)
    return pieces


def _parents(pedigree: Pedigree, children: Iterable[int]) -> Parents:
    rows: dict[tuple[object, ...], int] = dict(pedigree.row_of.items())

    def row_of(child: int, parent: str) -> int:
        # An unnamed parent is taken to have no other child.
        return rows.setdefault((pedigree.people[child].family, parent or child), len(rows))

    return {
        child: (row_of(child, person.father), row_of(child, person.mother))
        for child in children
        if not (person := pedigree.people[child]).is_founder
    }


def _family_heads(parents: Parents) -> dict[int, int]:
    """For each person, one member of the connected family that they are in."""
    relatives: dict[int, list[int]] = {}
    for child, couple in parents.items():
        for parent in couple:
            relatives.setdefault(child, []).append(parent)
            relatives.setdefault(parent, []).append(child)
    head: dict[int, int] = {}
    for start in relatives:
        waiting = [start]
        while waiting:
            if (person := waiting.pop()) not in head:
                head[person] = start
                waiting += relatives[person]
    return head


def _nuclear(sibs: list[int], couple: tuple[int, int], max_bits: int) -> Iterator[Piece]:
    """One sibship with its parents. If that is too large: blocks of sibs, and a piece for every two blocks."""
    size = max_bits // 2 + 1
    if len(sibs) <= size:
        if len(sibs) > 1:
            yield Piece(dict.fromkeys(sibs, couple), list(combinations(sibs, 2)), split=True)
        return
    block = size // 2
    # The pieces grow in number with the square of the sibship, so a very large one gets smaller pieces.
    while block > 3 and comb(-(-len(sibs) // block), 2) * 4 ** (2 * block - 1) > 4 * 2**max_bits:
        block -= 1
    count = -(-len(sibs) // block)
    blocks = [sibs[start::count] for start in range(count)]
    done: set[tuple[int, int]] = set()
    for first, second in combinations(blocks, 2):
        together = sorted(first + second)
        pairs = [pair for pair in combinations(together, 2) if pair not in done]
        done.update(pairs)
        yield Piece(dict.fromkeys(together, couple), pairs, split=True)
