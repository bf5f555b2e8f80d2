"""Join pedigrees, traits and genotypes for a linkage scan."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.alleles import Alleles
from qtlcli.data.genotypes import FULL, MISSING, Genotypes
from qtlcli.data.notes import NOTES
from qtlcli.data.pedigree import Pedigree
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.families.merlin import read_ped
from qtlcli.io.families.pedigree import PeopleTable, fill_populations, people_file, read_people
from qtlcli.io.genotypes.genetic_map import read_map
from qtlcli.io.genotypes.read import read_genotypes
from qtlcli.io.tables.ids import report_unmatched
from qtlcli.io.tables.table import Table

_JOINERS = ("_", ":", "-", ".", "/", " ")
_DOSAGE_SLACK = FULL // 20  # an imputed dosage within 0.1 of a whole number is taken as that call


@dataclass(frozen=True)
class FamilyStudy:
    """Everything is in the pedigree's order."""

    pedigree: Pedigree
    population: np.ndarray
    traits: dict[str, np.ndarray]
    alleles: Alleles


def read_study(options: Data) -> FamilyStudy:
    if options.ped and options.genotypes:
        raise InputError("Give --ped or --genotypes, not both. To drop one from a config, use --set data.genotypes=")
    if options.ped:
        return _from_ped(options.ped, options)
    if not options.genotypes or not options.phenotypes:
        raise InputError("linkage needs --phenotypes and --genotypes, or else --ped, --dat and --map.")
    return _from_tables(people_file(options), options.genotypes, options)


def _from_ped(path: str, options: Data) -> FamilyStudy:
    if not options.dat or not options.map:
        raise InputError("--ped needs --dat, which names its columns, and --map.")
    ped = read_ped(path, options.dat, read_map(options.map, options), options)
    if not options.phenotypes:
        if options.population:
            raise InputError(f"{path} has no population column. Give a --phenotypes table that has one.")
        traits = _traits(ped.values, ped.traits, options)
        return FamilyStudy(ped.pedigree, np.full(len(ped.pedigree.people), "all"), traits, ped.alleles)
    people = read_people(people_file(options), options)
    if "family" in people.roles:
        rows = np.array([people.pedigree.row_of.get(person[:2], -1) for person in ped.pedigree.people])
        report_unmatched(_names(ped.pedigree, "_"), _names(people.pedigree, "_"))
    else:
        names, ids = _best_names(ped.pedigree, _names(people.pedigree, None)), _names(people.pedigree, None)
        report_unmatched(names, ids)
        rows = _rows_in(ids, names)
    NOTES.info("The pedigrees are those of %s, and the traits those of %s.", path, people_file(options))
    traits = {name: np.append(values, np.nan)[rows] for name, values in _table_traits(people, options).items()}
    population = np.append(people.population, "" if "population" in people.roles else "all")[rows]
    return FamilyStudy(ped.pedigree, fill_populations(ped.pedigree, population.tolist()), traits, ped.alleles)


def _from_tables(phenotypes: str, path: str, options: Data) -> FamilyStudy:
    people = read_people(phenotypes, options)
    if not people.has_parents:
        raise InputError(f"{phenotypes} has no pedigree. Add the columns family, father and mother.")
    traits = _table_traits(people, options)
    pedigree = people.pedigree.with_named_parents()  # who may have genotypes, though they have no row
    added = len(pedigree.people) - len(people.population)
    genotypes = read_genotypes(path, options, {*_names(pedigree, None), *_names(pedigree, "_")})
    names = _best_names(pedigree, genotypes.ids)
    columns = _rows_in(genotypes.ids, names)
    report_unmatched(
        genotypes.ids, [name for row, name in enumerate(names) if row < len(names) - added or columns[row] >= 0]
    )
    traits = {name: np.append(values, [np.nan] * added) for name, values in traits.items()}
    population = dict(enumerate(people.population.tolist()))
    for child, person in enumerate(people.pedigree.people):
        for parent in filter(None, person[2:]):
            population.setdefault(pedigree.row_of[person.family, parent], population[child])
    populations = np.array([population[row] for row in range(len(names))])
    return FamilyStudy(pedigree, populations, traits, _as_alleles(genotypes, columns, path))


def _names(pedigree: Pedigree, joiner: str | None) -> list[str]:
    return [p.family + joiner + p.id if joiner and p.family else p.id for p in pedigree.people]


def _best_names(pedigree: Pedigree, ids: list[str]) -> list[str]:
    """What a file without a family column calls these people: their ids, or FAMILY_ID and the like."""
    known = set(ids)
    names = max((_names(pedigree, joiner) for joiner in (None, *_JOINERS)), key=lambda own: len(known & set(own)))
    counts = Counter(names)
    if clashes := [person for person, name in zip(pedigree.people, names) if counts[name] > 1 and name in known]:
        raise InputError(
            f"The id of {clashes[0]} occurs in another family too, so the files cannot be joined by it. "
            f"In the file without a family column, write ids as FAMILY_ID: {clashes[0].family}_{clashes[0].id}."
        )
    return names


def _rows_in(ids: list[str], names: list[str]) -> np.ndarray:
    row_of = {name: row for row, name in enumerate(ids)}
    return np.array([row_of.get(name, -1) for name in names])


def _table_traits(people: PeopleTable, options: Data) -> dict[str, np.ndarray]:
    numeric = [name for name in people.measurements if options.traits or people.table.is_numeric(name)]
    if text := [name for name in people.measurements if name not in numeric]:
        NOTES.info("Not scanned, as empty or not numeric: %s.", listing(text, 12))
    return _traits(people.table, numeric, options)


def _traits(table: Table, defaults: list[str], options: Data) -> dict[str, np.ndarray]:
    names = [table.require(name, "trait") for name in options.traits] or defaults
    if not names:
        raise InputError(f"{table.path} has no quantitative trait. Add one, or give --phenotypes.")
    NOTES.info("Traits: %s.", listing(names, 20))
    return {name: table.numbers(name) for name in names}


def _as_alleles(genotypes: Genotypes, columns: np.ndarray, path: str) -> Alleles:
    """The people at `columns` of the genotypes; -1 is somebody untyped."""
    if genotypes.map is None:
        raise InputError(f"{path} holds no map. Give one with --map.")
    if genotypes.ploidy != 2:
        raise InputError(f"{path} has calls of ploidy {genotypes.ploidy}, and linkage needs diploids.")
    pair = np.zeros((256, 2), np.uint8)
    for call, alleles in ((0, (1, 1)), (FULL // 2, (1, 2)), (FULL, (2, 2))):
        pair[max(call - _DOSAGE_SLACK, 0) : min(call + _DOSAGE_SLACK, FULL) + 1] = alleles
    dosages = genotypes.calls.take(columns, axis=1)
    dosages[:, columns < 0] = MISSING
    calls = np.empty((*dosages.shape, 2), np.uint8)
    for start in range(0, len(calls), 1024):  # indexing widens each call to eight bytes
        calls[start : start + 1024] = pair.take(dosages[start : start + 1024], axis=0)
    if doubtful := np.count_nonzero(dosages != MISSING) - np.count_nonzero(calls[..., 0]):
        NOTES.warning("Blanked %s more than 0.1 from a whole dosage.", counted(int(doubtful), "call"))
    return Alleles(genotypes.map, calls, np.column_stack([np.full(len(calls), ""), genotypes.alleles]))
