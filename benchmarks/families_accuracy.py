"""Power of the family study on the GAW14-like simulation, through the commands' own workflows.

python -m benchmarks.families_accuracy [--first-seed N] [--seeds N] [--jobs N]

With MERLIN set to that program, its `--npl` is compared.
"""

import argparse
import logging
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.families_null import null_traits
from qtlcli.config import load_settings
from qtlcli.workflows import adtree_score, linkage, simulate_families

NULL_SCANS = 20  # a seed and population, for the LOD that MERLIN needs
HIT_WITHIN = 30.0  # cM
# The symptoms that each population's diagnosis depends on.
NEEDED = {"nuclear_1": "bcdefgh", "nuclear_2": "befh", "nuclear_3": "cdefgh", "extended": "bcdefgh"}


def call(workflow: Callable, out: Path, common: dict, overrides: dict, config: Path | None = None) -> Path:
    workflow(load_settings(config, {"out": out, "report": False} | common | overrides))
    return out


def simulate(folder: Path, common: dict, design: dict) -> Path:
    keys = {f"families.{key}": value for key, value in design.items()}
    return call(simulate_families.run, folder / "data", common, keys) / "config.yaml"


def merlin_npl(program: str, config: Path) -> pd.DataFrame:
    """MERLIN's scan of affection status in each population, with allele frequencies from the founders."""
    people, calls, where = (pd.read_csv(config.with_name(f"{name}.csv")) for name in ("phenotypes", "genotypes", "map"))
    stem, scans = config.parent.parent / "merlin", []
    where[["chromosome", "marker", "position"]].to_csv(f"{stem}.map", sep=" ", index=False)
    Path(f"{stem}.dat").write_text("A affected\n" + "".join(f"M {name}\n" for name in where.marker))
    alleles = pd.DataFrame(np.array(["1/1", "1/2", "2/2"])[calls[where.marker]])
    ped = pd.concat([people[["family", "id", "father", "mother", "sex"]], people.affected + 1, alleles], axis=1)
    for population, own in ped.groupby(people.population):
        own.to_csv(f"{stem}.ped", sep=" ", index=False, header=False)
        files = [word for kind in ("ped", "dat", "map") for word in (f"-{kind[0]}", f"{stem}.{kind}")]
        flags = "--npl", "-ff", "--tabulate", "--markerNames", "--prefix", stem
        subprocess.run([program, *files, *flags], check=True, capture_output=True)
        table = pd.read_csv(f"{stem}-nonparametric.tbl", sep="\t").rename(columns={"LABEL": "marker"})
        scans.append(where.merge(table).assign(population=population))
    return pd.concat(scans, ignore_index=True).rename(columns={"ZSCORE": "z", "LOD": "lod", "PVALUE": "p"})


def null_lods(folder: Path, common: dict) -> pd.Series:
    """By population, the highest LODs in families of the same design without linkage."""
    config = simulate(folder / "unlinked", common, {"linked": False})
    people = pd.read_csv(config.with_name("phenotypes.csv"))
    traits = null_traits(people, NULL_SCANS, "npl", np.random.default_rng([common["seed"], 2]))
    traits.assign(population=people.population).to_csv(folder / "null.csv", index=False)
    out = call(linkage.run, folder / "null", common, {"data.phenotypes": folder / "null.csv"}, config)
    return pd.read_csv(out / "scan.csv").groupby(["population", "trait"]).lod.max()


def one_study(folder: Path, common: dict, merlin: str | None) -> dict[str, pd.DataFrame]:
    config = simulate(folder, common, {})
    scored = call(adtree_score.run, folder / "scores", common, {}, config)
    status = pd.read_csv(config.with_name("phenotypes.csv"))[["id", "affected"]]
    pd.read_csv(scored / "scores.csv").merge(status).to_csv(folder / "traits.csv", index=False)
    tables: dict[str, list[pd.DataFrame]] = {"scan": [], "peaks": []}
    for statistic, traits in (("auto", []), ("score", ["affected"]), ("he", ["affected", "full_exp"])):
        keys = {"data.phenotypes": folder / "traits.csv", "linkage.statistic": statistic, "data.traits": traits}
        out = call(linkage.run, folder / "linkage", common, keys, config)
        for name, parts in tables.items():
            parts.append(pd.read_csv(out / f"{name}.csv"))
    if merlin:
        tables["scan"].append(merlin_npl(merlin, config).assign(trait="affected", statistic="merlin --npl"))
        tables["null"] = [null_lods(folder, common).reset_index()]
    tables |= {
        "relevance": [pd.read_csv(scored / "relevance.csv")],
        "truth": [pd.read_csv(config.with_name("truth.csv"))],
    }
    return {name: pd.concat(parts).assign(seed=common["seed"]) for name, parts in tables.items()}


def symptoms(relevance: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (_, population, model), own in relevance.groupby(["seed", "population", "model"]):
        found, needed = set(own.feature[own.relevant == 1]), set(NEEDED[population])
        rows.append((model, len(needed), len(found & needed), found >= needed, len(found - set("bcdefgh"))))
    return pd.DataFrame(rows, columns=["model", "needed", "found", "found all", "false"]).groupby("model").sum()


def loci(tables: dict[str, pd.DataFrame]) -> list[pd.DataFrame]:
    """Which loci the scans find, whether the score beats affection status, and what the intervals cover."""
    planted = tables["truth"].drop_duplicates("chromosome").set_index("chromosome").position
    scan, peaks = (tables[name].reset_index(drop=True) for name in ("scan", "peaks"))
    scan["significant"] = scan.p_genomewide < 0.05
    if "null" in tables:
        needed = tables["null"].groupby("population").lod.quantile(0.95)
        print("The LOD that 5% of scans reach without linkage", needed.round(2).to_string(), sep="\n")
        alike = scan[(scan.statistic == "npl") & (scan.population != "all")].assign(statistic="npl at that LOD")
        scan = pd.concat([scan, alike], ignore_index=True)
        by_lod = scan.statistic.isin(["merlin --npl", "npl at that LOD"])
        scan["significant"] = scan.significant.where(~by_lod, scan.lod > scan.population.map(needed))
    for table in (scan, peaks):
        table["locus"], table["combined"] = table.chromosome.map(planted), table.population == "all"
        table["distance"] = (table.position - table.locus).abs()
    test = ["combined", "statistic", "trait"]
    near = scan[scan.distance <= HIT_WITHIN].sort_values("distance")
    at = near.groupby([*test, "seed", "population", "chromosome"]).agg(
        z=("z", "first"), p=("p", "first"), found=("significant", "any")
    )
    at["deviate"], at["pointwise"] = -ndtri(at.p.clip(1e-300, 1 - 1e-9)), at.p < 0.025
    power = at.groupby(test).agg({"z": "mean", "deviate": "mean", "pointwise": "sum", "found": "sum", "p": "size"})
    by_seed = at.loc[False].pivot_table("deviate", "seed", ["statistic", "trait"])
    gain = by_seed.sub(by_seed["npl", "affected"], axis=0)
    peaks = peaks[peaks.p_genomewide < 0.05].assign(elsewhere=lambda own: own.locus.isna())
    best = peaks.dropna(subset="locus").drop_duplicates([*test, "seed", "population", "chromosome"])
    best = best.assign(
        covers=best.locus.between(best.position_low, best.position_high), width=best.position_high - best.position_low
    )
    return [
        power.rename(columns={"p": "of"}).join(peaks.groupby(test).elsewhere.sum()),
        pd.DataFrame({"gain over npl in the normal deviate of p": gain.mean(), "its SE": gain.sem()}),
        best.groupby(["combined", "statistic"]).agg({"covers": "mean", "width": "median", "seed": "size"}),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=1)
    given, merlin = parser.parse_args(), shutil.which(os.environ.get("MERLIN", ""))
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        seeds = range(given.first_seed, given.first_seed + given.seeds)
        studies = [one_study(Path(scratch), {"seed": seed, "jobs": given.jobs}, merlin) for seed in seeds]
    tables = {name: pd.concat([study[name] for study in studies]) for name in studies[0]}
    print(*(table.round(2).to_string() for table in (symptoms(tables["relevance"]), *loci(tables))), sep="\n\n")


if __name__ == "__main__":
    main()
