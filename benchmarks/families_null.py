"""How often `linkage` finds a locus where there is none, on simulated families.

python -m benchmarks.families_null [DESIGN ...] [--first-seed N] [--seeds N] [--traits N] [--statistics NAME ...]
"""

import argparse
import logging
import warnings

import numpy as np
import pandas as pd

from qtlcli import api

NUCLEAR = {"populations": 1, "pedigrees": 0}
EXTENDED = {"populations": 0}
UNTYPED, ERRORS = {"untyped_parents": 1}, {"genotyping_error": 0.01}
DENSE = {"markers": 6000, "haplotype_length": 2}
DESIGNS: dict[str, dict[str, float]] = {
    "nuclear": NUCLEAR | {"max_sibs": 5},
    "extended": EXTENDED,
    "untyped": NUCLEAR | UNTYPED | {"max_sibs": 4, "missing": 0.05},
    "errors": NUCLEAR | ERRORS | {"max_sibs": 5},
    "dense": NUCLEAR | UNTYPED | DENSE | {"max_sibs": 4},
    "everything": NUCLEAR | UNTYPED | ERRORS | DENSE | {"max_sibs": 4},
    "large-sibships": NUCLEAR | UNTYPED | {"families": 30, "max_sibs": 12},
    "few": EXTENDED | {"pedigrees": 10},
}
MICE = "mice"  # the design of `mice_likeness`
_CANDIDATES = 200


def simulated(design: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Genotypes, people and map."""
    if design == MICE:
        return mice_likeness(seed)
    study = api.simulate_families(**DESIGNS[design], linked=False, seed=seed)
    return study.genotypes, study.phenotypes.astype({"mother": str, "father": str}), study.map


def mice_likeness(seed: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """1,814 sibs with no parent typed. As in the real mice, sibships have about 11 and up to 48, and 10,346 SNPs lie on
    1,500 cM, in disequilibrium over several cM."""
    design = NUCLEAR | UNTYPED | {"families": 250, "max_sibs": 48, "markers": 2 * 10_346, "haplotype_length": 10}
    study = api.simulate_families(**design, linked=False, seed=seed)
    sibs = study.phenotypes.astype({"mother": str, "father": str}).query("mother != '0'")
    sizes = sibs.family.value_counts()
    sizes.iloc[1:] = 1 + np.random.default_rng(seed).geometric(1 / 11, len(sizes) - 1)
    sibs = sibs[sibs.groupby("family").cumcount() < sibs.family.map(sizes)]
    sibs = sibs.set_index("family").loc[sizes.index].reset_index().head(1814)
    where = study.map.head(10_346)  # half of the chromosomes
    return study.genotypes.loc[study.genotypes.id.isin(sibs.id), ["id", *where.marker]], sibs, where


def liabilities(people: pd.DataFrame, count: int, rng: np.random.Generator, ascertained: bool) -> np.ndarray:
    """People x traits. Relatives are alike through no locus. An ascertained family has two children above 1."""
    columns = np.empty((len(people), count))
    for rows in people.groupby("family").indices.values():
        own, shape = people.iloc[rows], (count, _CANDIDATES if ascertained else 1)
        mothers = pd.factorize(own.mother.where(own.mother != "0", own.id))[0]
        groups = np.zeros(len(rows), int), mothers, np.arange(len(rows))
        drawn = sum(rng.normal(size=(*shape, len(rows)))[..., group] for group in groups) / np.sqrt(3)
        enough = (drawn[..., (own.mother != "0").to_numpy()] > 1).sum(axis=-1) >= 2
        columns[rows] = drawn[np.arange(count), enough.argmax(axis=1)].T
    return columns


def null_traits(people: pd.DataFrame, count: int, statistic: str, rng: np.random.Generator) -> pd.DataFrame:
    """Affection in ascertained families for npl. For the others: normal, ascertained, skewed and binary in turn."""
    random, chosen = (liabilities(people, count, rng, ascertained) for ascertained in (False, True))
    kinds = [1 * (chosen > 1)] if statistic == "npl" else [random, chosen, np.exp(chosen), 1 * (chosen > 1)]
    columns = {f"null{index}": kinds[index % len(kinds)][:, index] for index in range(count)}
    return pd.concat([people[["family", "id", "father", "mother"]], pd.DataFrame(columns)], axis=1)


def false_positives(design: str, seeds: range, traits: int, statistics: list[str]) -> pd.DataFrame:
    rows = []
    for seed in seeds:
        genotypes, people, where = simulated(design, seed)
        for statistic in statistics:
            table = null_traits(people, traits, statistic, np.random.default_rng([seed, 1]))
            result = api.linkage(genotypes, table, where, statistic=statistic, seed=seed, jobs=1)
            wrong = len(result.relationships)
            rows += [
                (statistic, own.z.mean(), 100 * (own.p < 0.025).mean(), 100 * (own.p_genomewide.min() < 0.05), wrong)
                for _, own in result.scan.groupby("trait")
            ]
    columns = ["statistic", "mean z", "% p < 0.025", "% genome-wide p < 0.05", "wrong relationships"]
    groups = pd.DataFrame(rows, columns=columns).groupby("statistic", sort=False)
    return groups.mean().assign(scans=groups.size())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS), help=", ".join([*DESIGNS, MICE]))
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--traits", type=int, default=20, help="for each simulated set of genotypes")
    parser.add_argument("--statistics", nargs="+", default=["npl", "score", "he"])
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    for design in given.designs:
        seeds = range(given.first_seed, given.first_seed + given.seeds)
        table = false_positives(design, seeds, given.traits, given.statistics)
        print(table.round(2).rename_axis(design).reset_index().to_string(index=False), flush=True)


if __name__ == "__main__":
    main()
