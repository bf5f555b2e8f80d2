"""`linkage`: a multipoint scan of families, for affection status or quantitative traits."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from qtlcli.analyses.job import Job
from qtlcli.analyses.linkage_populations import Prepared, prepare
from qtlcli.analyses.result import Output, ReportedResult
from qtlcli.config import Settings
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.notes import NOTES
from qtlcli.data.symptoms import FamilyTrait
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.families.merlin import read_frequencies
from qtlcli.io.families.pedigree import population_rows
from qtlcli.io.families.study import FamilyStudy, read_study
from qtlcli.io.families.traits import TraitChoice
from qtlcli.io.results import ibd_out
from qtlcli.linkage.families import family_name
from qtlcli.linkage.ibd import BatchIbd, IbdModel, PieceIbd, batch_ibd, scratch_size
from qtlcli.linkage.markers import autosomal_order
from qtlcli.linkage.notes import PopulationNotes
from qtlcli.linkage.peaks import locate
from qtlcli.linkage.pieces import Piece
from qtlcli.linkage.sharing import assemble
from qtlcli.linkage.statistics import NO_PARENTS, Relatives, Testing, TraitScans, scan_trait
from qtlcli.linkage.tables import Scan, hwe_table, peak_table, relationship_table, scan_table, table3
from qtlcli.report.linkage import linkage_report

OUTPUTS = ("scan.csv", "peaks.csv", "table3.csv", "hwe.csv", "relationships.csv")


def linkage(job: Job) -> ReportedResult:
    settings, options, data = job.settings, job.settings.linkage, job.settings.data
    study = read_study(
        data, TraitChoice(options.statistic, options.affected, settings.adtree.label, settings.adtree.affected)
    )
    statistics = _statistics(study, settings)
    if study.pedigree.founders.all():
        raise InputError(f"Nothing to scan in {data.ped or data.phenotypes[0]}: {NO_PARENTS}.")
    alleles = autosomal_order(study.alleles, study.sex, data.map or data.genotypes, cm_per_mb=options.cm_per_mb)
    study, loci = replace(study, alleles=alleles), locate(options.loci, alleles.map)
    given = read_frequencies(data.freq, alleles) if data.freq else None
    populations = {
        name: prepare(study, name, members, given, statistics, options)
        for name, members in population_rows(study.pedigree, study.population).items()
    }
    scan_bytes = sum(_scan_bytes(own, options.permutations) for own in populations.values())
    job.runner.check_memory(scan_bytes, "Raise linkage.min_spacing, or lower linkage.permutations.")
    relatives = _relatives(job, populations, drop_genes=options.statistic != "he")

    everywhere = alleles.map.take(
        np.flatnonzero(np.any([p.screening.status == "kept" for p in populations.values()], 0))
    )
    testing = Testing(
        options.permutations, options.alpha, settings.seed, options.pair_weights, options.scale, options.trait_mean
    )
    results = job.runner.map("Scans", _scan, (relatives, everywhere, testing), list(statistics.items()), scan_bytes)
    notes = {name: own.notes for name, own in populations.items()}
    scans = _collect(job, study.traits, statistics, dict(zip(statistics, results)), relatives, notes, everywhere)
    checks = {name: (own.pedigree, own.contradictions, own.repairs) for name, own in populations.items()}
    tables = {
        "scan.csv": scan_table(scans),
        "peaks.csv": peak_table(scans),
        "table3.csv": table3(scans, loci),
        "hwe.csv": hwe_table(alleles.map, {name: own.screening for name, own in populations.items()}),
        "relationships.csv": relationship_table(checks),
    }
    if len(tables["relationships.csv"]):  # only now is it sure to be written
        NOTES.info("relationships.csv has every pair that contradicts the pedigree.")
    files: dict[str, Output] = {"ibd.csv": partial(_ibd_rows, populations, relatives)} if options.write_ibd else {}
    return job.reported(
        "linkage", tables | files, linkage_report(scans, tables, list(loci), testing, list(populations))
    )


def _statistics(study: FamilyStudy, settings: Settings) -> dict[str, str]:
    """Each trait's test."""
    asked, data = settings.linkage.statistic, settings.data
    statuses = [trait for trait, own in study.traits.items() if own.affected is not None]
    if not study.traits:
        kind = "affection status" if asked == "npl" else "trait"
        raise InputError(f"{(*data.phenotypes, data.ped)[0]} has no {kind} to scan. Add one, or give --phenotypes.")
    if asked == "npl" and (others := [trait for trait in study.traits if trait not in statuses]):
        raise InputError(
            f"npl needs an affection status, and {others[0]!r} is none. Name its affected value with --affected, or "
            "use --statistic score."
        )
    chosen: dict[str, str] = {
        trait: asked if asked != "auto" else "npl" if trait in statuses else "score" for trait in study.traits
    }
    scored = [trait for trait, statistic in chosen.items() if statistic == "score"]
    if settings.linkage.trait_mean is not None and len(scored) != 1:
        raise InputError(
            f"--trait-mean suits one trait under the score test, and there are {len(scored)}. Use --trait."
        )
    if data.covariates and (unadjusted := [trait for trait in chosen if trait not in scored]):
        NOTES.warning("Only the score test takes covariates, so none is used for %s.", listing(unadjusted))
    measured = np.any([np.zeros(len(study.sex), bool), *(~np.isnan(study.traits[t].values) for t in scored)], axis=0)
    if lacking := int(np.sum(measured & np.isnan(study.covariates).any(axis=1))):
        NOTES.warning("Left out of the score test, for lack of a covariate: %s.", counted(lacking, "individual"))
    return chosen


def _scan_bytes(population: Prepared, permutations: int) -> float:
    pairs = sum(len(piece.pairs) for group in population.groups for piece in group)
    by_marker = 28.0 * pairs + 64.0 * len(population.families) + 12.0 * permutations
    return len(population.model.markers.frequencies) * by_marker


def _relatives(job: Job, populations: Mapping[str, Prepared], drop_genes: bool) -> dict[str, Relatives]:
    """IBD probabilities are computed once for all traits."""
    models = {name: population.model for name, population in populations.items()}
    tasks = [(name, group) for name, population in populations.items() for group in population.groups]
    scratch = 28.0 * max((scratch_size(models[name].markers, group[0].bits) for name, group in tasks), default=0)
    job.runner.check_memory(scratch, "Lower linkage.max_bits, or raise linkage.min_spacing.")
    results, relatives = iter(job.runner.map("IBD probabilities", _batch, models, tasks, scratch)), {}
    for name, own in populations.items():
        done = [pair for group in own.groups for pair in zip(group, next(results).pieces)]
        _note_errors(own, done)
        sharing = assemble(own.pedigree, own.families, own.model, done, drop_genes=drop_genes, seed=job.settings.seed)
        typed = own.model.markers.alleles.typed_anywhere()
        has_parents = not own.pedigree.founders.all()
        relatives[name] = Relatives(sharing, own.pedigree.sibships(), typed, own.traits, own.covariates, has_parents)
    return relatives


def _note_errors(population: Prepared, done: list[tuple[Piece, PieceIbd]]) -> None:
    names = [family_name(population.pedigree, family) for family in population.families]
    for kind, noun, outcome in (
        ("impossible", "Mendelian error", "each of which blanks that marker in that family"),
        ("unlikely", "unlikely genotype", "doubted for the crossovers needed"),
    ):
        errors = {
            (names[piece.family], population.model.markers_for(piece).alleles.map.markers[marker])
            for piece, result in done
            for marker in getattr(result, kind).tolist()
        }
        if errors:
            places = listing(f"{marker} in {family}" for family, marker in sorted(errors))
            population.notes.warning("%s, %s: %s.", counted(len(errors), noun), outcome, places)


def _collect(
    job: Job,
    traits: Mapping[str, FamilyTrait],
    statistics: Mapping[str, str],
    results: Mapping[str, TraitScans],
    relatives: Mapping[str, Relatives],
    notes: Mapping[str, PopulationNotes],
    everywhere: GeneticMap,
) -> list[Scan]:
    """The scans by population, with the combined ones last. What could not be scanned becomes the job's failures."""
    scans, problems = [], {}
    for name, population in relatives.items():
        for trait, result in results.items():
            if name in result.populations:
                scans.append(Scan(name, trait, statistics[trait], population.sharing.map, result.populations[name]))
                if remark := result.populations[name].remark:
                    notes[name].info("%r has %s.", trait, remark)
            else:
                where = f" in population {name!r}" if notes[name].name else ""
                problems[trait, f"Trait {trait!r}{where}"] = result.problems[name]
    if not scans:
        raise InputError(f"Nothing to scan. {listing((f'{what}: {why}' for (_, what), why in problems.items()), 3)}.")
    for (trait, what), why in problems.items():
        if traits[trait].optional:
            NOTES.warning("%s is not scanned: %s.", what, why)
        else:
            job.failures[what] = why
    together = "all populations" if "all" in relatives else "all"
    return scans + [
        Scan(together, trait, statistics[trait], everywhere, result.combined, combined=True)
        for trait, result in results.items()
        if result.combined
    ]


def _batch(models: Mapping[str, IbdModel], task: tuple[str, list[Piece]]) -> BatchIbd:
    return batch_ibd(models[task[0]], task[1])


def _scan(shared: tuple[Mapping[str, Relatives], GeneticMap, Testing], task: tuple[str, str]) -> TraitScans:
    return scan_trait(shared[0], *task, *shared[1:])


def _ibd_rows(populations: Mapping[str, Prepared], relatives: Mapping[str, Relatives]) -> Iterator[bytes]:
    yield ibd_out.HEADER
    for name, population in populations.items():
        people, sharing = population.pedigree.people, relatives[name].sharing
        pairs = ((*people[first][:2], people[second].id) for first, second in sharing.ibd.pairs[: sharing.sib_pairs])
        yield from ibd_out.ibd_rows(pairs, sharing.map.markers, sharing.ibd.values)
