"""`choose`: which lines to keep, and which to cross."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from qtlcli.analyses.describe import log_models
from qtlcli.analyses.goal import goal_of, weights_of
from qtlcli.analyses.job import Job
from qtlcli.analyses.predict import aligned_calls, note_flags, read_new_lines, traits_named
from qtlcli.analyses.result import ReportedResult
from qtlcli.analyses.sexes import sexes_of
from qtlcli.breeding.decision import decide
from qtlcli.breeding.effects import DRAWS, Candidates
from qtlcli.breeding.goal import CrossOptions
from qtlcli.breeding.lines import Predictions
from qtlcli.config import Settings
from qtlcli.config.schema import Choose
from qtlcli.data.genotypes import Genotypes
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted
from qtlcli.io.genotypes.genetic_map import read_map
from qtlcli.io.pairs import read_pairs
from qtlcli.io.tables.ids import respell
from qtlcli.io.tables.table import plain_name
from qtlcli.memory import require_memory
from qtlcli.prediction.model import FittedModel
from qtlcli.prediction.models import ON_ALL_MARKERS, PANEL
from qtlcli.prediction.predicting import Predictor
from qtlcli.report.decision import decision_report
from qtlcli.threads import on_pool

OUTPUTS = ("lines.csv", "gains.csv", "crosses.csv", "diversity.csv")
_MOST_KEPT = 2e9  # bytes, of the matrices that predicting and choosing both use


def choose(job: Job, fitted: FittedModel) -> ReportedResult:
    settings, options = job.settings, job.settings.choose
    _check_model(fitted.name, options)
    weights_of(options, fitted)  # so that a slip is found before the genotypes are read
    new = read_new_lines(settings, fitted)
    goal, crossing = goal_of(options, fitted, new.ids), _cross_options(settings, new, fitted)
    if settings.data.traits:
        named = [trait for name in settings.data.traits for trait in traits_named(name, fitted)]
        named += [trait for traits in goal.terms.values() for trait in traits]
        fitted = fitted.only([trait for trait in fitted.traits if trait in named])
    spare = _spare_memory(fitted, len(new.ids), crossing)
    calls, present = zip(*(aligned_calls(settings, new, fitted, batch) for batch in fitted.batches))
    threads, tables = job.runner.threads, dict[str, pd.DataFrame]()
    with job.runner.stage("Predicting"):
        if sum(4.0 * batch.features**2 * len(batch.models) for batch in fitted.batches) < min(spare / 2, _MOST_KEPT):
            fitted = on_pool(threads, fitted.made_ready)
        for batch, own, typed in zip(fitted.batches, calls, present):
            tables |= Predictor(fitted, batch, typed, settings.level).tables(own, new.ids, threads)
    log_models(fitted)
    note_flags(pd.concat(tables.values()))
    predictions = Predictions(
        *(
            pd.DataFrame({trait: tables[trait][name].to_numpy() for trait in fitted.traits}, new.ids)
            for name in ("predicted", "genetic_sd", "reliability", "flag")
        )
    )
    with job.runner.stage("Choosing"):
        candidates = _with_map(Candidates.of(new.ids, fitted.batches, list(calls)), settings)
        decision = on_pool(threads, partial(decide, fitted, candidates, predictions, goal, crossing, settings.seed))
    if (chosen := int(decision.lines["chosen"].sum())) < goal.keep:
        NOTES.warning("Chose %s, not %d: no more pass the limits.", counted(chosen, "line"), goal.keep)
    outputs = {"lines.csv": decision.lines, "gains.csv": decision.gains}
    if decision.crosses:
        outputs |= {"crosses.csv": decision.crosses.table, "diversity.csv": decision.crosses.frontier}
    return job.reported("choose", outputs, decision_report(decision, goal, crossing, fitted))


def _check_model(name: str, options: Choose) -> None:
    advice = f"a model on all markers, and this is {name}. Fit {' or '.join(ON_ALL_MARKERS)}."
    if name not in (*ON_ALL_MARKERS, PANEL):
        raise InputError(f"`choose` needs {advice} A panel of {PANEL} can choose lines.")
    if name == PANEL and (options.crosses or options.pairs):
        raise InputError(f"Choosing crosses needs {advice}")
    if name == PANEL and options.crosses is None:
        NOTES.info("Choosing lines only, as the model is a panel.")


def _cross_options(settings: Settings, new: Genotypes, fitted: FittedModel) -> CrossOptions:
    options, ids = settings.choose, new.ids
    pairs = read_pairs(options.pairs, settings.data, ids) if options.pairs else None
    possible = len(ids) * (len(ids) - 1) // 2 if pairs is None else pairs.shape[1]
    usual = 0 if fitted.name == PANEL else min(20, possible // 4 + (possible > 0))
    count = usual if options.crosses is None else options.crosses
    return CrossOptions(
        count=count,
        pairs=pairs,
        parents=options.parents,
        sexes=sexes_of(settings, new) if count or options.pairs else np.zeros(len(ids), int),
        max_use=options.max_use or max(3, -(-count // 4)),
        max_kinship=options.max_kinship,
        diversity=options.diversity,
        selfed=options.progeny == "ril",
        kept=options.progeny_kept,
    )


def _with_map(candidates: Candidates, settings: Settings) -> Candidates:
    """--map takes the place of the model's."""
    if not settings.data.map:
        return candidates
    given, markers = read_map(settings.data.map, settings.data), candidates.map.markers
    places = replace(given, markers=respell(given.markers, markers, plain_name)).aligned(markers)
    if not places.placed.any():
        raise InputError(f"{settings.data.map} has none of the model's markers, such as {markers[0]!r}.")
    return replace(candidates, map=places)


def _spare_memory(fitted: FittedModel, lines: int, crossing: CrossOptions) -> float:
    """Bytes. A job that cannot fit is refused."""
    markers = max(len(batch.imputer) for batch in fitted.batches)
    features = max(batch.features for batch in fitted.batches)
    parents = min(lines, crossing.parents) if crossing.pairs is None else len(set(crossing.pairs.ravel().tolist()))
    needed = markers * (40.0 * DRAWS + 8 * lines + 8 * features + 8 * parents) + 40.0 * DRAWS * lines
    needed += 24.0 * features**2 + (64.0 + 2 * len(fitted.traits)) * parents**2
    advice = "Use a larger machine, fewer markers or candidates, or lower choose.parents."
    return require_memory(needed, advice) - needed
