"""`select`: find loci."""

import logging
from dataclasses import replace

import numpy as np

from qtlcli.analyses import inputs
from qtlcli.analyses.job import Job
from qtlcli.analyses.result import Output, ReportedResult
from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, known, listing
from qtlcli.io.results.long_table import LongTable
from qtlcli.kernels.lapack import LARGEST_EIGENPROBLEM
from qtlcli.markers.copies import originals
from qtlcli.markers.genome import Genome
from qtlcli.markers.imputation import learn_imputer
from qtlcli.markers.layout import is_selective, lay_out, layout_bytes, note_layout
from qtlcli.markers.structure import Structure
from qtlcli.memory import require_memory
from qtlcli.mixed.fixed import indicators
from qtlcli.qtl.kinship_choice import KinshipChoice
from qtlcli.qtl.methods import METHODS, Search, alike_traits, search_batch
from qtlcli.qtl.replicates import pooled
from qtlcli.qtl.tables import FoundLoci, table5
from qtlcli.report.loci import loci_report

log = logging.getLogger(__name__)
OUTPUTS = ("loci.csv", "association.csv", "qtl.csv", "scan.csv", "table5.csv")


def select(job: Job) -> ReportedResult:
    settings = job.settings
    methods = known(settings.methods or ("scan", "nd"), METHODS, "method")
    cohort = inputs.load_cohort(settings, note_markers=False)
    search = plan_search(cohort, methods, settings)
    traits = inputs.learnable_traits(job, search.trainers.cohort)
    if not search.grid.cross and "cim" in methods:
        raise InputError(
            "--method cim needs a map in cM and the lines of one biparental cross. "
            "Give --map, use --set data.cross=dh|bc|ril|f2 if they are one, or choose another method."
        )
    found = find_loci(job, search, traits)
    return job.reported("select", loci_tables(found), loci_report(found))


def plan_search(cohort: Cohort, methods: list[str], settings: Settings) -> Search:
    population, options = cohort.population, settings.loci
    genome = Genome(population.genotypes, learn_imputer(population.genotypes))
    structure = Structure.of(genome, population.cross)
    if options.kinship == "auto" and structure.needs_kinship and (first := originals(genome)) is not None:
        return plan_search(_without_copies(cohort, first), methods, settings)
    inputs.note_structure(structure)
    advice = "Use a larger machine, or fewer markers" + (" and a greater loci.step." if structure.cross else ".")
    require_memory(layout_bytes(genome, structure, step=options.step), advice)
    grid = lay_out(population, genome, structure, step=options.step, error=options.genotyping_error)
    if not any(is_selective(grid.strata, values) for values in cohort.values.traits.values()):
        grid = replace(grid, strata=np.zeros_like(grid.strata))
    note_layout(grid)
    kinship = KinshipChoice.of(grid, structure, options.kinship)
    if kinship.kind != "none":
        _require_decomposable(cohort, len(grid.markers))
    return Search(
        trainers=inputs.trainers_for(_with_sex(cohort), settings),
        grid=grid,
        methods=methods,
        kinship=kinship,
        # Whoever names the kinship asks for that very model, as other programs fit it.
        scale="measured" if options.scale == "auto" and options.kinship != "auto" else options.scale,
        min_maf=options.min_maf,
        permutations=options.permutations,
        alpha=options.alpha,
        cofactors=options.cofactors,
        window=options.window,
        step=options.step,
        bootstraps=options.bootstraps,
    )


def _require_decomposable(cohort: Cohort, markers: int) -> None:
    lines = max((int(cohort.values.measured(trait).sum()) for trait in cohort.values.traits), default=0)
    if min(lines, markers) > LARGEST_EIGENPROBLEM:
        raise InputError(
            f"A scan with kinship can have over {LARGEST_EIGENPROBLEM:,} lines or markers, but not both, and this has "
            f"{lines:,} and {markers:,}. Thin the markers, or give --kinship none with --pcs."
        )


def _without_copies(cohort: Cohort, first: np.ndarray) -> Cohort:
    ids = cohort.values.ids
    pairs = [f"{name} = {ids[own]}" for name, own in zip(ids, first) if name != ids[own]]
    NOTES.warning(
        "Genotypes are repeated under other ids, in %s (%s). The search for loci uses each genotype once, with its "
        "copies' mean. To keep them apart, name a --kinship.",
        counted(len(pairs), "line"),
        listing(pairs),
    )
    return pooled(cohort, first)


def _with_sex(cohort: Cohort) -> Cohort:
    """A difference between the sexes would otherwise pass for loci on X, and hide those elsewhere."""
    if (sex := inputs.unmodelled_sex(cohort)) is None:
        return cohort
    NOTES.info("In the search for loci, sex is a covariate.")
    covariates = np.column_stack([cohort.values.covariates, indicators(sex)])
    return replace(cohort, values=replace(cohort.values, covariates=covariates))


def find_loci(job: Job, search: Search, traits: list[str]) -> FoundLoci:
    tasks = alike_traits(search.trainers.cohort.values, traits)
    batches = job.runner.map("Finding loci", search_batch, search, tasks, search.task_bytes())
    traits = job.fail(traits, {trait: why for batch in batches for trait, why in batch.failures.items()})
    results = {own.trait: own for batch in batches for own in batch.traits}
    for trait in traits:
        for method, own in results[trait].methods.items():
            if own.caution:
                log.warning("%s, %s: %s.", trait, method, own.caution)
    if ranked := [trait for trait in traits if results[trait].ranked]:
        NOTES.info(
            "Loci: tested on the normal scores of their ranks, with effects in trait units: %s.", listing(ranked, 20)
        )
    if logistic := [trait for trait in traits if results[trait].logistic]:
        NOTES.info("Loci: binary or a score, so tested in a logistic mixed model too: %s.", listing(logistic, 20))
    return FoundLoci(search, {trait: results[trait] for trait in traits})


def loci_tables(found: FoundLoci) -> dict[str, Output]:
    tables = found.loci, LongTable(found.association()), found.by_method, LongTable(found.scans()), table5(found)
    return dict(zip(OUTPUTS, tables))
