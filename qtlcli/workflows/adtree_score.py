"""`adtree-score`: from a table of symptoms to a quantitative score for everyone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from qtlcli.adtree.design import make_design
from qtlcli.adtree.scoring import LEAST_PER_CLASS, Arrays, Sample, combine, run_repeat
from qtlcli.adtree.tree import MODELS
from qtlcli.config import Settings
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError
from qtlcli.io.families.pedigree import PeopleTable, population_rows, read_people
from qtlcli.io.families.symptoms import find_label, read_features, read_labels
from qtlcli.report.adtree import Scored, adtree_report, adtree_tables
from qtlcli.report.tree_drawing import tree_text
from qtlcli.workflows.run import start_run

OUTPUTS = ("scores.csv", "raw_scores.csv", "relevance.csv", "errors.csv", "table1.csv", "table2.csv", "trees.txt")


def run(settings: Settings) -> None:
    options = settings.adtree
    if not settings.data.phenotypes:
        raise InputError("adtree-score needs --phenotypes: a table with one row a person.")
    with start_run("adtree-score", settings, OUTPUTS) as job:
        people = read_people(settings.data.phenotypes, settings.data)
        label = find_label(people, options)
        labels = read_labels(people.table, label, options.affected)
        features = read_features(people, label, options)
        founders_only = people.has_parents and options.train_on == "founders"
        trainable = ~np.isnan(labels) & (people.pedigree.founders | (not founders_only))
        members = population_rows(people.pedigree, people.population)

        samples, failures = {}, {}
        for name, rows in members.items():
            design = make_design([feature.take(rows) for feature in features])
            sample = Sample(design, labels[rows] == 1, np.flatnonzero(trainable[rows]))
            if problem := _problem(name, sample, founders_only, options.folds):
                failures[f"Population {name!r}"] = problem
            else:
                samples[name] = sample
        if not samples:
            raise InputError("; ".join(f"{name}: {problem}" for name, problem in failures.items()) + ".")

        tasks = [(name, repeat) for name in samples for repeat in range(options.repeats + 1)]
        done = dict(zip(tasks, job.runner.map("Trees", _grow, (samples, settings), tasks)))
        names, results = [feature.name for feature in features], []
        for name, sample in samples.items():
            scoring = combine(sample, done[name, 0], [done[name, 1 + repeat] for repeat in range(options.repeats)])
            trees = {model: tree.readable(sample.design, names) for model, tree in zip(MODELS, scoring.trees)}
            results.append(Scored(name, names, labels[members[name]], sample.classes, scoring, trees))

        tables = adtree_tables(results)
        text = [tree_text(f"{r.population}, {model}", tree) for r in results for model, tree in r.trees.items()]
        scores = {
            "scores.csv": _score_table(people, members, {r.population: r.scoring.scores for r in results}),
            "raw_scores.csv": _score_table(people, members, {r.population: r.scoring.raw_scores for r in results}),
        }
        report = adtree_report(results, tables, label, founders_only)
        job.finish({**scores, **tables, "trees.txt": "\n".join(text).encode()}, report, failures)


def _problem(name: str, sample: Sample, founders_only: bool, folds: int) -> str | None:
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


def _grow(shared: tuple[Mapping[str, Sample], Settings], task: tuple[str, int]) -> Arrays:
    (samples, settings), (name, repeat) = shared, task
    return run_repeat(samples[name], repeat, settings.adtree, settings.seed)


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
