"""Intervals, ranks and p-values where the simple theory does not hold."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from qtlcli import api

GENOMIC = ["--model=gblup", "--model=nd-bayes"]


@pytest.fixture
def analyse(qtlcli, tmp_path):
    def run(command, dosages, traits, *flags):
        ids = pd.Index([f"L{line}" for line in range(len(dosages))], name="id")
        pd.DataFrame(dosages, ids).add_prefix("m").to_csv(tmp_path / "g.csv")
        pd.DataFrame(traits, ids).to_csv(tmp_path / "p.csv")
        files = ["--genotypes", tmp_path / "g.csv", "--phenotypes", tmp_path / "p.csv", "--set=sweeps=300"]
        qtlcli(command, *files, *flags, "--no-report", "-o", tmp_path / command)
        if command == "select":
            return pd.read_csv(tmp_path / "select/qtl.csv")
        return pd.read_csv(tmp_path / "evaluate/scores.csv").groupby("model").mean(numeric_only=True)

    return run


@pytest.fixture
def random():
    return np.random.default_rng(8)


def heritable(dosages, random, count=8, noise=1.0):
    genetic = dosages[:, :5] @ random.normal(size=(5, count))
    return genetic / genetic.std(axis=0) + random.normal(0, noise, genetic.shape)


def named(values):
    return {f"t{index}": column for index, column in enumerate(values.T)}


def test_intervals_hold_on_a_skewed_trait(analyse, random):
    dosages = random.integers(0, 3, (150, 40))
    scores = analyse("evaluate", dosages, named(np.exp(0.7 * heritable(dosages, random))), *GENOMIC, "--model=svr")
    assert scores["coverage"].between(0.87, 0.93).all()


def test_ranks_are_right_when_most_values_tie(analyse, random, tmp_path):
    dosages = random.integers(0, 3, (150, 40))
    score = np.digitize(
        (latent := heritable(dosages, random, noise=0.4)) - latent.mean(axis=0), [0.2, 0.8, 1.2, 1.5, 1.8]
    )
    scores, rows = (
        analyse("evaluate", dosages, named(score), *GENOMIC, "--set=cv.folds=5"),
        pd.read_csv(tmp_path / "evaluate/predictions.csv"),
    )
    commonest = (
        rows.groupby("trait")["observed_rank"].agg(lambda ranks: ranks.value_counts(normalize=True).max()).mean()
    )
    assert (scores["accuracy"] > commonest + 0.05).all()
    # Lines that score 0 share the lowest rank that is used, and its probability tells them from the rest.
    for _, own in rows.groupby("model"):
        chance = own.filter(regex=r"^p\d").to_numpy()[
            np.arange(len(own)), own.groupby(["trait", "fold"])["observed_rank"].transform("min") - 1
        ]
        assert roc_auc_score(own["observed"] == 0, chance) > 0.75


@pytest.mark.filterwarnings("ignore::qtlcli.api.AnalysisWarning")
@pytest.mark.parametrize(("effect", "covariates", "is_said"), [(3, [], True), (0, [], False), (3, ["sex"], False)])
def test_a_large_effect_of_sex_is_pointed_out(effect, covariates, is_said, random):
    sex = np.arange(80) % 2
    genotypes = pd.DataFrame(random.integers(0, 3, (80, 30))).add_prefix("m").rename("L{}".format)
    values = {"id": genotypes.index, "y": effect * sex + random.normal(size=80), "sex": np.array(["F", "M"])[sex]}
    result = api.evaluate(genotypes, pd.DataFrame(values), model="gblup", covariates=covariates)
    assert any("Sex explains" in warning for warning in result.warnings) == is_said


def test_intervals_hold_for_new_groups(analyse, random):
    family = np.arange(240) % 24
    dosages = random.binomial(2, random.uniform(0.1, 0.9, (24, 60))[family])
    traits = named(heritable(dosages, random, 12) + random.normal(0, 1.2, (24, 12))[family]) | {"family": family}
    scores = analyse("evaluate", dosages, traits, *GENOMIC, "--model=nd-lr", "--group=family")
    assert scores["coverage"].between(0.86, 0.94).all() and (scores["within_group_correlation"] > 0.2).all()


@pytest.mark.parametrize("ploidy", [4, 6])
def test_polyploid_dosages_count_in_every_step(ploidy, analyse, random):
    """No line is homozygous at the locus, so reading its dosages as a diploid's three classes would lose it."""
    dosages = random.integers(0, ploidy + 1, (200, 30))
    dosages[:, 4] = random.integers(1, ploidy, 200)
    traits = {"y": 2.0 * dosages[:, 4] + random.normal(0, 0.5, 200)}
    best = np.corrcoef(dosages[:, 4], traits["y"])[0, 1]
    scores = analyse("evaluate", dosages, traits, *GENOMIC, "--model=svr")
    assert (scores["value_correlation"] > best - 0.04).all()
    loci = analyse("select", dosages, traits, "--method=fcbf", "--method=mr").query("order == 1")
    assert loci["marker"].tolist() == ["m4", "m4"] and (loci["increasing_allele"] == ploidy).all()
    np.testing.assert_allclose(loci["effect"], ploidy, rtol=0.05)  # half the difference between the homozygotes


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


def test_an_overdominant_locus_is_significant_in_an_f2(qtlcli, random, tmp_path):
    qtlcli("simulate", "cross", "--type=f2", "--markers=60", "--chromosomes=3", "-o", tmp_path)
    calls = pd.read_csv(tmp_path / "genotypes.csv", index_col=0)["C2M10"]
    (3.0 * (calls == "H") + random.normal(size=150)).rename("y").to_csv(tmp_path / "phenotypes.csv")
    qtlcli("select", "-c", tmp_path / "config.yaml", "--method=mr", "--no-report", "-o", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/qtl.csv", index_col="marker").loc["C2M10", "p_genomewide"] < 0.01
