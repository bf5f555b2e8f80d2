"""The genomic models against their peers on real data, and `fit` on very many lines or traits."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

from benchmarks.measure import QTLCLI, against_release, flags, process, r_seconds, real, row, shared
from qtlcli import api

SCRATCH = tempfile.TemporaryDirectory()
HERE = Path(SCRATCH.name)


def against_janusx(name, bed, values, repeats):
    """Both read the same .bed and the same `values`, of one trait. JanusX writes beside its input."""
    jx, rows, table = shutil.which(os.environ.get("JX", "jx")), [], HERE / "values.tsv"
    values.to_csv(table, sep="\t", na_rep="NA")
    for model, flag in (("nd-bayes", "-BayesB"), ("gblup", "-BLUP")):
        command = [*QTLCLI, "evaluate", "--genotypes", bed, "--phenotypes", table, f"--model={model}"]
        ours, peak = process([*command, "-q", "--no-report", "-j2", "-o", HERE / "out"], repeats=repeats)
        command = [jx, "gs", "-bfile", bed.with_suffix(""), "-p", table, flag, "-cv", 10, "-t", 2, "-o", HERE / "jx"]
        theirs, their_peak = process(command, repeats=repeats) if jx else (None, None)
        rows.append(row(f"`{model}`, {name}, 10 folds, two cores", f"jx gs {flag}", ours, theirs, peak, their_peak))
    return rows


def mice():
    folder = shared() / "real" / "mice"
    for file in folder.glob("mice.*"):
        shutil.copyfile(file, HERE / file.name)
    values = pd.read_csv(folder / "phenotypes.csv", index_col="id")["hdl"]
    return against_janusx("mice `hdl`", HERE / "mice.bed", values, repeats=2)


def soynam():
    folder = shared() / "real" / "soynam"
    calls = pd.read_csv(folder / "genotypes.csv.gz", index_col="id")
    places = pd.read_csv(folder / "map_bp.csv", index_col=0).loc[calls.columns]
    about = {
        "iid": calls.index,
        "sid": calls.columns,
        "chromosome": places.iloc[:, 0],
        "bp_position": places.iloc[:, 1],
    }
    to_bed(HERE / "soynam.bed", calls.to_numpy(np.float32), about)
    values = api.trial(phenotypes=folder / "plots.csv.gz", trait="yield").values.set_index("id")["value"]
    return against_janusx("SoyNAM yield", HERE / "soynam.bed", values.rename("yield"), repeats=1)


def wheat():
    folder = shared() / "real" / "wheat"
    command = [*QTLCLI, "evaluate", *flags(real("wheat")), "--model=nd-bayes", "--folds-file", folder / "folds.csv"]
    ours, peak = process([*command, "-q", "--no-report", "-j1", "-o", HERE / "out"], cores=1, repeats=3)
    theirs = r_seconds("bWGR", "embb.R", folder)
    return [row("`nd-bayes`, wheat, 4 traits, 10 folds, one core", "bWGR emBB", ours, theirs, peak)]


def large_fits():
    """On simulated F2s. Where there are several traits, each lacks its own 1% of the values."""
    rows, folder, model = [], HERE / "cross", HERE / "model.npz"
    for name, lines, markers, traits in (
        ("nd-bayes", 40_000, 2000, 1),
        ("gblup", 10_000, 500, 1),
        ("gblup", 1000, 500, 50),
    ):
        sizes = [f"--lines={lines}", f"--markers={markers}", f"--traits={traits}", "--chromosomes=10"]
        process([*QTLCLI, "simulate", "cross", "--type=f2", *sizes, "--seed=77", "-o", folder])
        if traits > 1:
            values = pd.read_csv(folder / "phenotypes.csv", index_col="id")
            values.mask(np.random.default_rng(77).random(values.shape) < 0.01).to_csv(folder / "phenotypes.csv")
        command = ["fit", "-c", folder / "config.yaml", f"--model={name}", "-o", model]
        work = f"`fit`, `{name}`, {lines:,} x {markers:,}" + f", {traits} traits with 1% missing" * (traits > 1)
        if lines > 32_752:  # which 0.1.0 refuses
            seconds, peak = process([*QTLCLI, *command])
            rows.append(row(work, "", seconds, None, peak))
        else:
            rows.append(against_release(work, command))
        rows[-1]["work"] += f": a file of {model.stat().st_size / 1e6:.1f} MB"
        shutil.rmtree(folder)
    return rows


TIMINGS = (mice, soynam, wheat, large_fits)
