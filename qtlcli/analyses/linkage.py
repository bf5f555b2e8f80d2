"""`linkage`: a multipoint sib-pair scan of quantitative traits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qtlcli.analyses.job import Job
from qtlcli.analyses.result import Output, ReportedResult
from qtlcli.config.families import Linkage
from qtlcli.data.notes import NOTES
from qtlcli.data.pedigree import Pedigree
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.families.merlin import read_frequencies
from qtlcli.io.families.pedigree import population_rows
from qtlcli.io.families.study import FamilyStudy, read_study
from qtlcli.io.results import ibd_out
from qtlcli.linkage.ibd import BatchIbd, IbdProbabilities, ScanMarkers, assemble, batch_ibd, batches
from qtlcli.linkage.markers import Screening, autosomal_order, screen
from qtlcli.linkage.peaks import find_peaks, locate
from qtlcli.linkage.pieces import Piece, cut_pedigree
from qtlcli.linkage.scan import ScanStatistics, SibPairs, scan_trait, sib_pairs
from qtlcli.linkage.tables import Scan, hwe_table, scan_table, table3
from qtlcli.report.linkage import linkage_report
from qtlcli.runtime.runner import Runner

OUTPUTS = ("scan.csv", "table3.csv", "hwe.csv")


@dataclass(frozen=True)
class _Scannable:
    pedigree: Pedigree
    markers: ScanMarkers
    traits: dict[str, SibPairs]  # those that can be scanned
    groups: list[list[Piece]]


def linkage(job: Job) -> ReportedResult:
    settings, options, data = job.settings, job.settings.linkage, job.settings.data
    study = read_study(data)
    alleles = autosomal_order(
        study.alleles, study.pedigree.fathers(), data.map or data.genotypes, cm_per_mb=options.cm_per_mb
    )
    study = FamilyStudy(study.pedigree, study.population, study.traits, alleles)
    loci = locate(options.loci, alleles.map)
    populations, screenings, failures = _prepare(study, data.freq, options)
    if not populations:
        raise InputError(f"Nothing to scan. {listing((f'{name}: {why}' for name, why in failures.items()), 3)}.")

    scan_bytes = max(_scan_bytes(population, options) for population in populations.values())
    job.runner.check_memory(scan_bytes, "Raise linkage.min_spacing, or lower linkage.permutations.")
    ibd = _ibd_probabilities(job.runner, populations)
    tasks = [(name, trait, sibs) for name, own in populations.items() for trait, sibs in own.traits.items()]
    results = job.runner.map("Scans", _scan, (ibd, options, settings.seed), tasks, scan_bytes)
    scans = []
    for (name, trait, sibs), result in zip(tasks, results):
        where = populations[name].markers.alleles.map
        scans.append(Scan(name, trait, len(sibs.pairs), where, result, find_peaks(where, result)))
    files: dict[str, Output] = {
        "scan.csv": scan_table(scans),
        "table3.csv": table3(scans, loci),
        "hwe.csv": hwe_table(alleles.map, screenings),
    }
    if options.write_ibd:
        files["ibd.csv"] = partial(_ibd_rows, populations, ibd)
    report = linkage_report(scans, loci, **_testing(options))
    job.failures |= failures
    return job.reported("linkage", files, report)


def _testing(options: Linkage) -> dict[str, Any]:
    return {"pair_weights": options.pair_weights, "permutations": options.permutations, "alpha": options.alpha}


def _prepare(
    study: FamilyStudy, freq: str | None, options: Linkage
) -> tuple[dict[str, _Scannable], dict[str, Screening], dict[str, str]]:
    """The populations that can be scanned, what became of each one's markers, and why anything cannot be."""
    given = read_frequencies(freq, study.alleles) if freq else None
    populations, screenings, failures = {}, {}, {}
    for name, members in population_rows(study.pedigree, study.population).items():
        rows = study.pedigree.with_ancestors(members.tolist())  # a parent may be listed in another population
        pedigree = study.pedigree.take(rows)
        screenings[name] = screen(
            study.alleles.take_people(rows),
            pedigree.founders,
            given,
            name,
            hwe=options.hwe,
            min_spacing=options.min_spacing,
        )
        markers = screenings[name].kept
        typed, sibships, traits = markers.alleles.typed_anywhere(), pedigree.sibships(), {}
        for trait, values in study.traits.items():
            sibs = sib_pairs(sibships, typed, np.where(study.population[rows] == name, values[rows], np.nan))
            if problem := sibs.problem():
                failures[f"Trait {trait!r} in population {name!r}"] = problem
            else:
                traits[trait] = sibs
        if traits:
            pieces = cut_pedigree(pedigree, typed, options.max_bits)
            _note_pieces(name, pedigree, pieces, options.max_bits)
            populations[name] = _Scannable(pedigree, markers, traits, batches(pieces))
    return populations, screenings, failures


def _family(pedigree: Pedigree, piece: Piece) -> str:
    person = pedigree.people[piece.pairs[0][0]]
    return person.family or f"the children of {person.father} and {person.mother}"


def _note_pieces(name: str, pedigree: Pedigree, pieces: list[Piece], max_bits: int) -> None:
    pairs = sum(len(piece.pairs) for piece in pieces)
    NOTES.info("%s: the genotypes bear on %s.", name, counted(pairs, "sib pair"))
    if split := list(dict.fromkeys(_family(pedigree, piece) for piece in pieces if piece.split)):
        NOTES.warning(
            "%s: split %s above %d bits into nuclear families, and any large sibship further (%s). No pair is lost.",
            *(name, counted(len(split), "pedigree"), max_bits, listing(split)),
        )


def _scan_bytes(population: _Scannable, options: Linkage) -> float:
    pairs = sum(len(piece.pairs) for group in population.groups for piece in group)
    return len(population.markers.frequencies) * (28.0 * pairs + 12.0 * options.permutations)


def _ibd_probabilities(runner: Runner, populations: Mapping[str, _Scannable]) -> dict[str, IbdProbabilities]:
    """These depend on no trait, so they are computed once."""
    marker_sets = {name: population.markers for name, population in populations.items()}
    tasks = [(name, group) for name, population in populations.items() for group in population.groups]
    scratch = 20.0 * max(marker_sets[name].scratch_size(group[0].bits) for name, group in tasks)
    runner.check_memory(scratch, "Lower linkage.max_bits, or raise linkage.min_spacing.")
    done = iter(runner.map("IBD probabilities", _batch, marker_sets, tasks, scratch))
    ibd = {}
    for name, population in populations.items():
        results = [next(done) for _ in population.groups]
        ibd[name] = assemble(population.pedigree, population.groups, results)
        errors = {
            (_family(population.pedigree, piece), population.markers.alleles.map.markers[marker])
            for group, result in zip(population.groups, results)
            for piece, flags in zip(group, result.impossible)
            for marker in np.flatnonzero(flags)
        }
        if errors:
            NOTES.warning(
                "%s: %s, each of which blanks that marker in that family: %s.",
                *(name, counted(len(errors), "Mendelian error")),
                listing(f"{marker} in {family}" for family, marker in sorted(errors)),
            )
    return ibd


def _batch(marker_sets: Mapping[str, ScanMarkers], task: tuple[str, list[Piece]]) -> BatchIbd:
    return batch_ibd(marker_sets[task[0]], task[1])


def _scan(
    shared: tuple[Mapping[str, IbdProbabilities], Linkage, int], task: tuple[str, str, SibPairs]
) -> ScanStatistics:
    (ibd, options, seed), (name, _, sibs) = shared, task
    return scan_trait(ibd[name], sibs, **_testing(options), seed=seed)


def _ibd_rows(populations: Mapping[str, _Scannable], ibd: Mapping[str, IbdProbabilities]) -> Iterator[bytes]:
    yield ibd_out.HEADER
    for name, population in populations.items():
        people = population.pedigree.people
        pairs = ((*people[first][:2], people[second].id) for first, second in ibd[name].pairs)
        yield from ibd_out.ibd_rows(pairs, population.markers.alleles.map.markers, ibd[name].values)
