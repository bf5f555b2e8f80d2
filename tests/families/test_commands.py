"""The two commands, from simulated symptoms to a scan."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qtlcli.analyses.job import start_job
from qtlcli.analyses.linkage import linkage
from qtlcli.config import load_settings

ROOT = Path(__file__).parents[2]
MODELS = ["full_exp", "full_log", "bdt_exp", "bdt_log"]
QUICK = "--no-report", "--set", "adtree.repeats=2", "--set", "linkage.permutations=100"


@pytest.fixture(scope="module")
def simulated(qtlcli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("families")
    size = "--populations", 1, "--families", 25, "--pedigrees", 8, "--markers", 60, "--max-sibs", 4
    qtlcli("simulate", "families", *size, "--missing", 0.03, "-o", folder)
    return folder


@pytest.fixture
def study(qtlcli, simulated, tmp_path):
    class Study:
        folder = Path(shutil.copytree(simulated, tmp_path / "data"))

        def edit(self, name, change):
            table = pd.read_csv(self.folder / f"{name}.csv", dtype=str, keep_default_na=False)
            change(table).to_csv(self.folder / f"{name}.csv", index=False)

        def run(self, command, *flags, code=0, quick=QUICK):
            self.out = tmp_path / command
            self.log = qtlcli(
                command, "-c", self.folder / "config.yaml", "-o", self.out, *quick, *flags, code=code
            ).stderr
            return self.out

        def scan(self, *flags, code=0):
            out = self.run("linkage", "--trait", "affected", *flags, code=code)
            return pd.read_csv(out / "scan.csv", dtype={"chromosome": str}) if code < 2 else None

    return Study()


def test_the_sample_goes_from_symptoms_to_its_planted_loci(qtlcli, tmp_path):
    config = "-c", ROOT / "configs" / "families.yaml"
    qtlcli("adtree-score", *config, "-o", tmp_path / "scores")
    qtlcli("linkage", *config, "--phenotypes", tmp_path / "scores" / "scores.csv", "-o", tmp_path / "scan")
    scores = pd.read_csv(tmp_path / "scores" / "scores.csv")
    assert list(scores) == ["id", "family", "father", "mother", "sex", "population", *MODELS]
    assert scores[MODELS].abs().le(1).all(axis=None)
    relevance = pd.read_csv(tmp_path / "scores" / "relevance.csv").query("relevant == 1 and model == 'full_exp'")
    assert set("efh") <= set(relevance.feature) <= set("bcdefgh")
    scan = pd.read_csv(tmp_path / "scan" / "scan.csv")
    assert (
        ",".join(scan)
        == "population,trait,marker,chromosome,position,beta,z,lod,z_traditional,p,p_genomewide,statistic,information"
    )
    assert scan.trait.unique().tolist() == MODELS
    best = scan.loc[scan.p.idxmin()]
    truth = pd.read_csv(ROOT / "sample_data" / "families" / "truth.csv", index_col="chromosome")
    assert abs(best.position - truth.position[best.chromosome]) < 30
    assert best.marker in set(pd.read_csv(tmp_path / "scan" / "table3.csv").marker)
    assert best.marker in (tmp_path / "scan" / "report.html").read_text()


def test_outputs_do_not_depend_on_jobs_or_row_order(study):
    def outputs(jobs):
        scores = study.run("adtree-score", "-j", jobs)
        scan = study.run("linkage", "-j", jobs, "--phenotypes", scores / "scores.csv", "--write-ibd")
        return {path.name: path.read_bytes() for folder in (scores, scan) for path in folder.glob("*.csv")}

    before = outputs(1)
    for name in ("phenotypes", "genotypes", "map"):
        study.edit(name, lambda table: table.sample(frac=1, random_state=1))
    study.edit("genotypes", lambda table: table[["id", *random.Random(1).sample(list(table)[1:], 60)]])
    assert len(before) == 12 and outputs(2) == before


def test_relatives_labels_are_never_used_and_the_unlabelled_are_scored(study):
    before = (study.run("adtree-score") / "scores.csv").read_bytes()
    study.edit("phenotypes", lambda table: table.assign(affected=table.affected.where(table.father == "0", "")))
    assert (study.run("adtree-score") / "scores.csv").read_bytes() == before


def test_one_bad_population_or_trait_does_not_stop_the_rest(study):
    study.edit(
        "phenotypes", lambda table: table.assign(affected=table.affected.where(table.population != "extended", "0"))
    )
    scores = pd.read_csv(study.run("adtree-score", code=1) / "scores.csv")
    assert "'extended' failed: it has 0 affected" in study.log
    assert (scores.full_exp.isna() == (scores.population == "extended")).all()
    assert set(study.scan(code=1).population) == {"nuclear_1"}
    assert json.loads((study.out / "run.json").read_text())["status"] == "partial"


def test_ids_that_repeat_between_families_join_as_family_and_id(study):
    before = study.scan()
    study.edit("phenotypes", lambda t: t.assign(**{c: t[c].str.split("-").str[-1] for c in ("id", "father", "mother")}))
    pd.testing.assert_frame_equal(study.scan(), before)
    study.edit("genotypes", lambda table: table.head(3).assign(id=["1", "2", "3"]))
    study.scan(code=2)
    assert "FAMILY_ID" in study.log


def undiagnosed_founders(table):
    return table.assign(affected=table.affected.where(table.father != "0", ""))


def test_parents_need_no_row_and_the_family_no_column(study):
    study.edit("phenotypes", undiagnosed_founders)
    before = study.scan()
    study.edit("phenotypes", lambda table: table[table.father != "0"].drop(columns="family"))
    pd.testing.assert_frame_equal(study.scan(), before)


def test_absent_parents_are_untyped_parents(study):
    study.edit("phenotypes", undiagnosed_founders)
    people = pd.read_csv(study.folder / "phenotypes.csv")
    founders = people.id[people.father == "0"]
    study.edit("genotypes", lambda table: table[~table.id.isin(founders)])
    before = study.scan()
    assert "the Hardy-Weinberg test is skipped" in study.log
    study.edit("phenotypes", lambda table: table[~table.id.isin(founders)])
    pd.testing.assert_frame_equal(study.scan(), before)


def test_a_ped_file_gives_the_same_scan_as_tables(study):
    before = study.scan()
    people, calls = (pd.read_csv(study.folder / f"{name}.csv", dtype=str) for name in ("phenotypes", "genotypes"))
    pairs = calls.drop(columns="id").replace({"0": "1/1", "1": "1/2", "2": "2/2"}).fillna("0/0")
    pd.concat([people.iloc[:, :5], pairs], axis=1).to_csv(study.folder / "s.ped", sep=" ", index=False, header=False)
    (study.folder / "s.dat").write_text("".join(f"M {marker}\n" for marker in pairs))
    files = "--ped", study.folder / "s.ped", "--dat", study.folder / "s.dat"
    study.scan(*files, code=2)
    pd.testing.assert_frame_equal(study.scan(*files, "--set", "data.genotypes="), before)


def test_base_pairs_are_never_read_as_centimorgans(study):
    before = study.scan()
    study.edit("map", lambda table: table.assign(position=(table.position.astype(float) * 1e6).round().astype(int)))
    study.scan(code=2)
    assert "base pairs" in study.log
    pd.testing.assert_frame_equal(study.scan("--set", "linkage.cm_per_mb=1"), before)


def test_dropped_markers_and_mendelian_errors_are_reported(study):
    def spoil(calls):
        calls["C01R0001"] = "1"
        calls.loc[:2, "C01R0002"] = ["0", "0", "2"]
        return calls

    study.edit("genotypes", spoil)
    study.edit("map", lambda table: table.replace({"chromosome": {"10": "X", "9": "23"}}))
    study.edit("map", lambda table: table.assign(position=table.position.where(table.index != 4, table.position[3])))
    scan = study.scan("--locus", "C01R0001", "--locus", "3:296")
    status = pd.read_csv(study.out / "hwe.csv").query("population == 'nuclear_1'").set_index("marker").status
    assert status["C01R0001"] == "failed" and sorted(status[["C01R0004", "C01R0005"]]) == ["kept", "thinned"]
    assert set(scan.query("population == 'nuclear_1'").marker) == set(status.index[status == "kept"])
    assert "X" not in set(scan.chromosome) and "23" in set(scan.chromosome) and "Skipped chromosome X" in study.log
    assert "1 Mendelian error, each of which blanks that marker in that family: C01R0002 in family N1F001" in study.log
    assert pd.read_csv(study.out / "table3.csv").marker.tolist() == ["C01R0002", "C03R0018"] * 3
    study.scan("--locus", "X:5", code=2)


def test_users_text_stays_text(study):
    names = {"e": "<b>x</b>", "f": "=1+1", "h": "$x$ a|b"}
    odd = {"population": {"extended": "../x", "nuclear_1": "<b>x</b>"}}
    study.edit(
        "phenotypes", lambda table: table.rename(columns=names).replace(odd).replace("^N1F", "=5%d,", regex=True)
    )
    study.edit("genotypes", lambda table: table.replace("^N1F", "=5%d,", regex=True))
    scores = study.run("adtree-score", quick=QUICK[1:])
    scan = study.run("linkage", "--phenotypes", scores / "scores.csv", "--trait", "bdt_log", "--write-ibd", quick=())
    for folder in (scores, scan):
        assert "<b>x" not in (folder / "report.html").read_text() + (folder / "tables.md").read_text()
        assert not any(path.read_text().count(",=") + path.read_text().count("\n=") for path in folder.glob("*.csv"))
    assert set(pd.read_csv(scan / "scan.csv").population) == {"../x", "<b>x</b>", "all"}
    sharing = pd.read_csv(scan / "ibd.csv")
    assert "'=5%d,001" in set(sharing.family)
    np.testing.assert_allclose(sharing.p0 + sharing.p1 + sharing.p2, 1, atol=1e-5)


def test_simulated_families_are_ascertained_and_obey_mendel(study):
    people = pd.read_csv(study.folder / "phenotypes.csv")
    children = people[(people.father != "0") & (people.population == "nuclear_1")]
    assert children.groupby("family").affected.sum().min() >= 2
    assert people[people.population == "extended"].groupby("family").affected.sum().min() >= 4
    assert (people.affected == people[[*"befh"]].all(axis=1) | people[[*"cdefgh"]].all(axis=1)).all()
    study.scan()
    assert "Mendelian" not in study.log


def test_finished_tasks_of_a_scan_are_taken_up_again(study, tmp_path):
    settings = load_settings(
        study.folder / "config.yaml", {"data.traits": ["affected", "a"], "linkage.permutations": 100}
    )
    scans = []
    for _ in range(2):
        with start_job(settings, tmp_path / "work") as job:
            scans.append(linkage(job).scan)
    assert len(list((tmp_path / "work").rglob("*.task"))) > 2
    pd.testing.assert_frame_equal(*scans)
