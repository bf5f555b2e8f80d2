"""The commands that the README and the manual show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from qtlcli.config.load import keys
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


def test_the_tutorial(shell, tmp_path):
    (tmp_path / "families.mk").write_text(*blocks("docs/tutorial.md", "make"))
    shell("".join(blocks("docs/tutorial.md", "sh")))
    out = tmp_path / "results/tutorial"
    values = pd.read_csv(ROOT / "sample_data/cross/phenotypes.csv").groupby("id")["trait1"].mean()
    for name in ("predicted.csv", "ranked.csv"):
        predicted = pd.read_csv(out / name, index_col="id").query("trait == 'trait1'")["predicted"]
        assert len(predicted) == 30 and predicted.corr(values) > 0.5
    assert pd.read_csv(out / "scan/scan.csv")["p_genomewide"].min() < 0.05


def test_the_readme(shell, tmp_path):
    """Its `make` targets would install; .ci/run does that, and here `make demo` runs without its set-up."""
    commands = [line for block in blocks("README.md", "sh") for line in block.splitlines() if line.startswith("qtlcli")]
    venv = Path(sys.executable).parents[1]
    shell("\n".join([*commands, f"make -f {ROOT}/Makefile demo VENV={venv} -o {venv}/.installed"]))
    assert len(commands) >= 4 and "simulated" in (tmp_path / "results/demo/report.html").read_text()


def test_the_trials_page(shell, tmp_path):
    shell("".join(blocks("docs/trials.md", "sh")))
    for name, columns in re.findall(r"\| `(\w+\.csv)` \| `([\w,]+)`", (ROOT / "docs/trials.md").read_text()):
        assert (tmp_path / "results/trial" / name).read_text().startswith(columns)


def test_the_pages_on_several_traits_and_on_choosing(shell, tmp_path):
    script = "".join(blocks("docs/joint.md", "sh") + blocks("docs/choose.md", "sh"))
    shell(re.sub(r"qtlcli (evaluate|fit) ", r"\g<0>--set sweeps=200 ", script))
    scores = pd.read_csv(tmp_path / "results/joint/evaluate/scores.csv").groupby("model")["value_correlation"].mean()
    assert scores["nd-joint"] > scores["gblup"]
    for name, columns in re.findall(r"\| `(\w+\.csv)` \| `([\w,]+)`", (ROOT / "docs/choose.md").read_text()):
        assert (tmp_path / "results/choose/out" / name).read_text().startswith(columns)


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
