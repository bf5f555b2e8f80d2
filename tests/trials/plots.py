"""Simulated trials, and `trial` on a DataFrame."""

import warnings

import numpy as np
import pandas as pd

from qtlcli import api


def quietly(command, **keys):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", api.AnalysisWarning)
        return command(jobs=1, **keys)


def trial(plots, **keys):
    return quietly(api.trial, phenotypes=plots.set_index("id"), **keys)


def values(plots, trait="y", **keys):
    return trial(plots, **keys).values.query("trait == @trait").set_index("id")["value"]


def replicated(random, lines=60, environments=3, replicates=2):
    """Whole replicates in each environment. `truth` is each line's effect."""
    line, environment, replicate = np.indices((lines, environments, replicates)).reshape(3, -1)
    truth = random.normal(size=lines)
    y = 20 + truth[line] + 5 * environment + random.normal(0, 1, (environments, replicates))[environment, replicate]
    y += random.normal(0, 0.4, (lines, environments))[line, environment] + random.normal(0, 0.7, len(line))
    ids = np.array([f"L{n:02}" for n in range(lines)])
    plots = pd.DataFrame({"id": ids[line], "env": np.char.add("E", environment.astype(str)), "rep": replicate + 1})
    return plots.assign(y=y.round(3)), pd.Series(truth, ids)


def families(random, count=6, size=20, markers=60):
    """Doubled haploids from `count` pairs of parents, on three chromosomes; and their map."""
    parents, family = 2 * random.integers(0, 2, (count, 2, markers)), np.repeat(np.arange(count), size)
    crossovers = random.random((len(family), markers)) < np.where(np.arange(markers) % (markers // 3), 0.06, 0.5)
    calls = parents[family[:, None], crossovers.cumsum(axis=1) % 2, np.arange(markers)]
    names, (chromosome, place) = [f"m{n}" for n in range(markers)], np.divmod(np.arange(markers), markers // 3)
    places = pd.DataFrame({"chromosome": chromosome + 1, "cM": 6.0 * place}, pd.Index(names, name="marker"))
    return pd.DataFrame(calls, pd.Index([f"L{n}" for n in range(len(family))], name="id"), names), places, family


def confounded_noise(random, ids, family, traits):
    """Each family in a trial of its own, with one plot of a check. Nothing is genetic."""
    trials = np.append(family, np.unique(family))
    noise = random.normal(size=(len(trials), traits)) + random.normal(0, 3, (family.max() + 1, traits))[trials]
    index = pd.Index([*ids, *["check"] * (family.max() + 1)], name="id")
    return pd.DataFrame(noise, index).add_prefix("t").assign(code=[f"T{n}" for n in trials])


def in_sets(random, between, checks=2, places=4):
    """Ten families that differ with this standard deviation, each in a set of its own; and each line's effect."""
    family = np.repeat(np.arange(10), 20)
    truth = np.append(random.normal(0, between, 10)[family], np.zeros(checks)) + random.normal(size=200 + checks)
    line = np.tile(np.append(np.arange(200), 200 + np.tile(np.arange(checks), 10)), places)
    own = np.tile(np.append(family, np.repeat(np.arange(10), checks)), places)
    place = np.repeat(np.arange(places), len(line) // places)
    y = truth[line] + random.normal(0, 2, (places, 10))[place, own] + random.normal(0, 1.5, len(line)) + 3 * place
    return pd.DataFrame({"id": [f"L{n:03}" for n in line], "env": place, "family": own, "set": own, "y": y}), truth
