"""`fit`: tune and fit one model for every trait."""

import logging

import numpy as np

from qtlcli.analyses import inputs
from qtlcli.analyses.cross_validation import cross_validate, outer_folds
from qtlcli.analyses.describe import log_models
from qtlcli.analyses.job import Job
from qtlcli.data.genotypes import Genotypes
from qtlcli.errors import InputError, known
from qtlcli.markers.genome import genome_order
from qtlcli.markers.phase import LinkedPairs
from qtlcli.markers.quality import MarkerSums
from qtlcli.prediction.fitting import Fitting, fit_batch, on_one_table
from qtlcli.prediction.footprint import task_bytes
from qtlcli.prediction.model import FittedModel
from qtlcli.prediction.models import ALL_MODELS, TOGETHER
from qtlcli.prediction.tables import EXTRA_SCORES


def fit(job: Job) -> FittedModel:
    settings = job.settings
    name, *others = known(settings.models or ["nd-bayes"], ALL_MODELS, "model")
    if others:
        raise InputError("`fit` takes one model. Name it with --model.")
    cohort = inputs.load_cohort(settings)
    folds = outer_folds(cohort, settings) if settings.validate else None
    traits = inputs.learnable_traits(job, cohort, folds)
    inputs.note_marker_limit([name], traits, settings.max_markers)
    inputs.note_kernel([name], cohort, settings.radial_lines)
    inputs.note_sex(cohort, traits)
    trainers, genotypes, scores = inputs.trainers_for(cohort, settings), cohort.population.genotypes, {}
    if folds is not None:
        outcome, table = cross_validate(job, trainers, [name], traits, folds)
        for trait, why in outcome.failures.items():
            logging.getLogger(__name__).warning("%s has no scores, as %s.", trait, why)
        scores = table.drop(columns=["model", *EXTRA_SCORES]).set_index("trait").to_dict("index")
    size = task_bytes(trainers, [name], len(traits)) + genotypes.calls.size
    batches = [traits] if name in TOGETHER else cohort.values.batches(traits, len(traits))
    results = job.runner.map("Fitting", fit_batch, Fitting(trainers, name, len(batches)), batches, size)
    traits = job.fail(traits, {trait: why for result in results for trait, why in result.failures.items()})
    model = FittedModel(
        name=name,
        coding=genotypes.coding,
        beta=settings.beta,
        max_width=settings.max_width,
        adjusted_for=inputs.adjustments(cohort.values, settings),
        traits=traits,
        batches=on_one_table([result.batch for result in results if result.batch]),
        linked=_linked_pairs(genotypes),
        scores=scores,
    )
    log_models(model)
    return model


def _linked_pairs(genotypes: Genotypes) -> LinkedPairs:
    usable = np.flatnonzero(MarkerSums.of(genotypes).usable)
    return LinkedPairs.of(genotypes.markers, genotypes.calls, usable[genome_order(usable, genotypes.map)])
