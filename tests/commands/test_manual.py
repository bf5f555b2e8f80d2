"""The commands that the README and the manual show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from qtlcli.config.load import keys, load_settings
from tests.support import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def shell(tmp_path):
    for name in ("configs", "sample_data"):
        (tmp_path / name).symlink_to(ROOT / name)

    def run(script):
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


def job(number):
    return blocks("docs/tutorial.md", "sh")[number - 1]


def quickly(script):
    """With fewer sweeps, and without the reports that the README's demo and the third job draw."""
    script = re.sub(r"qtlcli (evaluate|select) ", r"\g<0>--no-report ", script)
    return re.sub(r"qtlcli (evaluate|fit) ", r"\g<0>--set sweeps=200 ", script)


def has_the_documented_columns(folder, page):
    tables = re.findall(r"\| `(\w+\.csv)` \| `([\w,]+)`", (ROOT / page).read_text())
    return tables and all((folder / name).read_text().startswith(columns) for name, columns in tables)


def test_from_plots_to_the_best_tenth(shell, tmp_path):
    shell(quickly(job(1)))
    out = tmp_path / "results/1"
    assert has_the_documented_columns(out / "trial", "docs/trials.md")
    scores = pd.read_csv(out / "sites/scores.csv").groupby("model")["value_correlation"].mean()
    assert scores["nd-joint"] > scores["gblup"]
    assert len(pd.read_csv(out / "predicted.csv")) == 450 and pd.read_csv(out / "best/lines.csv")["chosen"].sum() == 15


def test_a_panel_and_crosses(shell, tmp_path):
    shell(quickly("".join([job(2), *blocks("docs/joint.md", "sh")])))
    out = tmp_path / "results/2"
    assert has_the_documented_columns(out / "crosses", "docs/choose.md")
    assert pd.read_csv(out / "panel.csv")["marker"].nunique() <= 50
    full, panel = (pd.read_csv(out / name / "lines.csv", index_col="id")["index"] for name in ("crosses", "progeny"))
    assert full.corr(panel) > 0.9 and (tmp_path / "results/panel/panel_size.csv").exists()


def test_from_a_cross_to_a_paper(shell, tmp_path):
    shell(job(3))
    assert "## Significant loci" in (tmp_path / "results/3/tables.md").read_text()
    assert all(
        (tmp_path / f"results/3/figures/{name}.pdf").exists() for name in ("scan_trait1", "genotypes_trait1", "loci")
    )


def test_from_symptoms_to_a_combined_scan(shell, tmp_path):
    smaller = job(4).replace(
        "simulate families", "simulate families --set families.markers=200 --set families.pedigrees=10"
    )
    shell(smaller.replace("adtree-score", "adtree-score --set adtree.repeats=1"))
    peak = pd.read_csv(tmp_path / "results/4/scan/peaks.csv").query("population == 'all'").iloc[0]
    assert peak["p_genomewide"] < 0.05 and peak["chromosome"] in set(
        pd.read_csv(tmp_path / "data/families/truth.csv")["chromosome"]
    )


@pytest.mark.parametrize("name", ["drops", "soynam"])
def test_the_configs_of_the_public_data(name, shared):
    data = load_settings(ROOT / f"configs/{name}.yaml").data
    assert all(
        (shared / "real" / name / Path(path).name).exists() for path in (data.genotypes, *data.phenotypes, data.map)
    )


def test_the_readme(shell, tmp_path):
    """Its `make` targets would install; .ci/run does that, and here `make demo` runs without its set-up."""
    commands = [line for block in blocks("README.md", "sh") for line in block.splitlines() if line.startswith("qtlcli")]
    venv = Path(sys.executable).parents[1]
    shell("\n".join([*commands, f"make -f {ROOT}/Makefile demo VENV={venv} -o {venv}/.installed"]))
    assert len(commands) >= 4 and "simulated" in (tmp_path / "results/demo/report.html").read_text()


def test_the_python_page(shell, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(blocks("docs/python.md", "python")))
    shell("python example.py > shown.txt")
    assert (tmp_path / "results/gblup/scores.csv").exists() and (tmp_path / "results/python/report.html").exists()
    assert "ndclassifier__C" in (tmp_path / "shown.txt").read_text()


def test_the_manual_names_only_real_keys():
    text = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    assert set(re.findall(r"`((?:data|cv|grid|loci|choose|adtree|linkage|families)\.(?!csv|mk)\w+)", text)) <= set(
        keys()
    )
