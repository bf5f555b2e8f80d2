"""Intervals, ranks and p-values where the simple theory does not hold."""

import numpy as np
import pandas as pd
import pytest

GENOMIC = ["--model=gblup", "--model=nd-bayes"]


@pytest.fixture
def analyse(qtlcli, tmp_path):
    def run(command, dosages, traits, *flags):
        ids = pd.Index([f"L{line}" for line in range(len(dosages))], name="id")
        pd.DataFrame(dosages, ids).add_prefix("m").to_csv(tmp_path / "g.csv")
        pd.DataFrame(traits, ids).to_csv(tmp_path / "p.csv")
        files = ["--genotypes", tmp_path / "g.csv", "--phenotypes", tmp_path / "p.csv", "--set=sweeps=300"]
        qtlcli(command, *files, *flags, "--no-report", "-o", tmp_path / "out")
        if command == "select":
            return pd.read_csv(tmp_path / "out/qtl.csv")
        return pd.read_csv(tmp_path / "out/scores.csv").groupby("model").mean(numeric_only=True)

    return run


@pytest.fixture
def random():
    return np.random.default_rng(8)


def heritable(dosages, random, count=8):
    genetic = dosages[:, :5] @ random.normal(size=(5, count))
    return genetic / genetic.std(axis=0) + random.normal(size=genetic.shape)


def named(values):
    return {f"t{index}": column for index, column in enumerate(values.T)}


def test_intervals_hold_on_a_skewed_trait(analyse, random):
    dosages = random.integers(0, 3, (150, 40))
    scores = analyse("evaluate", dosages, named(np.exp(0.7 * heritable(dosages, random))), *GENOMIC, "--model=svr")
    assert scores["coverage"].between(0.87, 0.93).all()


def test_ranks_are_right_when_most_values_tie(analyse, random):
    dosages = random.integers(0, 3, (150, 40))
    score = np.digitize((latent := heritable(dosages, random)) - latent.mean(axis=0), [0.2, 0.8, 1.4, 2.0])
    assert (analyse("evaluate", dosages, named(score), *GENOMIC)["accuracy"] > 0.5).all()


def test_intervals_allow_for_many_covariates(analyse, random):
    dosages = random.integers(0, 3, (150, 40))
    traits = named(heritable(dosages, random)) | {"block": np.arange(150) % 30}
    assert analyse("evaluate", dosages, traits, *GENOMIC, "--covariate=block")["coverage"].between(0.86, 0.94).all()


def test_a_panel_is_calibrated_without_its_flanking_markers(qtlcli, tmp_path):
    sizes = ["--markers=120", "--chromosomes=2", "--traits=6", "--loci=1", "--heritability=0.9", "--missing=0.25"]
    qtlcli("simulate", "cross", *sizes, "-o", tmp_path)
    qtlcli("evaluate", "-c", tmp_path / "config.yaml", "--model=nd-lr-selected", "--no-report", "-o", tmp_path / "out")
    assert 0.87 <= pd.read_csv(tmp_path / "out/scores.csv")["coverage"].mean() <= 0.93


def test_mild_structure_makes_no_loci(analyse, random):
    group = np.arange(300) % 2
    frequencies = (random.uniform(0.15, 0.85, 1000) + random.normal(0, 0.06, (2, 1000))).clip(0.02, 0.98)
    traits = named(2 * group[:, None] + random.normal(size=(300, 10)))
    loci = analyse("select", random.binomial(2, frequencies[group]), traits, "--method=mr")
    assert loci["trait"].nunique() == 10 and loci.query("p_genomewide < 0.05")["trait"].nunique() <= 2


def test_an_effect_is_not_shrunk_by_a_correlated_covariate(analyse, random):
    dosages = random.binomial(2, 0.5, (400, 30))
    traits = {"y": dosages[:, 3] + random.normal(0, 0.5, 400), "dose": dosages[:, 3] + random.normal(0, 0.7, 400)}
    loci = analyse("select", dosages, traits, "--method=mr", "--covariate=dose")
    assert loci.set_index("marker").loc["m3", "effect"] == pytest.approx(1, abs=0.15)


def test_an_overdominant_locus_is_supported_in_an_f2(qtlcli, random, tmp_path):
    qtlcli("simulate", "cross", "--type=f2", "--markers=60", "--chromosomes=3", "-o", tmp_path)
    calls = pd.read_csv(tmp_path / "genotypes.csv", index_col=0)["C2M10"]
    (3.0 * (calls == "H") + random.normal(size=150)).rename("y").to_csv(tmp_path / "phenotypes.csv")
    qtlcli("select", "-c", tmp_path / "config.yaml", "--method=mr", "--no-report", "-o", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/qtl.csv", index_col="marker").loc["C2M10", "p_genomewide"] < 0.01
