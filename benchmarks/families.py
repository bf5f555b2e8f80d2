"""Time the family study against Weka and MERLIN.

WEKA_JAR names Weka's jar, MERLIN an executable, QTLCLI_0_1_0 that release's program, and
QTLCLI_TEST_DATA the folder with reference/linkage.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.families_null import mice_likeness, null_traits
from benchmarks.measure import against_release, process
from qtlcli.adtree.design import make_design
from qtlcli.adtree.tree import grow_tree
from qtlcli.data.symptoms import Feature

ROWS, FEATURES, ROUNDS = 20_000, 200, 30
REPEATS = 3  # the quickest counts
PEERS = {"npl": "--npl", "score": "--vc", "he": "--deviates"}  # MERLIN's nearest to each statistic


def adtree() -> list[dict]:
    """One tree, from values in memory. Weka's time is the one that it reports for building the model."""
    rng = np.random.default_rng(1)
    x = (rng.random((FEATURES, ROWS)) < 0.4).astype(float)
    affected = x[0] * x[1] + x[2] * x[3] * x[4] + 0.2 * x[5:15].sum(axis=0) + rng.normal(0, 0.5, ROWS) > 1.2

    def ours() -> float:
        start = time.perf_counter()
        design = make_design([Feature(f"x{index}", values) for index, values in enumerate(x)])
        grow_tree(design, affected, np.arange(ROWS), model="full_exp", rounds=ROUNDS, smoothing="weka")
        return time.perf_counter() - start

    work = f"One ADTree, {ROWS:,} x {FEATURES} binary, {ROUNDS} rounds (in process)"
    seconds = min(ours() for _ in range(REPEATS))
    return [{"work": work, "peer": "Weka", "ours": seconds, "theirs": _weka(x, affected), "peak_mb": None}]


def _weka(x: np.ndarray, affected: np.ndarray) -> float | None:
    jar = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
    if not jar.exists() or not shutil.which("java"):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "train.arff"
        attributes = "".join(f"@attribute x{index} {{0,1}}\n" for index in range(len(x) + 1))
        header = f"@relation bench\n{attributes}@data"
        np.savetxt(data, np.vstack([x, affected]).T, "%d", ",", header=header, comments="")
        command = [
            "java",
            "-cp",
            jar,
            "weka.classifiers.trees.ADTree",
            "-B",
            str(ROUNDS),
            "-E",
            "-3",
            "-no-cv",
            "-t",
            data,
        ]
        outputs = [subprocess.run(command, capture_output=True, text=True, check=True).stdout for _ in range(REPEATS)]
    return min(float(re.findall(r"build model: ([\d.]+)", output)[0]) for output in outputs)


def linkage() -> list[dict]:
    """Whole processes, on both timing sets. Ours has two cores, and includes 1,000 simulated scans."""
    if not (shared := os.environ.get("QTLCLI_TEST_DATA")):
        return []
    merlin, rows = shutil.which(os.environ.get("MERLIN", "")), []
    for name, (statistic, flag) in product(("timing", "timing_extended"), PEERS.items()):
        stem = Path(shared).resolve() / "reference" / "linkage" / name / name
        files = {kind: f"{stem}.{kind}" for kind in ("ped", "dat", "map", "freq")}
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "qtlcli", "linkage", "-j2", "-q", "--no-report", "-o", f"{scratch}/out"]
            options = [f"--{key}={value}" for key, value in (files | {"statistic": statistic}).items()]
            ours, peak = process([*command, *options], 2, REPEATS)
            flags = [word for kind, path in files.items() for word in (f"-{kind[0]}", path)]
            theirs = process([merlin, *flags, flag, "--prefix", f"{scratch}/merlin"])[0] if merlin else None
        work = f"`linkage --statistic {statistic}` on the {name} set, two cores"
        rows.append({"work": work, "peer": f"merlin {flag}", "ours": ours, "theirs": theirs, "peak_mb": peak})
    return rows


def large_sibships() -> list[dict]:
    """Whole processes on two cores, for one quantitative trait."""
    genotypes, people, where = mice_likeness(seed=77)
    tables = {"genotypes": genotypes, "phenotypes": null_traits(people, 1, "score", np.random.default_rng(77))}
    work = f"`linkage`, {len(people):,} simulated mice in sibships of up to 48, {len(where):,} SNPs, two cores"
    with tempfile.TemporaryDirectory() as scratch:
        for name, table in (tables | {"map": where}).items():
            table.to_csv(f"{scratch}/{name}.csv", index=False)
        command = [
            "linkage",
            "-j2",
            "-q",
            "--no-report",
            *(f"--{name}={scratch}/{name}.csv" for name in (*tables, "map")),
        ]
        return [against_release(work, [*command, "-o", f"{scratch}/out"], REPEATS)]
