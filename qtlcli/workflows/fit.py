"""`fit`: tune and fit one model for every trait."""

import logging

import numpy as np

from qtlcli.config import Settings
from qtlcli.config.load import input_paths
from qtlcli.data.cohort import Cohort
from qtlcli.errors import InputError, known, raise_failures, require_some
from qtlcli.evaluation.feasibility import usable_traits
from qtlcli.evaluation.validation import Validation
from qtlcli.io.model_file import from_arrays, model_bytes, to_arrays
from qtlcli.io.results.atomic import check_target, deliver
from qtlcli.learn.models import MODELS, fitting_bytes
from qtlcli.learn.trained import Trained, TraitModel, keep
from qtlcli.learn.training import Lines, Training
from qtlcli.runtime.pool import one_blas_thread
from qtlcli.runtime.runner import Runner
from qtlcli.workflows import inputs
from qtlcli.workflows.cross_validation import cross_validate
from qtlcli.workflows.describe import log_models

log = logging.getLogger(__name__)


def run(settings: Settings) -> None:
    model, *others = known(settings.models or ["nd-bayes"], MODELS, "model")
    if others:
        raise InputError("`fit` takes one model. Name it with --model.")
    out = settings.out or "model.npz"
    check_target(out, input_paths(settings))
    with one_blas_thread():
        cohort = inputs.load(settings)
        folds = inputs.outer_folds(cohort, settings) if settings.validate else None
        traits, failures = usable_traits(cohort.trial, settings, folds)
        runner, scores = Runner(settings.jobs, settings.scheduler), {}
        if folds is not None:
            table = cross_validate(runner, Validation(cohort, settings, [model], folds), traits).scores
            scores = table.drop(columns="model").set_index("trait").to_dict("index")
        size = fitting_bytes([model], cohort, settings.pcs) + 2 * cohort.genotypes.calls.size
        results = runner.map("Fitting", _fit_batch, (cohort, settings, model), cohort.batches(traits, 4), size)
    batches = []
    for batch, failed in map(from_arrays, results):
        failures |= failed
        batches += [batch] if batch else []
    require_some(traits, failures)
    trained = Trained(
        model=model,
        coding=cohort.genotypes.coding,
        beta=settings.beta,
        max_width=settings.max_width,
        adjusted_for=inputs.adjustments(cohort, settings),
        traits=[trait for trait in traits if trait not in failures],
        scores=scores,
        batches=batches,
    )
    deliver(out, model_bytes(trained))
    log_models(trained)
    log.info("Wrote %s", out)
    raise_failures(failures, out)


def _fit_batch(shared: tuple[Cohort, Settings, str], traits: list[str]) -> dict[str, np.ndarray]:
    cohort, settings, model = shared
    lines, models, failures = None, [], {}
    for trait in traits:
        try:
            lines = lines or Lines(cohort, np.flatnonzero(cohort.has_value(trait)), settings)
            training = Training(lines, trait)
            models.append(TraitModel(trait, training.distribution, MODELS[model](training)))
        except (ValueError, ArithmeticError) as error:
            failures[trait] = str(error)
    return to_arrays([keep(lines, models) if lines and models else None, failures])
