"""`check`: show how each input was understood."""

import numpy as np

from qtlcli.analyses import inputs
from qtlcli.analyses.plots import load_plots, phenotype_tables, values_of
from qtlcli.config import Settings
from qtlcli.data.line_values import LineValues
from qtlcli.data.notes import NOTES
from qtlcli.data.pedigree import Pedigree
from qtlcli.errors import InputError, counted
from qtlcli.io.families.maps import read_family_map
from qtlcli.io.families.pedigree import read_people
from qtlcli.io.families.study import read_study
from qtlcli.io.genotypes.genetic_map import note_map
from qtlcli.io.genotypes.read import embedded_phenotypes, read_genotypes
from qtlcli.io.tables.headers import PEOPLE


def check(settings: Settings) -> None:
    """Read everything. The notes that this logs are the result."""
    data = settings.data
    if data.ped or ((data.population or settings.adtree.label) and data.genotypes):
        _describe_pedigree(read_study(data).pedigree)
        return
    if not (data.genotypes or data.phenotypes or data.map):
        raise InputError("There is nothing to check. Give --genotypes, --phenotypes, --map, --ped or --config.")
    tables = phenotype_tables(settings) if data.phenotypes else []
    if data.genotypes and (joined := tables or list(filter(None, [embedded_phenotypes(data.genotypes, data)]))):
        cohort = inputs.load_cohort(settings, joined)
        inputs.note_structure(inputs.structure_of(cohort.population))
        _describe_traits(cohort.values, settings)
    elif data.genotypes:
        inputs.note_dropped_markers(read_genotypes(data.genotypes, data))
    elif tables:
        _describe_traits(values_of(load_plots(settings, tables), settings), settings)
    if data.map and not data.genotypes:
        note_map(read_family_map(data.map, data))
    if len(tables) == 1 and tables[0].find(*PEOPLE["father"]) and tables[0].find(*PEOPLE["mother"]):
        try:
            _describe_pedigree(read_people(data.phenotypes[0], data).pedigree)
        except InputError as error:  # a trial's parents and replicates need not make a pedigree
            NOTES.warning("`adtree-score` and `linkage` would refuse this pedigree. %s", error)


def _describe_pedigree(pedigree: Pedigree) -> None:
    sizes = [len(sibs) for sibs in pedigree.sibships()]
    NOTES.info(
        "Pedigree: %s, of whom %d are founders, with %s in sibships of up to %d.",
        *(counted(len(pedigree.people), "individual"), pedigree.founders.sum()),
        *(counted(sum(size * (size - 1) // 2 for size in sizes), "sib pair"), max(sizes, default=0)),
    )


def _describe_traits(values: LineValues, settings: Settings) -> None:
    problems = inputs.trait_problems(values, settings)
    for name, own in values.traits.items():
        known = own[~np.isnan(own)]
        spread = f", from {known.min():.6g} to {known.max():.6g}, mean {known.mean():.6g}" if len(known) else ""
        if name in values.heritability:
            spread += f", heritability {values.heritability[name]:.2f}"
        NOTES.info("Trait %r: %s%s.", name, counted(len(known), "line"), spread)
        if why := problems.get(name):
            NOTES.warning("Trait %r cannot be analysed: %s.", name, why)
