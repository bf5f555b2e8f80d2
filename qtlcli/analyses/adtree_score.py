"""`adtree-score`: from a table of symptoms to a quantitative score for everyone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from qtlcli.adtree.design import make_design
from qtlcli.adtree.scoring import LEAST_PER_CLASS, LabelledPeople, Protocol, Repeat, combine, run_repeat, whole_trees
from qtlcli.adtree.tables import Scored, adtree_tables
from qtlcli.adtree.tree import MODELS
from qtlcli.analyses.job import Job
from qtlcli.analyses.result import ReportedResult
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError
from qtlcli.io.families.pedigree import PeopleTable, people_file, population_rows, read_people
from qtlcli.io.families.symptoms import find_label, read_features, read_labels
from qtlcli.report.adtree import adtree_report
from qtlcli.report.tree_drawing import tree_text

OUTPUTS = ("scores.csv", "raw_scores.csv", "relevance.csv", "errors.csv", "table1.csv", "table2.csv", "trees.txt")


def adtree_score(job: Job) -> ReportedResult:
    settings, options = job.settings, job.settings.adtree
    if not settings.data.phenotypes:
        raise InputError("adtree-score needs --phenotypes: a table with one row a person.")
    people = read_people(people_file(settings.data), settings.data, needs_ids=False)
    label = find_label(people, options)
    labels = read_labels(people.table, label, options.affected)
    features = read_features(people, label, options)
    founders_only = people.has_parents and options.train_on == "founders"
    trainable = ~np.isnan(labels) & (people.pedigree.founders | (not founders_only))
    members = population_rows(people.pedigree, people.population)

    samples, failures = {}, job.failures
    for name, rows in members.items():
        design = make_design([feature.take(rows) for feature in features])
        sample = LabelledPeople(design, labels[rows] == 1, np.flatnonzero(trainable[rows]))
        if problem := _problem(name, sample, founders_only, options.folds):
            failures[f"Population {name!r}"] = problem
        else:
            samples[name] = sample
    if not samples:
        raise InputError("; ".join(f"{name}: {problem}" for name, problem in failures.items()) + ".")

    protocol = Protocol(
        rounds=options.rounds,
        max_rounds=options.max_rounds,
        folds=options.folds,
        inner_folds=options.inner_folds,
        smoothing=options.smoothing,
        seed=settings.seed,
    )
    repeats = range(1, options.repeats + 1)
    tasks = [(name, repeat) for name in samples for repeat in repeats]
    done = dict(zip(tasks, job.runner.map("Trees", _repeat, (samples, protocol), tasks)))
    names, results = [feature.name for feature in features], []
    for name, sample in samples.items():
        scoring = combine(sample, whole_trees(sample, protocol), [done[name, repeat] for repeat in repeats])
        trees = {model: tree.readable(sample.design, names) for model, tree in zip(MODELS, scoring.trees)}
        results.append(Scored(name, names, labels[members[name]], sample.classes, scoring, trees))

    tables = adtree_tables(results)
    text = [tree_text(f"{r.population}, {model}", tree) for r in results for model, tree in r.trees.items()]
    scores = {
        "scores.csv": _score_table(people, members, {r.population: r.scoring.scores for r in results}),
        "raw_scores.csv": _score_table(people, members, {r.population: r.scoring.raw_scores for r in results}),
    }
    report = adtree_report(results, tables, label, founders_only)
    return job.reported("adtree-score", {**scores, **tables, "trees.txt": "\n".join(text)}, report)


def _problem(name: str, sample: LabelledPeople, founders_only: bool, folds: int) -> str | None:
    """Why this population cannot be scored."""
    (affected, unaffected), who = sample.classes, "founders" if founders_only else "people"
    if min(sample.classes) < LEAST_PER_CLASS:
        advice = ". To train on relatives too, use --set adtree.train_on=everyone" if founders_only else ""
        return (
            f"it has {affected} affected and {unaffected} unaffected {who}, and the trees need {LEAST_PER_CLASS} of "
            f"each{advice}"
        )
    NOTES.info("%s: trained on %d affected and %d unaffected %s.", name, affected, unaffected, who)
    if min(sample.classes) < folds:
        NOTES.warning("%s: only %d folds, as the rarer label has no more %s.", name, min(sample.classes), who)
    return None


def _repeat(shared: tuple[Mapping[str, LabelledPeople], Protocol], task: tuple[str, int]) -> Repeat:
    (samples, protocol), (name, repeat) = shared, task
    return run_repeat(samples[name], repeat, protocol)


def _score_table(
    people: PeopleTable, members: Mapping[str, np.ndarray], scores: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """Everyone, scored or not, with the columns that `linkage` needs."""
    roles = people.roles
    table = pd.DataFrame(people.pedigree.people)[
        [role for role in ("id", "family", "father", "mother") if role in roles]
    ]
    if people.has_parents:
        table = table.replace({"father": {"": "0"}, "mother": {"": "0"}})
        if "sex" in roles:
            table["sex"] = people.table.columns[roles["sex"]]
    if "population" in roles:
        table[roles["population"]] = people.population
    values = np.full((len(table), len(MODELS)), np.nan)
    for name, own in scores.items():
        values[members[name]] = own.T
    return table.assign(**dict(zip(MODELS, values.T)))
