"""Calibration and power of the family study, on simulated data, through the commands' own workflows.

python -m benchmarks.families_accuracy [calibration] [power] [--seeds N] [--jobs N]
"""

import argparse
import logging
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from qtlcli.config import load_settings
from qtlcli.workflows import adtree_score, linkage, simulate_families

NULL_DESIGNS: dict[str, dict[str, float]] = {
    "100 families, 2-7 sibs": {"populations": 1, "pedigrees": 0},
    "30 families, 2-12 sibs, no parent typed": {
        **{"populations": 1, "pedigrees": 0, "families": 30},
        **{"max_sibs": 12, "untyped_parents": 1, "missing": 0.05},
    },
    "50 three-generation pedigrees": {"populations": 0},
}
NULL_TRAITS = 100  # for each simulated set of genotypes
HIT_WITHIN = 30.0  # cM
# The symptoms that each population's diagnosis depends on.
NEEDED = {"nuclear_1": "bcdefgh", "nuclear_2": "befh", "nuclear_3": "cdefgh", "extended": "bcdefgh"}


def call(workflow: Callable, out: Path, common: dict, overrides: dict, config: Path | None = None) -> Path:
    workflow(load_settings(config, {"out": out, "report": False} | common | overrides))
    return out


def simulate(folder: Path, common: dict, design: dict) -> Path:
    keys = {f"families.{key}": value for key, value in design.items()}
    return call(simulate_families.run, folder / "data", common, keys) / "config.yaml"


def null_traits(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Normal, skewed and binary traits in turn. Relatives are alike, but through no locus."""
    columns = {}
    for index in range(NULL_TRAITS):
        groups = (pd.factorize(people[column])[0] for column in ("family", "mother", "id"))
        liability = sum(rng.normal(size=len(people))[group] for group in groups) / np.sqrt(3)
        columns[f"null{index}"] = (liability, np.exp(liability), (liability > 0.5) * 1)[index % 3]
    return pd.concat([people[["family", "id", "father", "mother"]], pd.DataFrame(columns)], axis=1)


def calibration(folder: Path, seeds: int, jobs: int) -> pd.DataFrame:
    """How often a trait without linkage looks linked."""
    rows = []
    for name, design in NULL_DESIGNS.items():
        for seed in range(1, seeds + 1):
            common = {"seed": seed, "jobs": jobs}
            config = simulate(folder, common, design | {"linked": False})
            people = pd.read_csv(config.with_name("phenotypes.csv"))
            null_traits(people, np.random.default_rng([seed, 1])).to_csv(folder / "null.csv", index=False)
            for weights in ("equal", "2/n"):
                keys = {
                    "data.phenotypes": folder / "null.csv",
                    "data.population": None,
                    "linkage.pair_weights": weights,
                }
                scan = pd.read_csv(call(linkage.run, folder / "scan", common, keys, config) / "scan.csv")
                rows += [
                    (name, weights, (own.z > 1.96).mean(), (own.p < 0.025).mean(), own.p_genomewide.min() < 0.05)
                    for _, own in scan.groupby("trait")
                ]
    table = pd.DataFrame(rows, columns=["design", "weights", "Z > 1.96", "p < 0.025", "genome-wide p < 0.05"])
    groups = table.groupby(["design", "weights"], sort=False)
    return (100 * groups.mean()).assign(scans=groups.size())


def power(folder: Path, seeds: int, jobs: int, design: dict) -> list[pd.DataFrame]:
    """Which symptoms the trees find, which loci the scans find, and whether the score beats affection status."""
    features, loci, scans = [], [], []
    for seed in range(1, seeds + 1):
        common = {"seed": seed, "jobs": jobs}
        config = simulate(folder, common, design)
        scored = call(adtree_score.run, folder / "scores", common, {}, config)
        relevance = pd.read_csv(scored / "relevance.csv")
        for (population, model), own in relevance.groupby(["population", "model"]):
            found, needed = set(own.feature[own.relevant == 1]), set(NEEDED[population])
            false = len(found - set("bcdefgh"))
            features.append((model, population, len(needed), len(found & needed), found >= needed, false))
        status = pd.read_csv(config.with_name("phenotypes.csv"))[["id", "affected"]]
        pd.read_csv(scored / "scores.csv").merge(status).to_csv(folder / "traits.csv", index=False)
        out = call(linkage.run, folder / "linkage", common, {"data.phenotypes": folder / "traits.csv"}, config)
        truth, peaks = pd.read_csv(config.with_name("truth.csv")), pd.read_csv(out / "table3.csv")
        for (population, trait), scan in pd.read_csv(out / "scan.csv").groupby(["population", "trait"]):
            for locus in truth.itertuples():
                distance = (scan.position - locus.position).abs()[scan.chromosome == locus.chromosome]
                at, hit = scan.loc[distance.idxmin()], scan.p_genomewide[distance.index[distance <= HIT_WITHIN]].min()
                loci.append((trait, seed, population, locus.locus, at.z, at.p < 0.025, hit < 0.05))
            own = peaks[(peaks.population == population) & (peaks.trait == trait) & (peaks.p_genomewide < 0.05)]
            planted = own.chromosome.map(truth.set_index("chromosome").position)
            near = (own.position - planted).abs() <= HIT_WITHIN
            scans.append((trait, 1, near.sum(), (planted.notna() & ~near).sum(), planted.isna().sum()))
    by_tree = pd.DataFrame(features, columns=["model", "population", "needed", "found", "found all", "false"])
    by_locus = pd.DataFrame(loci, columns=["trait", "seed", "population", "locus", "Z", "pointwise", "genome-wide"])
    by_scan = pd.DataFrame(scans, columns=["trait", "scans", "near a locus", "its chromosome", "elsewhere"])
    mean_z = by_locus.pivot_table("Z", "seed", "trait")
    gain = mean_z.sub(mean_z.affected, axis=0)
    in_any = by_locus.groupby(["trait", "locus", "seed"])[["pointwise", "genome-wide"]].any()
    return [
        by_tree.groupby(["model", "population"]).sum(),
        by_locus.groupby("trait")[["Z", "pointwise", "genome-wide"]]
        .agg({"Z": "mean", "pointwise": "sum", "genome-wide": "sum"})
        .assign(of=len(by_locus) // by_locus.trait.nunique(), **{"gain in Z": gain.mean(), "its SE": gain.sem()}),
        in_any.groupby(["trait", "locus"]).sum().unstack().rename_axis("seeds that find it in any population"),
        by_scan.groupby("trait").sum().rename_axis("genome-wide significant peaks"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["calibration", "power"], help="calibration, power, or both")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        if "calibration" in arguments.parts:
            table = calibration(Path(scratch), arguments.seeds, arguments.jobs)
            print("Without linkage, in %", table.round(2).to_string(), sep="\n\n", flush=True)
        if "power" in arguments.parts:
            for title, design in (("GAW14-like", {}), ("With no subclinical symptoms", {"subclinical": 0})):
                tables = power(Path(scratch), arguments.seeds, arguments.jobs, design)
                print(f"\n{title}", *(table.round(2).to_string() for table in tables), sep="\n\n", flush=True)


if __name__ == "__main__":
    main()
