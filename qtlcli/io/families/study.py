"""Join pedigrees, traits and genotypes for a linkage scan."""

from collections import Counter
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.alleles import Alleles
from qtlcli.data.genotypes import FULL, MISSING, Genotypes
from qtlcli.data.notes import NOTES
from qtlcli.data.pedigree import Pedigree
from qtlcli.data.symptoms import FamilyTrait
from qtlcli.errors import InputError, counted
from qtlcli.io.families.maps import read_family_map
from qtlcli.io.families.merlin import read_ped
from qtlcli.io.families.pedigree import PeopleTable, fill_populations, people_file, read_people
from qtlcli.io.families.symptoms import read_sexes
from qtlcli.io.families.traits import Columns, TraitChoice, read_covariates, read_traits
from qtlcli.io.genotypes.read import read_genotypes
from qtlcli.io.tables.ids import report_unmatched

_JOINERS = ("_", ":", "-", ".", "/", " ")
_DOSAGE_SLACK = FULL // 20  # an imputed dosage within 0.1 of a whole number is taken as that call


@dataclass(frozen=True)
class FamilyStudy:
    """Everything is in the pedigree's order."""

    pedigree: Pedigree
    population: np.ndarray
    alleles: Alleles
    sex: np.ndarray  # MALE, FEMALE or 0
    twins: list[tuple[int, int]] = field(default_factory=list)  # those who are declared identical
    traits: dict[str, FamilyTrait] = field(default_factory=dict)
    covariates: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))  # people x columns


def read_study(options: Data, choice: TraitChoice | None = None) -> FamilyStudy:
    if options.ped and options.genotypes:
        raise InputError("Give --ped or --genotypes, not both. To drop one from a config, use --set data.genotypes=")
    if options.ped:
        study, sources = _from_ped(options.ped, options)
    elif options.genotypes and options.phenotypes:
        study, sources = _from_tables(people_file(options), options.genotypes, options)
    else:
        raise InputError("linkage needs --phenotypes and --genotypes, or else --ped, --dat and --map.")
    if options.covariates_file and options.covariates:
        further = read_people(options.covariates_file, msgspec.structs.replace(options, population=None))
        sources.append(_joined(study.pedigree, further))
    traits = read_traits(sources[0], options, choice or TraitChoice())
    covariates = read_covariates(sources, options, len(study.pedigree.people))
    return replace(study, sex=study.pedigree.sexes(study.sex), traits=traits, covariates=covariates)


def _from_ped(path: str, options: Data) -> tuple[FamilyStudy, list[Columns]]:
    """Also returns the tables of values, the one with the traits first."""
    if not options.dat or not options.map:
        raise InputError("--ped needs --dat, which names its columns, and --map.")
    ped = read_ped(path, options.dat, read_family_map(options.map, options), options)
    count = len(ped.pedigree.people)
    study = FamilyStudy(ped.pedigree, np.full(count, "all"), ped.alleles, read_sexes(ped.sexes), ped.twins)
    own = Columns(ped.values, np.arange(count), [name for name, kind in ped.kinds.items() if kind != "C"], ped.kinds)
    if not options.phenotypes:
        if options.population:
            raise InputError(f"{path} has no population column. Give a --phenotypes table that has one.")
        return study, [own]
    people = read_people(people_file(options), options)
    columns = _joined(ped.pedigree, people)
    NOTES.info("The pedigrees are those of %s, and the traits those of %s.", path, people_file(options))
    population = np.append(people.population, "" if "population" in people.roles else "all")[columns.rows]
    return replace(study, population=fill_populations(ped.pedigree, population.tolist())), [columns, own]


def _joined(pedigree: Pedigree, people: PeopleTable) -> Columns:
    if "family" in people.roles:
        rows = np.array([people.pedigree.row_of.get(person[:2], -1) for person in pedigree.people])
        report_unmatched(_names(pedigree, "_"), _names(people.pedigree, "_"))
    else:
        names, ids = _best_names(pedigree, _names(people.pedigree, None)), _names(people.pedigree, None)
        report_unmatched(names, ids)
        rows = _rows_in(ids, names)
    return Columns(people.table, rows, people.measurements)


def _from_tables(phenotypes: str, path: str, options: Data) -> tuple[FamilyStudy, list[Columns]]:
    people = read_people(phenotypes, options)
    if not people.has_parents:
        raise InputError(f"{phenotypes} has no pedigree. Add the columns family, father and mother.")
    pedigree = people.pedigree.with_named_parents()  # who may have genotypes, though they have no row
    listed, added = len(people.population), len(pedigree.people) - len(people.population)
    wanted = {*_names(pedigree, None), *_names(pedigree, "_")}
    genotypes = read_genotypes(path, options, wanted)
    names = _best_names(pedigree, genotypes.ids)
    columns = _rows_in(genotypes.ids, names)
    report_unmatched(genotypes.ids, [name for row, name in enumerate(names) if row < listed or columns[row] >= 0])
    population = dict(enumerate(people.population.tolist()))
    for child, person in enumerate(people.pedigree.people):
        for parent in filter(None, person[2:]):
            population.setdefault(pedigree.row_of[person.family, parent], population[child])
    populations = np.array([population[row] for row in range(len(names))])
    sexes = people.table.labels(people.roles["sex"]) if "sex" in people.roles else [""] * listed
    study = FamilyStudy(pedigree, populations, _as_alleles(genotypes, columns, path), read_sexes(sexes + [""] * added))
    return study, [Columns(people.table, np.append(np.arange(listed), [-1] * added).astype(int), people.measurements)]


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
