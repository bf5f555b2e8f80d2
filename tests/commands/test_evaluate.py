import json
import re
from html import escape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from qtlcli import memory
from tests.support import QUICK, csvs, table

FORECAST = "predicted,percentile,rank,rank_low,rank_high,value_low,value_high,lower,upper,p1,p2,p3,p4,p5"


@pytest.fixture
def evaluate(qtlcli, cross, tmp_path):
    def run(*flags, code=0, out="out"):
        return qtlcli("evaluate", "-c", cross / "config.yaml", *QUICK, "-o", tmp_path / out, *flags, code=code)

    return run


@pytest.fixture
def phenotypes(cross):
    return pd.read_csv(cross / "phenotypes.csv")


def test_the_default_run_writes_what_the_interface_promises(evaluate, tmp_path):
    evaluate()
    out = tmp_path / "out"
    headers = {name: content.decode().partition("\n")[0] for name, content in csvs(out).items()}
    assert (
        headers["predictions.csv"]
        == f"trait,model,repeat,fold,id,observed,observed_percentile,observed_rank,{FORECAST}"
    )
    assert headers["scores.csv"] == (
        "trait,model,n,correlation,value_correlation,auc,mad,accuracy,recall,radius,f,markers,coverage,width,brier"
    )
    assert headers["qtl.csv"] == (
        "trait,method,order,marker,chromosome,position,position_low,position_high,statistic,effect,"
        "increasing_allele,variance_explained,p_genomewide,stability,equivalent_markers,lod,se,dominance,p"
    )
    assert headers["scan.csv"] == "trait,method,marker,chromosome,position,statistic,threshold"
    assert headers["table5.csv"] == "trait,nd,cim,mr,sml,bayes"
    record = json.loads((out / "run.json").read_text())
    visible = {str(path.relative_to(out)) for path in out.rglob("*.*") if ".qtlcli" not in path.parts}
    assert record["status"] == "ok" and set(record["outputs"]) == visible and "figures/figure1.pdf" in visible
    assert not re.search(r'(src|href)="(?!data:|#)', (out / "report.html").read_text())

    rows = pd.read_csv(out / "predictions.csv").query("trait == 'trait1' and model == 'nd-lr'")
    score = pd.read_csv(out / "scores.csv").query("trait == 'trait1' and model == 'nd-lr'").iloc[0]
    hit, length = (
        rows["observed_rank"].between(rows["rank_low"], rows["rank_high"]),
        rows["rank_high"] - rows["rank_low"] + 1,
    )
    assert score[["recall", "radius", "f"]].tolist() == pytest.approx(
        [hit.mean(), 10 * length.mean(), (2 * hit / (1 + length)).mean()]
    )


def test_jobs_and_row_order_change_nothing(evaluate, cross, tmp_path):
    evaluate("--no-report", "-j1", out="one")
    for name in ("genotypes", "phenotypes", "map"):
        pd.read_csv(cross / f"{name}.csv").sample(frac=1, random_state=1).to_csv(tmp_path / f"{name}.csv", index=False)
    evaluate("--no-report", "-j3", *(f"--{name}={tmp_path}/{name}.csv" for name in ("genotypes", "phenotypes", "map")))
    assert csvs(tmp_path / "one") == csvs(tmp_path / "out")


def test_repeats_have_a_spread_and_their_folds_can_be_reused(evaluate, tmp_path):
    evaluate("--model=nd-lr", "--repeats=3", "--no-report", out="first")
    evaluate("--model=nd-lr", "--folds-file", tmp_path / "first/folds.csv", "--no-report")
    assert csvs(tmp_path / "first") == csvs(tmp_path / "out")
    assert set(csvs(tmp_path / "out")) == {"scores.csv", "predictions.csv", "folds.csv", "comparison.csv", "table3.csv"}
    assert (pd.read_csv(tmp_path / "out/scores.csv")["correlation_sd"] > 0).all()


def test_groups_stay_whole_and_the_summary_says_what_was_tested(evaluate, phenotypes, tmp_path):
    phenotypes.assign(family=np.arange(80) % 6).to_csv(tmp_path / "p.csv", index=False)
    said = evaluate("--phenotypes", tmp_path / "p.csv", "--group=family", "--model=svr", "--no-report").stderr
    assert (pd.read_csv(tmp_path / "out/folds.csv").groupby(np.arange(80) % 6)["repeat1"].nunique() == 1).all()
    assert "Each family was held out whole" in said


def test_covariates_are_removed(evaluate, phenotypes, tmp_path):
    site, dose = np.arange(80) % 3, np.arange(80) % 7
    extra = {
        "trait1": phenotypes["trait1"] + 50 * (site == 1) + 9 * dose,
        "site": site,
        "dose": dose,
        "twice": 2 * dose,
    }
    phenotypes.assign(**extra).to_csv(tmp_path / "p.csv", index=False)
    flags = ["--phenotypes", tmp_path / "p.csv", "--covariate=site", "--covariate=dose", "--covariate=twice"]
    assert "Dropped the covariate 'twice'" in evaluate(*flags, "--model=gblup", "--no-report").stderr
    assert pd.read_csv(tmp_path / "out/scores.csv")["value_correlation"][0] > 0.6


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--trait=trait11", "Did you mean 'trait1'"),
        ("--model=ndlr", "Did you mean 'nd-lr'"),
        ("--set=rank=3", "Did you mean 'ranks'"),
        ("--set=cv.folds=81", "cannot fill 81 folds"),
        ("--set=cv.inner_folds=70", "too few for"),
        ("--covariate=age", "no covariate column 'age'"),
        ("--genotypes=absent.csv", "Cannot read absent.csv"),
        ("--jobs=0", "bad value for jobs"),
    ],
)
def test_bad_input_leaves_nothing_behind(flag, message, evaluate, tmp_path):
    assert message in evaluate(flag, code=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_job_too_large_for_memory_is_refused(evaluate, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 1e6)
    assert re.search(r"needs about [\d.]+ GB.*--model", evaluate(code=2).stderr)


def test_one_bad_trait_does_not_stop_the_others(evaluate, phenotypes, tmp_path):
    phenotypes.assign(flat=1, twin=phenotypes["trait2"]).to_csv(tmp_path / "p.csv", index=False)
    flags = ["--phenotypes", tmp_path / "p.csv", "--covariate=trait2", "--model=gblup", "--no-report"]
    said = evaluate(*flags, code=1).stderr
    assert "flat failed: 1 distinct value" in said and "twin failed: in fold 1, no variation" in said
    assert pd.read_csv(tmp_path / "out/scores.csv")["trait"].tolist() == ["trait1"]
    assert json.loads((tmp_path / "out/run.json").read_text())["status"] == "partial"


def test_users_text_stays_text(qtlcli, cross, phenotypes, tmp_path):
    names = ["<b>x</b>", "=1+1", "a|b", "$x$", "../x"]
    ids = dict(zip(phenotypes["id"], [*names, '@"q",r', "'=2"]))
    pd.read_csv(cross / "genotypes.csv", index_col=0).rename(index=ids).add_prefix("=<i>").to_csv(tmp_path / "g.csv")
    pd.DataFrame(dict.fromkeys(names, phenotypes.set_index("id")["trait1"].rename(index=ids))).to_csv(
        tmp_path / "p.csv"
    )
    files, out = ["--genotypes", tmp_path / "g.csv", "--phenotypes", tmp_path / "p.csv", *QUICK], tmp_path / "out"
    qtlcli("evaluate", *files, "-o", out)
    page, markdown = (out / "report.html").read_text(), (out / "tables.md").read_text()
    assert "<b>" not in page + markdown and "<i>" not in page + markdown and escape(names[0]) in page
    assert r"a\|b" in markdown and r"\$x\$" in markdown
    drawn = "".join(ElementTree.parse(out / "figures/figure1.svg").getroot().itertext())
    assert all(name in drawn for name in names)
    assert len(list(out.glob("figures/scan*.pdf"))) == 5 and {path.name for path in tmp_path.iterdir()} == {
        "g.csv",
        "p.csv",
        "out",
    }
    for path in out.glob("*.csv"):
        assert not pd.read_csv(path, dtype=str, header=None).stack().dropna().str.match("[=@+]").any()
    assert (
        "Left out"
        not in qtlcli(
            "evaluate",
            *files,
            "--model=gblup",
            "--folds-file",
            out / "folds.csv",
            "-o",
            tmp_path / "again",
            "--no-report",
        ).stderr
    )
    qtlcli("discretize", *files, "--trait==1+1", "-o", tmp_path / "ranks.csv")
    assert len(table(qtlcli("discretize", *files[:2], "--phenotypes", tmp_path / "ranks.csv", "--trait==1+1"))) == 80
