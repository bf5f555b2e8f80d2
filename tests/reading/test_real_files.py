"""Other people's files, read as they are."""

import pandas as pd
import pytest

from qtlcli.config.schema import Data
from qtlcli.io.genotypes.read import embedded_phenotypes, read_genotypes
from tests.support import QUICK, csvs

DATA_SETS = {
    "wheat": ("wheat/genotypes.csv.gz", "wheat/phenotypes.csv", 599),
    "mice": ("mice/mice.bed", "mice/phenotypes.csv", 1814),
    "wgaim": ("formats/genoCxR.csv", "formats/phenoCxR.csv", 90),
    "hapmap": ("formats/mdp_genotype_test.hmp.txt.gz", "formats/mdp_traits.txt", 279),
    "gapit": ("formats/mdp_numeric.txt.gz", "formats/mdp_traits.txt", 279),
}


@pytest.mark.parametrize("name", DATA_SETS)
def test_evaluate_runs(name, qtlcli, shared, tmp_path):
    genotypes, phenotypes, lines = DATA_SETS[name]
    files = ["--genotypes", shared / "real" / genotypes, "--phenotypes", shared / "real" / phenotypes]
    qtlcli("evaluate", *files, *QUICK, "--model=gblup", "--model=nd-lr", "--no-report", "-o", tmp_path)
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert scores["n"].max() == lines and scores["value_correlation"].max() > 0.3


def test_the_listeria_layouts_agree(qtlcli, shared, tmp_path):
    results = []
    for genotypes, phenotypes in (("", ""), ("_rot", "_rot"), ("_gen", "_phe")):
        files = [f"--genotypes={shared}/real/formats/listeria{genotypes}.csv"]
        files += [f"--phenotypes={shared}/real/formats/listeria{phenotypes}.csv"] if genotypes else []
        qtlcli("evaluate", *files, *QUICK, "--no-report", "-o", tmp_path)
        results.append(csvs(tmp_path))
    assert results[0] == results[1] == results[2]
    assert "5(" in pd.read_csv(tmp_path / "table5.csv").loc[0, "cim"]


def test_the_maize_vcf_joins_through_aliases(qtlcli, shared, tmp_path):
    from cyvcf2 import VCF

    folder = shared / "real/formats"
    files = ["--genotypes", folder / "maize_chr9.vcf.gz", "--phenotypes", folder / "mdp_traits.txt"]
    assert "nearly match" in qtlcli("check", *files, code=2).stderr
    aliases = {sample.split(":")[0]: sample for sample in VCF(str(files[1])).samples}
    (tmp_path / "a.csv").write_text("".join(f"{sample},{name}\n" for name, sample in aliases.items()))
    assert "Joined:" in qtlcli("check", *files, "--aliases", tmp_path / "a.csv").stdout


def test_structure_is_a_covariate_file_with_a_collinear_column(qtlcli, shared):
    names = {"genotypes": "numeric.txt.gz", "map": "SNP_information.txt.gz", "phenotypes": "traits.txt"}
    names["covariates-file"] = "population_structure.txt"
    shown = qtlcli("check", *(f"--{flag}={shared}/real/formats/mdp_{name}" for flag, name in names.items())).stdout
    assert "taken as bp" in shown and "Dropped the covariate 'Q3'" in shown and "Traits: EarHT, dpoll, EarDia" in shown


@pytest.mark.parametrize(
    ("name", "shape", "alleles", "cross"),
    [
        ("iron.zip", (66, 284), ["S", "B"], "f2"),
        ("grav2.zip", (234, 162), ["L", "C"], "ril"),
        ("hyper.csv", (174, 250), ["A", "B"], None),
        ("listeria_letters.csv", (133, 120), ["C", "B"], None),
    ],
)
def test_crosses_from_r_are_read_whole(name, shape, alleles, cross, qtlcli, shared):
    path = shared / "real/crosses" / name
    genotypes = read_genotypes(path, Data())
    assert (genotypes.calls.shape, genotypes.alleles[0].tolist(), genotypes.cross) == (shape, alleles, cross)
    assert genotypes.map.placed.all() and f"Joined: {shape[1]} lines" in qtlcli("check", "--genotypes", path).stdout


def test_listeria_s_letters_give_the_calls_of_its_codes(shared):
    letters, codes = (shared / "real" / name for name in ("crosses/listeria_letters.csv", "formats/listeria.csv"))
    assert (read_genotypes(letters, Data()).calls == read_genotypes(codes, Data()).calls).all()


def test_iron_s_x_agrees_with_its_sex_and_direction(shared):
    path = str(shared / "real/crosses/iron.zip")
    genotypes, table = read_genotypes(path, Data()), embedded_phenotypes(path, Data())
    x = pd.DataFrame(genotypes.calls[genotypes.map.chromosome == "X"].T, genotypes.ids)
    design = pd.DataFrame(table.columns).set_index("id")
    seen = {kind: set(x.loc[rows.index].stack()) - {255} for kind, rows in design.groupby(["sex", "pgm"])}
    males = {("male", "0"): {0, 240}, ("male", "1"): {0, 240}}
    assert seen == {("female", "0"): {0, 120}, ("female", "1"): {120, 240}} | males
