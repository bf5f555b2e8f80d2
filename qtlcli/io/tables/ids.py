"""Joining by id: aliases, slips of letter case, and what stays unmatched."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable

from qtlcli.config.schema import Data
from qtlcli.data.genetic_map import natural_key
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.tables.table import finish_table, open_table, plain_name


def as_ids(cells: Iterable[str]) -> list[str]:
    """Numbered ids that a program wrote as floats, as 12.0, lose the point. Beside a 12.1 or a 12, it is meant."""
    names = list(map(str, cells))
    distinct = set(names)
    whole = {name: name.partition(".")[0] for name in distinct if re.fullmatch(r"-?\d+\.\d+", name)}
    if not all(name.endswith(".0") and name[:-2] == number not in distinct for name, number in whole.items()):
        return names
    return [whole.get(name, name) for name in names]


def _spelling(name: str) -> str:
    return name.casefold().removesuffix(".0")


def read_aliases(options: Data) -> dict[str, str]:
    """The first column's ids, each to be read as the second's."""
    if not options.aliases:
        return {}
    table = finish_table(open_table(options.aliases, options, "aliases"), options)
    if len(table.columns) < 2:
        raise InputError(f"{table.path} needs two columns: an id as a file has it, and the id to use.")
    (first, old), (second, new), *_ = table.columns.items()
    if plain_name(second) in ("alias", "aliases", "synonym", "old", "oldid", "from"):
        (first, old), (second, new) = (second, new), (first, old)
    # Without a header the first row is a pair like any other; with one, a pair that matches nothing does no harm.
    aliases = {first: second}
    for row, (alias, name) in enumerate(zip(as_ids(old), as_ids(new))):
        if not name or aliases.setdefault(alias, name) != name:
            raise InputError(f"{table.place(row)}: {alias!r} must have exactly one new id.")
    return aliases


def within_families(families: list[str], ids: list[str]) -> list[str]:
    """Where one id is used in two families it names two individuals, so every id becomes FAMILY_ID."""
    pairs = {(family.casefold(), name) for family, name in zip(families, ids) if family and name}
    if len(pairs) == len({name for _, name in pairs}):
        return ids
    NOTES.info("Ids repeat between families, so each is read as FAMILY_ID.")
    return [f"{family}_{name}" if name else "" for family, name in zip(families, ids)]


def line_names(families: list[str], ids: list[str], known: Collection[str], are_people: bool) -> list[str]:
    """Ids for rows that may repeat a line. An id in several families is a check, unless each family numbers its own.

    The `known` ids of another file decide where they can. One person is never in two families.
    """
    members: dict[str, set[str]] = {}
    for family, name in set(zip(families, ids)):
        if family and name:
            members.setdefault(family.casefold(), set()).add(name)
    counts = Counter(name for names in members.values() for name in names)
    shared = {name for name, count in counts.items() if count > 1}
    folded = {name.casefold() for name in known}
    as_joined = sum(f"{family}_{name}".casefold() in folded for family, names in members.items() for name in names)
    if as_joined <= sum(name.casefold() in folded for name in counts):
        if not shared:
            return ids
        mostly_shared = 2 * sum(2 * len(names & shared) > len(names) for names in members.values()) >= len(members)
        each_has_its_own = all(folded & {name.casefold() for name in names - shared} for names in members.values())
        if not are_people and (not mostly_shared or (each_has_its_own and not any(map(str.isdigit, shared)))):
            NOTES.info("In several families, and taken as one line each: %s.", listing(sorted(shared, key=natural_key)))
            return ids
    NOTES.info("Ids are those within families, so each is read as FAMILY_ID.")

    def full_name(family: str, name: str) -> str:
        joined = f"{family}_{name}"
        is_check = not family or re.match("check|control", name, re.IGNORECASE)
        stands_alone = (as_joined and name.casefold() in folded and not name.isdigit()) or (is_check and not are_people)
        return name if not name or (stands_alone and joined.casefold() not in folded) else joined

    names = {pair: full_name(*pair) for pair in set(zip(families, ids))}
    return [names[pair] for pair in zip(families, ids)]


def respell(names: list[str], known: Collection[str], key: Callable[[str], str] = _spelling) -> list[str]:
    """Spell each name as `known` does, where it differs from exactly one of those, and only by `key`."""
    known = set(known)
    if not (strays := set(names) - known):
        return names
    keys = {name: key(name) for name in known}
    counts = Counter(keys.values())
    spelling = {folded: name for name, folded in keys.items() if counts[folded] == 1}
    changes = {name: spelling[key(name)] for name in strays if key(name) in spelling}
    return [changes.get(name, name) for name in names]


def report_unmatched(genotyped: Iterable[str], phenotyped: Iterable[str]) -> None:
    """Note the ids that only one side has, with any that nearly match. Refuse if none is on both."""
    genotyped, phenotyped = set(genotyped), set(phenotyped)
    only_calls = sorted(genotyped - phenotyped, key=natural_key)
    only_values = sorted(phenotyped - genotyped, key=natural_key)
    by_core = {core: name for name in reversed(only_calls) for core in _cores(name)}
    near = [
        f"{by_core[core]!r} and {name!r}"
        for name in only_values
        if (core := next((core for core in _cores(name) if core in by_core), None))
        and _bare(name) != ""
        and core in (_bare(name), _bare(by_core[core]))
    ]
    advice = f"These nearly match: {listing(near, 3)}. If they are the same, pair them in an --aliases file."
    if not genotyped & phenotyped:
        raise InputError(
            f"No ids in common: the genotypes have {listing(only_calls, 3)}, and the phenotypes "
            f"{listing(only_values, 3)}. " + (advice if near else "Check data.id and data.layout, or use --aliases.")
        )
    for side, names in (("phenotypes", only_calls), ("genotypes", only_values)):
        if names:
            NOTES.info("Left out, with no %s: %s (%s).", side, counted(len(names), "id"), listing(names, 8))
    if near:
        NOTES.warning("Some ids were not joined. %s", advice)


def _bare(name: str) -> str:
    """Without punctuation, leading zeros, the X that R puts before digits, or a spreadsheet's '.0'."""
    return plain_name(re.sub(r"^X(?=\d)|\.0$|(?<!\d)0+(?=\d)", "", re.sub(r"^X0+(?=\d)", "", name)))


def _cores(name: str) -> list[str]:
    """The name, and the name without a suffix or prefix such as a sequencing lane."""
    parts = re.split(r"[:|_. ]", name)
    return [_bare(name), _bare(re.split(r"[:|]", name)[0]), _bare("".join(parts[:-1])), _bare("".join(parts[1:]))]
