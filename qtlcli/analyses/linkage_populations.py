"""Make each population of a family study ready for a scan: its markers, its pedigree and its rate of error."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from qtlcli.config.families import Linkage
from qtlcli.data.pedigree import Pedigree
from qtlcli.data.symptoms import FamilyTrait
from qtlcli.errors import counted, listing
from qtlcli.io.families.study import FamilyStudy
from qtlcli.linkage.disequilibrium import in_equilibrium, unrelated_people
from qtlcli.linkage.families import Family, families_of, family_name
from qtlcli.linkage.ibd import IbdModel, batches, has_untyped_founder
from qtlcli.linkage.markers import LEAST_FOUNDERS, ScanMarkers, Screening, screen
from qtlcli.linkage.notes import PopulationNotes
from qtlcli.linkage.pair_models import FULL_SIBS, IDENTICAL, error_rate
from qtlcli.linkage.pieces import Piece, Wanted, cut_families
from qtlcli.linkage.relationships import Contradiction, Repairs, contradictions, repairs
from qtlcli.linkage.twins import merge_twins

_DENSE = 1.5  # cM between markers


@dataclass(frozen=True)
class Prepared:
    notes: PopulationNotes
    pedigree: Pedigree  # as repaired
    screening: Screening
    contradictions: list[Contradiction]
    repairs: Repairs
    traits: dict[str, FamilyTrait]
    covariates: dict[str, np.ndarray]  # by trait
    families: list[Family]
    model: IbdModel
    groups: list[list[Piece]]


def prepare(
    study: FamilyStudy,
    name: str,
    members: np.ndarray,
    given: np.ndarray | None,
    statistics: dict[str, str],
    options: Linkage,
) -> Prepared:
    """`members` are the population's rows, `given` any frequencies from a file, and `statistics` is by trait."""
    notes = PopulationNotes(None if set(study.population.tolist()) == {"all"} else name)
    rows = study.pedigree.with_ancestors(members.tolist())  # a parent may be listed in another population
    pedigree, alleles = study.pedigree.take(rows), study.alleles.take_people(rows)
    screening = screen(alleles, pedigree.founders, given, notes, hwe=options.hwe, min_spacing=options.min_spacing)
    families = families_of(pedigree, screening.kept.alleles.typed_anywhere())
    unrelated = unrelated_people(families, screening.kept.alleles.typed_anywhere())
    independent = in_equilibrium(screening.kept, unrelated) if options.prune_ld else None
    markers = screening.kept if independent is None else screening.kept.take(independent)

    sure_frequencies = given is not None or len(unrelated) >= LEAST_FOUNDERS
    found = contradictions(screening.kept, None if independent is None else markers, families, sure_frequencies)
    place = {row: index for index, row in enumerate(rows.tolist())}
    declared = {(place[a], place[b]) for a, b in study.twins if a in place and b in place}
    twins = [Contradiction(pair, FULL_SIBS, IDENTICAL, np.nan) for pair in sorted(declared)]
    mended = repairs(twins + found * options.fix_relationships, pedigree, families, markers.alleles.typed().sum(axis=0))
    _note_relationships(notes, pedigree, found, mended)
    traits, covariates = _phenotypes(study, name, notes, rows, mended, statistics)
    if gone := sorted({*mended.twins, *mended.misplaced}):
        pedigree = mended.pedigree(pedigree)
        screening = replace(screening, kept=screening.kept.without(gone))
        markers, families = markers.without(gone), families_of(pedigree, screening.kept.alleles.typed_anywhere())
    error = error_rate(markers, families) if options.genotyping_error is None else options.genotyping_error

    wanted = _wanted(markers, traits, statistics)
    families = families_of(pedigree, np.any([wanted.typed, *wanted.affected.values()], axis=0))
    pieces = cut_families(families, wanted, options.max_bits)
    model = IbdModel(screening.kept, error, None, len(pieces), options.sharing == "pairs")
    if independent is not None:
        screening, model = _pruned(notes, screening, model, independent, pieces)
    _note_model(notes, pedigree, families, pieces, model, options)
    return Prepared(notes, pedigree, screening, found, mended, traits, covariates, families, model, batches(pieces))


def _phenotypes(
    study: FamilyStudy, name: str, notes: PopulationNotes, rows: np.ndarray, mended: Repairs, statistics: dict[str, str]
) -> tuple[dict[str, FamilyTrait], dict[str, np.ndarray]]:
    """Each trait and its covariates at these `rows` of the study, without those who are left out."""
    is_used, known = study.population[rows] == name, study.covariates[rows]
    is_used[[*mended.misplaced, *(twin for twin, kept in mended.twins.items() if kept in mended.misplaced)]] = False
    merged = {
        trait: merge_twins(
            replace(own, values=np.where(is_used, own.values[rows], np.nan)),
            known if statistics[trait] == "score" else known[:, :0],
            mended.twins,
        )
        for trait, own in study.traits.items()
    }
    if differing := [trait for trait, own in merged.items() if own.discordant]:
        notes.info(
            "identical twins differ in %s (%s). They are affected if either is; of measurements, one is kept.",
            *(
                listing(differing),
                counted(len({row for own in merged.values() for row in own.discordant}), "set"),
            ),
        )
    return {trait: own.trait for trait, own in merged.items()}, {trait: own.covariates for trait, own in merged.items()}


def _wanted(markers: ScanMarkers, traits: dict[str, FamilyTrait], statistics: dict[str, str]) -> Wanted:
    typed = markers.alleles.typed_anywhere()
    measured = [~np.isnan(own.values) for trait, own in traits.items() if statistics[trait] == "score"]
    affected = {trait: own.values == own.affected for trait, own in traits.items() if statistics[trait] == "npl"}
    gaps = np.abs(np.diff(markers.alleles.map.position))
    is_dense = bool(len(gaps) and np.median(gaps) <= _DENSE)
    return Wanted(typed, np.any([np.zeros_like(typed), *measured], axis=0), affected, is_dense)


def _pruned(
    notes: PopulationNotes, screening: Screening, model: IbdModel, independent: np.ndarray, pieces: list[Piece]
) -> tuple[Screening, IbdModel]:
    """Only untyped founders make disequilibrium matter. If every piece has one, the scan is at the fewer markers."""
    exposed = [piece for piece in pieces if has_untyped_founder(piece.tree, model.markers.well_typed)]
    if not exposed:
        return screening, model
    sparse, count = model.markers.take(independent), len(model.markers.frequencies)
    notes.info(
        "markers are in linkage disequilibrium, so only %d of the %d are used where founders are untyped (%s).",
        *(len(independent), count, counted(len({piece.family for piece in exposed}), "pedigree")),
    )
    if len(exposed) < len(pieces):
        return screening, replace(model, independent=sparse)
    status = screening.status.copy()
    status[np.delete(np.flatnonzero(status == "kept"), independent)] = "thinned"
    return replace(screening, status=status, kept=sparse), replace(model, markers=sparse)


def _note_relationships(
    notes: PopulationNotes, pedigree: Pedigree, found: list[Contradiction], mended: Repairs
) -> None:
    def person(row: int) -> str:
        own = pedigree.people[row]
        return f"{own.id} of family {own.family}" if own.family else own.id

    def named(rows: Iterable[int]) -> str:
        return listing(map(person, sorted(rows)))

    if found:
        pairs = listing((f"{' and '.join(map(person, own.pair))} (inferred: {own.inferred})" for own in found), 3)
        notes.warning("the genotypes of %s contradict the pedigree: %s.", counted(len(found), "pair"), pairs)
    if mended.twins:
        notes.warning("identical twins count once, so these are merged with their twin: %s.", named(mended.twins))
    if mended.misplaced:
        notes.warning("left out, as not related in the way stated: %s.", named(mended.misplaced))


def _note_model(
    notes: PopulationNotes,
    pedigree: Pedigree,
    families: list[Family],
    pieces: list[Piece],
    model: IbdModel,
    options: Linkage,
) -> None:
    if model.error:
        source = "as the genotypes suggest" if options.genotyping_error is None else "as set"
        notes.info("%.2g%% of calls are taken to be random, %s.", 100 * model.error, source)
    if split := sorted({piece.family for piece in pieces if piece.split}):
        has_sibs = any(families[own.family].are_sibs(*pair) for own in pieces if own.split for pair in own.pairs)
        notes.warning(
            "split %s above %d bits into overlapping parts (%s).%s",
            *(counted(len(split), "pedigree"), options.max_bits),
            listing(family_name(pedigree, families[index]) for index in split),
            " No pair of full sibs is lost." if has_sibs else "",
        )
