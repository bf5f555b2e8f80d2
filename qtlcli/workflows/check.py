"""`check`: show how each input was understood."""

import numpy as np

from qtlcli.config import Settings
from qtlcli.data.cohort import Trial
from qtlcli.data.notes import NOTES, collecting
from qtlcli.data.pedigree import Pedigree
from qtlcli.errors import InputError, counted
from qtlcli.evaluation.feasibility import problem
from qtlcli.io.families.pedigree import read_people
from qtlcli.io.families.study import read_study
from qtlcli.io.genotypes.genetic_map import note_map, read_map
from qtlcli.io.genotypes.read import embedded_phenotypes, read_genotypes
from qtlcli.io.results.atomic import deliver
from qtlcli.io.tables.headers import PEOPLE
from qtlcli.io.tables.phenotypes import read_phenotypes
from qtlcli.io.trial import build_trial
from qtlcli.workflows import inputs


def run(settings: Settings) -> None:
    with collecting(alone=True) as messages:
        try:
            _read(settings)
        finally:  # what was understood before an error helps to explain it
            deliver(None, "".join(f"{line}\n" for line in messages.everything).encode())


def _read(settings: Settings) -> None:
    data = settings.data
    if data.ped or ((data.population or settings.adtree.label) and data.genotypes):
        _describe_pedigree(read_study(data).pedigree)
        return
    if not (data.genotypes or data.phenotypes or data.map):
        raise InputError("There is nothing to check. Give --genotypes, --phenotypes, --map, --ped or --config.")
    table = read_phenotypes(data.phenotypes, data) if data.phenotypes else None
    if data.genotypes and (table or embedded_phenotypes(data.genotypes, data)):
        cohort = inputs.load(settings)
        inputs.describe_population(cohort, settings)
        _describe_traits(cohort.trial, settings)
    elif data.genotypes:
        inputs.note_dropped_markers(read_genotypes(data.genotypes, data))
    elif table:
        _describe_traits(build_trial(table, data, settings.cv.group), settings)
    if data.map and not data.genotypes:
        note_map(read_map(data.map, data))
    if table and table.find(*PEOPLE["father"]) and table.find(*PEOPLE["mother"]):
        try:
            _describe_pedigree(read_people(str(table.path), data).pedigree)
        except InputError as error:  # a trial's parents and replicates need not make a pedigree
            NOTES.warning("`adtree-score` and `linkage` would refuse this pedigree. %s", error)


def _describe_pedigree(pedigree: Pedigree) -> None:
    sizes = [len(sibs) for sibs in pedigree.sibships()]
    NOTES.info(
        "Pedigree: %s, of whom %d are founders, with %s in sibships of up to %d.",
        *(counted(len(pedigree.people), "individual"), pedigree.founders.sum()),
        *(counted(sum(size * (size - 1) // 2 for size in sizes), "sib pair"), max(sizes, default=0)),
    )


def _describe_traits(trial: Trial, settings: Settings) -> None:
    for name, values in trial.traits.items():
        known = values[~np.isnan(values)]
        spread = f", from {known.min():.6g} to {known.max():.6g}, mean {known.mean():.6g}" if len(known) else ""
        NOTES.info("Trait %r: %s%s.", name, counted(len(known), "line"), spread)
        if why := problem(values, trial, settings):
            NOTES.warning("Trait %r cannot be analysed: %s.", name, why)
