"""A table with one row a person: its pedigree and population columns, and the rest."""

import re
from dataclasses import dataclass, replace

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.notes import NOTES
from qtlcli.data.pedigree import Pedigree, Person, checked_pedigree
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.tables.headers import ID, NOT_IDS, PEOPLE
from qtlcli.io.tables.id_choice import numbers_the_rows
from qtlcli.io.tables.ids import as_ids, read_aliases, respell
from qtlcli.io.tables.table import Table, plain_name, read_table

_ROLE_NAMES = {name for names in PEOPLE.values() for name in names}
_NAMES_PEOPLE = re.compile(r".*(id|no|nr|num|number|code|name)|patient|participant|case|proband|record|mrn")
_NUMBERED = "row number"
_ANSWERS = {"0", "1", "0.0", "1.0", "yes", "no", "y", "n", "true", "false", "present", "absent"}


@dataclass(frozen=True)
class PeopleTable:
    table: Table  # its rows are in the pedigree's order
    pedigree: Pedigree
    roles: dict[str, str]  # the column that plays each of the roles present
    population: np.ndarray  # '' for none
    lookalikes: tuple[str, ...] = ()  # measurements that only have a role's name

    @property
    def has_parents(self) -> bool:
        return "father" in self.roles

    @property
    def measurements(self) -> list[str]:
        """The columns that play no role. An unnamed first column holds row numbers."""
        taken = {"", *self.roles.values()}
        free = (name for name in self.table.columns if name not in taken)
        return [name for name in free if plain_name(name) not in _ROLE_NAMES or name in self.lookalikes]


def people_file(options: Data) -> str:
    """The family study takes one table of people."""
    first, *others = options.phenotypes
    if others:
        raise InputError("--phenotypes is given twice, and the family study takes one table. Put everyone in one file.")
    return first


def read_people(path: str, options: Data, *, needs_ids: bool = True) -> PeopleTable:
    """Unless it `needs_ids`, a table with neither ids nor parents has its rows numbered."""
    table = read_table(path, options)
    lookalikes = _lookalikes(table, options)
    roles = _find_roles(table, options, lookalikes, needs_ids)
    if roles["id"] not in table.columns:
        table = replace(table, columns=table.columns | {_NUMBERED: [str(n + 1) for n in range(len(table.lines))]})
    aliases = read_aliases(options)
    ids = [aliases.get(name, name) for name in as_ids(table.columns[roles["id"]])]
    families = as_ids(table.columns[roles["family"]]) if "family" in roles else [""] * len(ids)
    for role, cells in (("id", ids), ("family", families)):
        if role in roles and "" in cells:
            raise InputError(f"{table.place(cells.index(''), roles[role])}: the {role} is empty. Fill it in.")
    known = set(ids)
    parents = [_parent_ids(table, roles[role], aliases, known) for role in ("father", "mother") if role in roles]
    pedigree, order = checked_pedigree([Person(*cells) for cells in zip(families, ids, *parents)], path, table.lines)
    rows = order.tolist()
    columns = {name: [cells[row] for row in rows] for name, cells in table.columns.items()}
    table = replace(table, columns=columns, lines=[table.lines[row] for row in rows])
    NOTES.info(
        "Phenotypes: %s, %s, with %s.",
        *(path, counted(len(ids), "row"), ", ".join(f"{role} in {name!r}" for role, name in roles.items())),
    )
    if absent := pedigree.with_named_parents().people[len(ids) :]:
        NOTES.info("Taken as founders: %s with no row (%s).", counted(len(absent), "parent"), listing(absent, 3))
        _refuse_placeholders(path, pedigree, {person[:2] for person in absent})
    population = np.full(len(ids), "all")
    if "population" in roles:
        population = fill_populations(pedigree, table.labels(roles["population"]))
    return PeopleTable(table, pedigree, roles, population, lookalikes)


def _refuse_placeholders(path: str, pedigree: Pedigree, absent: set[tuple[str, str]]) -> None:
    """A stand-in for unknown parents makes full sibs of every couple."""
    parents = {person[:2]: person[2:] for person in pedigree.people if (person.family, person.father) in absent}
    couples = {(person.family, person.father, person.mother) for person in pedigree.people if person[:2] not in parents}
    couples = {couple for couple in couples if all(couple[1:])}
    sibs = [pair for family, a, b in couples if (pair := parents.get((family, a))) and pair == parents.get((family, b))]
    if len(sibs) >= 3 and 2 * len(sibs) > len(couples):
        raise InputError(
            f"{path}: in {len(sibs)} couples both mates have the parents {' and '.join(min(sibs))}, who have no row. "
            "Write 0 for an unknown parent, or give real ones a row."
        )


def _lookalikes(table: Table, options: Data) -> tuple[str, ...]:
    """Outside a pedigree, `ped` may be a diabetes pedigree function, and `family` a family history."""
    if table.find(*PEOPLE["mother"]) and table.find(*PEOPLE["father"], "pid", "fid"):
        return ()
    found, ids = [], table.find(options.id or "", *PEOPLE["id"])
    if ids and len(set(table.columns[ids])) < len(table.lines):  # then they need their families
        return ()
    for role in ("family", "father", "mother", "population"):
        for name in (name for name in table.columns if plain_name(name) in PEOPLE[role] and name != options.population):
            cells = {cell.casefold() for cell in table.labels(name)} - {""}
            is_measured = table.is_numeric(name) and any(re.search(r"[.,]\d*[1-9]", cell) for cell in cells)
            is_answer = role != "population" and len(cells) > 1 and cells <= _ANSWERS
            is_vague = plain_name(name) == "ped" and not ids and table.is_numeric(name)
            if (is_measured or is_answer or is_vague) and not plain_name(name).endswith("id"):
                found.append(name)
    return tuple(found)


def _holds_ids(table: Table, column: str) -> bool:
    """Whether a first column names the people, though its header is not a usual one."""
    cells, name = table.labels(column), plain_name(column)
    is_unique = len(set(cells) - {""}) == len(cells)
    if name in ID or re.search(r"(?i:[\W_]id)$|[a-z]I[dD]$", column) or (is_unique and _NAMES_PEOPLE.fullmatch(name)):
        return True
    if not table.is_numeric(column):
        return len(set(cells)) > 0.9 * len(cells)
    return (
        is_unique and all(map(str.isdecimal, cells)) and (min(map(len, cells)) > 4 or cells == sorted(cells, key=int))
    )


def _find_roles(table: Table, options: Data, lookalikes: tuple[str, ...], needs_ids: bool) -> dict[str, str]:
    free = {role: [name for name in names if table.find(name) not in lookalikes] for role, names in PEOPLE.items()}
    roles = {role: column for role, names in free.items() if (column := table.find(*names))}
    father = table.find("pid", "fid")  # beside MID, these name the father
    if father and father not in roles.values() and plain_name(roles.get("mother", "")) == "mid":
        roles.setdefault("father", father)
    # scores.csv always says `id`, and must be readable under the config that named the original column.
    if options.id and (table.find(options.id) or "id" not in table.columns):
        roles["id"] = table.require(options.id, "id")
    if options.population:
        roles["population"] = table.require(options.population, "population")
    first = next(iter(table.columns))
    if numbers_the_rows(table, first):  # R and pandas write these before the real first column
        others = [name for name in table.columns if name != first and name not in roles.values()]
        first = next((name for name in others if plain_name(name) in ID), first)
    is_no_id = first in roles.values() or plain_name(first) in NOT_IDS or numbers_the_rows(table, first)
    if "id" not in roles and not needs_ids and "father" not in roles and "mother" not in roles:
        if first in roles.values() or not (numbers_the_rows(table, first) or _holds_ids(table, first)):
            NOTES.info("%s has no id column, so its rows are numbered from 1.", table.path)
            first = _NUMBERED
    elif "id" not in roles and is_no_id:
        raise InputError(f"{table.path} has no id column. Head it `id`, or name it with --set data.id=COLUMN.")
    if ("father" in roles) != ("mother" in roles):
        raise InputError(f"{table.path} has a column for one parent only. It needs both `father` and `mother`.")
    return {"id": first} | roles


def is_placeholder(parent: str) -> bool:
    return bool(re.fullmatch(r"0+|-1|-9+|nd|none|unk(nown)?([_ -]?\w+)?", parent, re.IGNORECASE))


def _parent_ids(table: Table, column: str, aliases: dict[str, str], known: set[str]) -> list[str]:
    """0 and the usual spellings of missing stand for no parent, though somebody may really be called NA."""

    def parent(cell: str, label: str) -> str:
        if aliases.get(cell, cell) not in known:
            cell = re.sub(r"^(-?\d+)\.0$", r"\1", label)  # pandas writes a column with missing values as floats
            cell = "" if is_placeholder(cell) else cell
        return "" if cell == "0" else aliases.get(cell, cell)

    parents = list(map(parent, table.columns[column], table.labels(column)))
    return respell(parents, known)


def fill_populations(pedigree: Pedigree, cells: list[str]) -> np.ndarray:
    """Someone without a population takes their family's, if it has just one."""
    named: dict[str, set[str]] = {}
    for person, cell in zip(pedigree.people, cells):
        if cell and person.family:
            named.setdefault(person.family, set()).add(cell)
    only = {family: names.pop() for family, names in named.items() if len(names) == 1}
    return np.array([cell or only.get(person.family, "") for person, cell in zip(pedigree.people, cells)])


def population_rows(pedigree: Pedigree, population: np.ndarray) -> dict[str, np.ndarray]:
    """Each population's rows, in order of name."""
    names = sorted(set(population.tolist()) - {""})
    if not names:
        raise InputError("The population column is empty. Fill it in, or remove it.")
    if strays := [person.id for person, name in zip(pedigree.people, population) if not name]:
        NOTES.warning("Left out, with no population: %s (%s).", counted(len(strays), "id"), listing(strays))
    return {name: np.flatnonzero(population == name) for name in names}
