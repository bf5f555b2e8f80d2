"""`nd-joint`, marker panels, traits in classes and `genetic_sd`, on supplied hold-outs and on fresh ones."""

import tempfile
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.measure import QTLCLI, flags, in_process, process, r_seconds, real, row, shared, show
from benchmarks.real_sets import read_set
from qtlcli import api
from qtlcli.analyses.inputs import load_cohort
from qtlcli.config import load_settings
from qtlcli.markers import kinship
from qtlcli.markers.dosages import Dosages
from qtlcli.markers.imputation import learn_imputer

FRESH = 2027  # the seed of the hold-outs that are not supplied
warnings.simplefilter("ignore", api.AnalysisWarning)


def _genotypes(name):
    folder = shared() / "real" / name
    files = {"genotypes": next(folder.glob("genotypes.csv*")), "map": folder / "map.csv"}
    return {kind: path for kind, path in files.items() if path.exists()}


def _cells(name):
    return pd.read_csv(shared() / "reference" / "sparse" / f"{name}.csv", dtype={"id": str})


def sparse():
    """Correlation in the held-out cells, averaged over environments and masks. A fresh mask keeps as many a line."""
    rows, random = [], np.random.default_rng(FRESH)
    for name in ("wheat", "drops", "barley"):
        cells, files = _cells(name), _genotypes(name)
        for mask in ("held_out_1", "held_out_2", "held_out_3"):
            fresh = cells.groupby("id")[mask].transform(random.permutation)
            for masks, out in (("supplied", cells[mask] == 1), ("fresh", fresh == 1)):
                plots = cells.loc[~out, ["id", "environment", "yield"]]
                model = api.fit(phenotypes=plots, model="nd-joint", by_environment=True, **files)
                held = cells[out].assign(trait="yield@" + cells["environment"]).merge(model.predict(files["genotypes"]))
                r = np.mean([own["yield"].corr(own["predicted"]) for _, own in held.groupby("trait")])
                rows.append((name, masks, r, held["yield"].between(held["lower"], held["upper"]).mean()))
    show(pd.DataFrame(rows, columns=["data", "masks", "r", "coverage"]).groupby(["data", "masks"], sort=False).mean())


def _scores(name, **options):
    """On the supplied folds, and on fresh ones."""
    folds = {"supplied": {"folds_file": shared() / "real" / name / "folds.csv"}, "fresh": {"seed": FRESH}}
    keys = {key: value for key, value in real(name).items() if key != "data.traits" or "traits" not in options}
    parts = [api.evaluate(**keys, **own, **options).scores.assign(folds=kind) for kind, own in folds.items()]
    return pd.concat(parts).assign(data=name)


def new_lines():
    """What fitting all traits together costs where it cannot help."""
    scores = pd.concat(_scores(name, models=["nd-bayes", "nd-joint"]) for name in ("wheat", "barley"))
    show(scores.groupby(["data", "folds", "model"], sort=False)[["value_correlation", "coverage"]].mean())


def panels():
    """One trait at a time."""
    for name, size in (("barley", 14), ("wheat", 20), ("mice", 20)):
        traits = load_cohort(load_settings(overrides=real(name))).values.traits
        scores = pd.concat(_scores(name, model="nd-bayes-selected", max_markers=size, traits=[t]) for t in traits)
        show(scores.groupby(["data", "folds"], sort=False)[["value_correlation", "coverage", "markers"]].mean())


def classes():
    """Rice's binary traits, and its 0 to 9 score."""
    traits = ["pericarp_color", "awn_presence", "leaf_pubescence", "blast_resistance"]
    scores = _scores("rice", models=["gblup", "nd-bayes"], traits=traits)
    show(scores.set_index(["folds", "trait", "model"])[["value_correlation", "auc", "brier"]])


def genetic_sd():
    """Additive traits on real genotypes: a fifth of the lines are new, and their true genetic values known."""
    random, rows = np.random.default_rng(FRESH), []
    for name in ("barley", "wheat"):
        genotypes = load_cohort(load_settings(overrides=real(name))).population.genotypes
        dosages = Dosages(learn_imputer(genotypes), genotypes.calls)
        x, files = dosages.centred(np.arange(len(dosages.imputer))), _genotypes(name)
        for loci, heritability in ((8, 0.6), (150, 0.6), (40, 0.3)):
            true = np.array([random.normal(size=loci) @ x[random.choice(len(x), loci, False)] for _ in range(12)]).T
            true = pd.DataFrame(true / true.std(axis=0), genotypes.ids).add_prefix("t").rename_axis("id")
            values = true + random.normal(0, (1 / heritability - 1) ** 0.5, true.shape)
            is_new = random.random(len(true)) < 0.2
            new = true[is_new].reset_index().melt("id", var_name="trait", value_name="true")
            for model in ("gblup", "nd-bayes", "nd-joint", "nd-bayes-selected"):
                own = api.fit(phenotypes=values[~is_new], model=model, **files).predict(files["genotypes"]).merge(new)
                z = (own["true"] - own["predicted"]) / own["genetic_sd"]
                achieved = 1 - ((own["true"] - own["predicted"]) ** 2).mean() / (own["true"] ** 2).mean()
                rows.append((name, loci, model, (z.abs() < 1.645).mean(), own["reliability"].mean(), achieved))
    show(pd.DataFrame(rows, columns=["data", "loci", "model", "within 1.645 sd", "reliability", "achieved"]))


def joint():
    """Speed, for `make bench`."""
    cells, genotypes = _cells("wheat"), _genotypes("wheat")["genotypes"]
    wide = cells[cells["held_out_1"] == 0].pivot(index="id", columns="environment", values="yield")
    with tempfile.TemporaryDirectory() as folder:
        wide.to_csv(path := Path(folder) / "wide.csv")
        files = ["--genotypes", genotypes, "--phenotypes", path, "-o", Path(folder) / "model.npz"]
        whole, peak = process([*QTLCLI, "fit", "--model=nd-joint", *files], cores=1, repeats=3)
        ours = in_process(lambda: api.fit(genotypes, wide, model="nd-joint", jobs=1), repeats=3)
        theirs = r_seconds("BGLR", "multitrait.R", folder, genotypes)
    return [
        row("`nd-joint`, wheat with 70% of the cells, one core (in process)", "BGLR Multitrait", ours, theirs),
        row("The same, our whole process", "BGLR Multitrait (in process)", whole, theirs, peak),
    ]


def large():
    """SoyNAM's yield in all its environments."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*QTLCLI, "fit", *flags(real("soynam")), "--trait=yield", "--by-environment", "--model=nd-joint"]
        seconds, peak = process([*command, "-o", path := Path(folder) / "model.npz"])
        show(pd.Series({"seconds": seconds, "peak MB": peak, "environments": len(api.load(path).traits)}))


def approximations():
    """What the ways for large data cost. No real set goes by markers, unless it is thinned and made to."""
    ways = {  # the most lines for a whole decomposition, the most by lines, and `radial_lines`
        "whole": (np.inf, np.inf, 0),
        "leading": (0, np.inf, 0),
        "by markers": (0, 0, 60_000),
        "additive": (0, 0, 0),
    }
    thinned, parts = ("whole", "by markers", "additive"), []
    for name, traits, every, models, names, folds in (
        ("soynam", ["yield", "height", "oil"], 1, ["gblup", "nd-bayes"], ("whole", "leading"), 3),
        ("soynam", ["yield", "height", "oil"], 4, ["nd-bayes"], thinned, 3),
        ("mice", ["hdl", "bmi"], 20, ["nd-bayes"], thinned, 10),
        ("wheat", [], 5, ["nd-bayes"], thinned, 10),
    ):
        files = real(name)
        calls = read_set(name)[0].iloc[:, ::every]
        del files["data.genotypes"]
        for way in names:
            options = {"traits": traits, "models": models, "seed": FRESH, "cv.folds": folds}
            with patch.multiple(kinship, _FEW=ways[way][0], _VERY_MANY=ways[way][1]):
                scores = api.evaluate(genotypes=calls, **files, **options, radial_lines=ways[way][2]).scores
            parts.append(scores.assign(data=f"{name}, {calls.shape[1]} markers", way=way))
    for measure in ("value_correlation", "coverage"):
        show(pd.concat(parts).pivot_table(measure, ["data", "model", "trait"], "way"))


PARTS = (sparse, new_lines, panels, classes, genetic_sd, large, approximations)
