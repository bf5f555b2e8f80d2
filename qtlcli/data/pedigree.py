"""Who descends from whom."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from qtlcli.data.genetic_map import natural_key
from qtlcli.errors import InputError

MALE, FEMALE = 1, 2  # as pedigree files have them; 0 is unknown


class Person(NamedTuple):
    """Ids are unique within a family. An unknown parent, or the family in a file without one, is ''."""

    family: str
    id: str
    father: str = ""
    mother: str = ""

    @property
    def is_founder(self) -> bool:
        return not self.father and not self.mother

    def __str__(self) -> str:
        return f"person {self.id!r}" + (f" of family {self.family!r}" if self.family else "")


@dataclass(frozen=True)
class Pedigree:
    """People in an order that does not depend on the file's. Parents need no entry of their own."""

    people: list[Person]

    @cached_property
    def row_of(self) -> dict[tuple[str, str], int]:
        return {person[:2]: row for row, person in enumerate(self.people)}

    @cached_property
    def founders(self) -> np.ndarray:
        return np.array([person.is_founder for person in self.people], dtype=bool)

    def take(self, rows: np.ndarray) -> Pedigree:
        return Pedigree([self.people[row] for row in rows])

    def with_named_parents(self) -> Pedigree:
        """Parents who have no entry are added at the end, as founders."""
        named = dict.fromkeys((person.family, parent) for person in self.people for parent in person[2:] if parent)
        return Pedigree(self.people + [Person(*key) for key in named if key not in self.row_of])

    def with_ancestors(self, rows: Iterable[int]) -> np.ndarray:
        """These rows and those of their ancestors, in order."""
        found, waiting = set(), list(rows)
        while waiting:
            if (row := waiting.pop()) not in found:
                found.add(row)
                family, _, *parents = self.people[row]
                waiting += [self.row_of[family, parent] for parent in parents if (family, parent) in self.row_of]
        return np.array(sorted(found), dtype=int)

    def sexes(self, stated: np.ndarray) -> np.ndarray:
        """The `stated` sexes, with the unknown ones of fathers and mothers filled in."""
        sexes = stated.copy()
        for person in self.people:
            for parent, sex in ((person.father, MALE), (person.mother, FEMALE)):
                if (row := self.row_of.get((person.family, parent))) is not None and not sexes[row]:
                    sexes[row] = sex
        return sexes

    def sibships(self) -> list[list[int]]:
        """The rows of each set of two or more full sibs."""
        children: dict[tuple[str, str, str], list[int]] = {}
        for row, person in enumerate(self.people):
            if person.father and person.mother:
                children.setdefault((person.family, person.father, person.mother), []).append(row)
        return [rows for rows in children.values() if len(rows) > 1]


def checked_pedigree(people: Sequence[Person], path: object, lines: Sequence[int]) -> tuple[Pedigree, np.ndarray]:
    """Refuse a pedigree that cannot be right. Also returns, for each of its people, their place in `people`."""
    line_of: dict[tuple[str, str], int] = {}
    roles: dict[tuple[str, str], tuple[str, int]] = {}
    for person, line in zip(people, lines):
        if (first := line_of.setdefault(person[:2], line)) != line:
            raise InputError(f"{path}, lines {first} and {line}: {person} appears twice. Keep one row for each id.")
        for role, parent in (("father", person.father), ("mother", person.mother)):
            other_role, other_line = roles.setdefault((person.family, parent), (role, line))
            if parent and other_role != role:
                raise InputError(
                    f"{path}: {Person(person.family, parent)} is a {other_role} on line {other_line} and a {role} on "
                    f"line {line}. Correct one of them."
                )
    parents = {p[:2]: [(p.family, parent) for parent in p[2:] if parent] for p in people if not p.is_founder}
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        loop = error.args[1]
        raise InputError(
            f"{path}, line {line_of[loop[0]]}: {Person(*loop[0])} is their own ancestor "
            f"({' > '.join(name for _, name in loop)}). Correct the parents."
        ) from None
    order = sorted(range(len(people)), key=lambda row: (natural_key(people[row].family), natural_key(people[row].id)))
    return Pedigree([people[row] for row in order]), np.array(order)
