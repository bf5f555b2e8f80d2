"""`make accuracy`: predictions and coverage on real data, and loci on traits simulated over real genotypes."""

import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import decisions, prediction
from benchmarks.loci import designs, stepwise
from benchmarks.measure import REAL, chosen, real, shared, show
from qtlcli.analyses.inputs import load_cohort
from qtlcli.config import load_settings
from qtlcli.markers.genome import Genome
from qtlcli.markers.imputation import learn_imputer
from qtlcli.prediction.models import MODELS
from qtlcli.qtl.methods import METHODS
from qtlcli.workflows import evaluate, select

SCRATCH = tempfile.TemporaryDirectory()
HERE = Path(SCRATCH.name)
EFFECTS = {
    "gamma(3)": lambda random: random.gamma(3, size=6),
    "uniform(0.5, 1.5)": lambda random: random.uniform(0.5, 1.5, 6),
    "normal": lambda random: random.normal(size=6),
}


def run(workflow, name, keys):
    out = HERE / workflow.__name__
    workflow.run(load_settings(overrides=keys | {"out": str(out), "report": False}))
    return pd.read_csv(out / name)


def predictions():
    """On the supplied folds."""
    for name in REAL:
        keys = real(name) | {"cv.folds_file": str(shared() / "real" / name / "folds.csv"), "models": list(MODELS)}
        scores = run(evaluate, "scores.csv", keys).rename(columns={"model": name})
        show(scores.groupby(name, sort=False)[["value_correlation", "f", "recall", "radius", "coverage"]].mean())


def simulate(effects, count, seed, heritability=0.6, transform=lambda values: values):
    """Traits with six loci at markers at least 40 cM apart. Returns the config keys, and the loci."""
    settings, random = load_settings(overrides=real("barley")), np.random.default_rng(seed)
    cohort = load_cohort(settings)
    genome = Genome(cohort.population.genotypes, learn_imputer(cohort.population.genotypes))
    axis, traits, truth = 1e4 * genome.chromosome + genome.map.position, {}, {}
    while len(traits) < count:
        loci = random.choice(len(axis), 6, replace=False)
        if np.diff(np.sort(axis[loci])).min() >= 40:
            genetic = effects(random) * random.choice([-1, 1], 6) @ genome.dosages.centred(genome.order[loci])
            noise = random.normal(0, np.sqrt(1 - heritability), len(genetic))
            name = f"t{len(traits)}"
            traits[name] = transform(genetic / genetic.std() * np.sqrt(heritability) + noise)
            truth[name] = list(zip(genome.map.chromosome[loci], genome.map.position[loci]))
    pd.DataFrame(traits, cohort.values.ids).to_csv(HERE / "traits.csv", index_label="id")
    return real("barley") | {"data.phenotypes": str(HERE / "traits.csv")}, truth


def skewed():
    """Log-normal traits."""
    keys, _ = simulate(EFFECTS["gamma(3)"], 20, seed=11, transform=np.exp)
    scores = run(evaluate, "scores.csv", keys | {"models": list(MODELS)}).rename(columns={"model": "log-normal"})
    show(scores.groupby("log-normal", sort=False)[["value_correlation", "coverage", "width"]].mean())


def methods():
    """A hit is within 10 cM, and a true locus counts once."""
    for name, effects in EFFECTS.items():
        keys, truth = simulate(effects, 100, seed=12)
        found, rows = run(select, "qtl.csv", keys | {"methods": list(METHODS)}), {}
        found = found[(found["method"] != "scan") | (found["p_genomewide"] < 0.05)]  # its others are only suggestive
        for method, listed in found.groupby("method", sort=False):
            hits = sum(
                ((own["chromosome"] == chromosome) & ((own["position"] - position).abs() <= 10)).any()
                for trait, own in listed.groupby("trait")
                for chromosome, position in truth[trait]
            )
            precision, recall = hits / len(listed), hits / (6 * len(truth))
            rows[method] = {
                "precision": precision,
                "recall": recall,
                "f": 2 * precision * recall / (precision + recall),
            }
        show(pd.DataFrame(rows).T.rename_axis(name))


def noise():
    """The share of traits with no loci that get any."""
    keys, truth = simulate(EFFECTS["normal"], 300, seed=13, heritability=0)
    found = run(select, "qtl.csv", keys | {"methods": list(METHODS)})
    significant = found[found["p_genomewide"] < 0.05]
    counts = {
        name: rows.groupby("method")["trait"].nunique() for name, rows in (("listed", found), ("p < 0.05", significant))
    }
    table = pd.DataFrame(counts)
    table.loc["any method"] = found["trait"].nunique(), significant["trait"].nunique()
    show(table / len(truth))


if __name__ == "__main__":
    logging.basicConfig(handlers=[logging.NullHandler()])
    for part in chosen(
        {
            part.__name__: part
            for part in (predictions, skewed, *prediction.PARTS, *decisions.PARTS, methods, noise, designs, stepwise)
        }
    ):
        part()
