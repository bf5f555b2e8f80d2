"""`choose`: beside PopVar, on SoyNAM's realised variances, and over five cycles of selection."""

import tempfile
from itertools import combinations
from pathlib import Path

import pandas as pd

from benchmarks import programme
from benchmarks.measure import QTLCLI, in_process, process, r_seconds, real, row, shared, show
from qtlcli import api

SEEDS = range(100, 112)


def _popvar_files():
    return {name: shared() / "real" / "popvar" / f"{name}.csv" for name in ("genotypes", "phenotypes", "map")}


def popvar():
    """Its 150 crosses of barley lines."""
    files, theirs = _popvar_files(), pd.read_csv(shared() / "reference" / "popvar" / "popvar.csv")
    pairs = files["map"].with_name("crosses.csv")
    both = api.choose(api.fit(**files, model="gblup"), files["genotypes"], weight="Yield=1", pairs=pairs).crosses
    rows = {
        trait: (
            own["mean"].corr(own["pred_mu"]),
            (own["sd"] ** 2).corr(own["pred_varG"]),
            (own["sd"] ** 2 / own["pred_varG"]).median(),
        )
        for trait, own in both.merge(theirs).groupby("trait")
    }
    show(pd.DataFrame(rows, ["r of means", "r of variances", "our variance over theirs"]).T)


def soynam(models=("gblup", "nd-bayes"), parts=4):
    """Each family's standard deviation, from models of the three quarters of the families that do not hold it."""
    folder, files, traits = shared() / "real" / "soynam", real("soynam"), ["yield", "height", "maturity"]
    families, plots = pd.read_csv(folder / "families.csv"), pd.read_csv(files.pop("data.phenotypes"), dtype={"id": str})
    realised, results = pd.read_csv(shared() / "reference" / "soynam" / "family_variances.csv"), []
    for part in range(parts):
        out = families[families.index % parts == part]
        training = plots[~plots["family"].isin(out["family"]) & ~plots["id"].isin(out["parent2"])]
        for name in models:
            model = api.fit(**files, phenotypes=training, traits=traits, model=name)
            options = {"weight": "yield=1", "pairs": out[["parent1", "parent2"]], "progeny": "ril"}
            crosses = api.choose(model, files["data.genotypes"], **options).crosses
            results.append(crosses.merge(out).merge(realised, on=["family", "trait"]).assign(model=name))
    table = pd.concat(results).assign(realised=lambda own: own["var_genetic"] ** 0.5)
    rows = {
        key: (len(own), (own["sd"] / own["realised"]).median(), own["sd"].corr(own["realised"]))
        for key, own in table.groupby(["model", "trait"])
    }
    show(pd.DataFrame(rows, ["families", "predicted over realised sd", "r"]).T)


def cycles():
    """Gain in the founders' standard deviations; and whether chances and expected gains come true."""
    picks = programme.by_choose, programme.top_five_in_all_pairs, programme.top_ten_in_a_ring
    runs = [{pick.__name__: programme.Programme(seed).run(pick) for pick in picks} for seed in SEEDS]
    gains = pd.DataFrame([{name: own[0] for name, own in run.items()} for run in runs])
    show(pd.DataFrame({"gain": gains.mean(), "se of the difference": gains.sub(gains["by_choose"], axis=0).sem()}))
    lines, said = zip(*(cycle for run in runs for cycle in run["by_choose"][1]))
    lines, said = pd.concat(lines), pd.DataFrame(said)
    bins = pd.cut(lines["p_top"], [-1, 0.05, 0.2, 0.4, 0.6, 0.8, 1])
    show(lines.groupby(bins, observed=True).agg(said=("p_top", "mean"), true=("is_top", "mean"), lines=("id", "size")))
    inside = ((said["true"] - said["gain"]).abs() < 1.645 * said["gain_sd"]).mean()
    show(
        pd.Series({"expected gain": said["gain"].mean(), "true gain": said["true"].mean(), "inside the margin": inside})
    )


def crosses():
    """Speed, for `make bench`."""
    files = _popvar_files()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pairs = pd.DataFrame(
            combinations(pd.read_csv(files["genotypes"]).iloc[:80, 0], 2), columns=["parent1", "parent2"]
        )
        pairs.to_csv(folder / "pairs.csv", index=False)
        options = {"weight": "Yield=1", "pairs": folder / "pairs.csv", "jobs": 1}
        ours = in_process(lambda: api.choose(api.fit(**files, model="gblup", jobs=1), files["genotypes"], **options), 3)
        theirs = r_seconds("PopVar", "popvar.R", files["map"].parent, folder / "pairs.csv")
        process([*QTLCLI, "simulate", "cross", "--lines=1000", "--markers=5000", "-o", folder])
        process([*QTLCLI, "fit", "-c", folder / "config.yaml", "-o", folder / "model.npz"])
        command = [*QTLCLI, "choose", folder / "model.npz", "-c", folder / "config.yaml", "--weight=trait1=1"]
        every, peak = process([*command, "--no-report", "-o", folder / "out"], repeats=2)
    return [
        row(
            f"`fit` and `choose`, {len(pairs):,} barley crosses, 4 traits (in process)",
            "PopVar pop_predict2",
            ours,
            theirs,
        ),
        row("`choose`, all pairs of 1,000 lines, 5,000 markers, 3 traits", "", every, None, peak),
    ]


PARTS = (popvar, soynam, cycles)
