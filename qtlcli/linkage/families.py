"""Connected families, their kinship, and the descent of their founders' genes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from qtlcli.data.pedigree import Pedigree
from qtlcli.kernels.sharing import count_shared, descend

Parents = dict[int, tuple[int, int]]  # each non-founder's father and mother
Pair = tuple[int, int]


@dataclass(frozen=True)
class Family:
    """People are rows of the pedigree. Those beyond its end are parents who have no row."""

    parents: Parents

    @property
    def bits(self) -> int:
        founders = {parent for couple in self.parents.values() for parent in couple} - self.parents.keys()
        return 2 * len(self.parents) - len(founders)

    @cached_property
    def members(self) -> list[int]:
        """Parents before children, and each founder just before their first child, so that dead ends show early."""
        order: dict[int, None] = {}
        for child in TopologicalSorter(self.parents).static_order():
            if child in self.parents:
                order |= dict.fromkeys((*self.parents[child], child))
        return list(order)

    @cached_property
    def place(self) -> dict[int, int]:
        """Each person's index in `members`."""
        return {person: index for index, person in enumerate(self.members)}

    @cached_property
    def couples(self) -> np.ndarray:
        """Members x 2: the places of the father and mother, or -1."""
        return np.array([[self.place.get(p, -1) for p in self.parents.get(own, (-1, -1))] for own in self.members])

    @cached_property
    def kinship(self) -> np.ndarray:
        """Members x members: the chance that a gene drawn from each is identical by descent."""
        kinship = np.eye(len(self.members)) / 2
        for child, (father, mother) in enumerate(self.couples.tolist()):
            if father >= 0:
                kinship[child, :child] = kinship[:child, child] = (kinship[father] + kinship[mother])[:child] / 2
                kinship[child, child] = (1 + kinship[father, mother]) / 2
        return kinship

    @cached_property
    def near_kinship(self) -> np.ndarray:
        """The same, less what is usual between mates. In a closed population, allele frequencies stand for that."""
        fathers, mothers = self.couples[self.couples[:, 0] >= 0].T
        background = np.median(self.kinship[fathers, mothers][len(fathers) // 2 :])  # of the later generations
        return np.maximum(self.kinship - background, 0) / (1 - background) if background else self.kinship

    def sibships(self) -> dict[Pair, list[int]]:
        """Each couple's children."""
        sibships: dict[Pair, list[int]] = {}
        for child in sorted(self.parents):
            sibships.setdefault(self.parents[child], []).append(child)
        return sibships

    def among(self, chosen: np.ndarray) -> list[int]:
        """The members whose rows are true in `chosen`, in the pedigree's order."""
        return sorted(person for person in self.members if person < len(chosen) and chosen[person])

    def places(self, people: Sequence[int] | Sequence[Pair] | np.ndarray) -> np.ndarray:
        rows = np.asarray(people, np.int64)
        return np.array([self.place[person] for person in rows.ravel().tolist()], np.int64).reshape(rows.shape)

    def related(self, people: Sequence[int], least: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The related pairs of these people, or those with at `least` that near kinship; and the kinship of each."""
        at = self.places(people)
        kinship = (self.near_kinship if least else self.kinship)[np.ix_(at, at)]
        first, second = np.nonzero(np.triu(kinship >= least if least else kinship > 0, 1))
        return np.array(people, np.int64)[np.column_stack([first, second])], kinship[first, second]

    def can_differ(self, pairs: np.ndarray) -> list[Pair]:
        """These pairs, less parents with their children, who always share one allele."""
        return [(one, other) for one, other in pairs.tolist() if not self.are_parent_and_child(one, other)]

    def are_sibs(self, one: int, other: int) -> bool:
        return one in self.parents and self.parents[one] == self.parents.get(other)

    def are_parent_and_child(self, one: int, other: int) -> bool:
        return one in self.parents.get(other, ()) or other in self.parents.get(one, ())

    def genes(self, meioses: np.ndarray) -> np.ndarray:
        """The founder genes that these meioses hand down. Both are members x parent x outcomes."""
        genes = np.zeros(meioses.shape, np.int32)
        descend(self.couples, meioses, genes)
        return genes

    def shared(self, meioses: np.ndarray, pairs: Sequence[Pair] | np.ndarray) -> np.ndarray:
        """Pairs x outcomes: the alleles that each pair then has IBD."""
        shared = np.empty((len(pairs), meioses.shape[2]), np.uint8)
        count_shared(self.couples, meioses, self.genes(meioses), self.places(pairs).reshape(-1, 2), shared)
        return shared


def families_of(pedigree: Pedigree, people: np.ndarray) -> list[Family]:
    """The connected families that the `people`, a mask of rows, make with their ancestors."""
    rows: dict[tuple[object, ...], int] = dict(pedigree.row_of.items())

    def row_of(child: int, parent: str) -> int:
        # An unnamed parent is taken to have no other child.
        return rows.setdefault((pedigree.people[child].family, parent or child), len(rows))

    parents = {
        child: (row_of(child, person.father), row_of(child, person.mother))
        for child in pedigree.with_ancestors(np.flatnonzero(people).tolist()).tolist()
        if not (person := pedigree.people[child]).is_founder
    }
    return connected(parents)


def connected(parents: Parents) -> list[Family]:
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
    families: dict[int, Parents] = {}
    for child, couple in parents.items():
        families.setdefault(head[child], {})[child] = couple
    return [Family(own) for own in families.values()]


def ancestry(parents: Parents, people: Iterable[int], generations: int | None = None) -> set[int]:
    """These people and their ancestors, as far back as `generations`."""
    found, latest, step = set(people), set(people), 0
    while latest and step != generations:
        latest = {parent for child in latest for parent in parents.get(child, ())} - found
        found, step = found | latest, step + 1
    return found


def family_name(pedigree: Pedigree, family: Family) -> str:
    person = pedigree.people[min(family.parents)]
    return f"family {person.family}" if person.family else f"the family of {person.id}"
