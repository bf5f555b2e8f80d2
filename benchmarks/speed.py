"""`make bench`: our time against each installed peer's, on the same work, in one run.

Peers are found on the PATH, or through JX, RSCRIPT, WEKA_JAR, MERLIN and QTLCLI_0_1_0.
"""

import importlib.util
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import decisions, families, large, loci, prediction, wide
from benchmarks.measure import QTLCLI, chosen, flags, in_process, process, r_seconds, real, row, shared
from benchmarks.trials import trials
from qtlcli.analyses.inputs import load_cohort, trainers_for
from qtlcli.config import load_settings
from qtlcli.prediction.models import MODELS
from qtlcli.prediction.ranks import Distribution
from qtlcli.prediction.study.fcbf import PackedCalls
from qtlcli.runtime.pool import one_blas_thread

SCRATCH = tempfile.TemporaryDirectory()
HERE = Path(SCRATCH.name)


def evaluate(data, models, cores):
    command = [*QTLCLI, "evaluate", *flags(real(data)), *(f"--model={model}" for model in models)]
    return process([*command, "-q", "--no-report", f"-j{cores}", "-o", HERE / "out"], cores, repeats=3)


def trainer_of(data):
    settings = load_settings(overrides=real(data))
    cohort = load_cohort(settings)
    return trainers_for(cohort, settings).on(list(cohort.values.traits))


def bglr_seconds():
    trainer = trainer_of("barley")
    imputer, values = trainer.dosages.imputer, trainer.training.values
    shares, markers = trainer.dosages.shares(np.arange(len(imputer))), trainer.training.population.genotypes.markers
    pd.DataFrame(np.where(imputer.flip, 1 - shares, shares), values.ids, markers).fillna(0.5).to_csv(
        HERE / "dosages.csv"
    )
    pd.DataFrame(values.traits, values.ids).to_csv(HERE / "values.csv")
    return r_seconds("BGLR", "peers.R", HERE)


def study():
    models = [name for name in MODELS if name not in ("gblup", "nd-bayes")]
    (one, peak), (two, peak_of_two) = (evaluate("barley", models, cores) for cores in (1, 2))
    command = [sys.executable, shared() / "baseline" / "stock.py", shared() / "real" / "barley"]
    stock = [process([*command, trait], cores=1) for trait in trainer_of("barley").training.values.traits]
    return [
        row("Barley Tables 1-4, 8 traits, one core", "stock.py", one, sum(run[0] for run in stock), peak, stock[0][1]),
        row("The same on two cores", "our one core", two, one, peak_of_two),
    ]


def bglr():
    ours, peak = evaluate("barley", ["nd-bayes"], cores=1)
    return [row("`nd-bayes`, barley, 8 traits, 10 folds, one core", "BGLR BayesB", ours, bglr_seconds(), peak)]


def fcbf():
    specification = importlib.util.spec_from_file_location("method", shared() / "baseline" / "method.py")
    baseline = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(baseline)
    trainer = trainer_of("mice")
    values = trainer.training.values.traits["hdl"]
    ranks = Distribution.of(values, 5).place(values)[1]
    ours = in_process(lambda: PackedCalls.of(trainer.dosages).fcbf(np.arange(len(ranks)), ranks))
    dosages = trainer.dosages.calls.T // 120
    theirs = in_process(lambda: baseline.fcbf(dosages, ranks), repeats=2)
    return [row("One FCBF with its packing, mice `hdl` (in process)", "method.py", ours, theirs)]


def reading():
    process([*QTLCLI, "simulate", "cross", "--type=f2", "--lines=1000", "--markers=50000", "-o", HERE / "wide"])
    path = HERE / "wide" / "numbers.csv"
    header, body = (HERE / "wide" / "genotypes.csv").read_bytes().split(b"\n", 1)
    path.write_bytes(header + b"\n" + body.translate(bytes.maketrans(b"AHB", b"012")).replace(b"-", b"NA"))
    ours, peak = process([*QTLCLI, "check", "--genotypes", path], cores=1, repeats=3)
    theirs, their_peak = process([sys.executable, "-c", f"import pandas; pandas.read_csv({str(path)!r})"], cores=1)
    return [row("`check` on a 1,000 x 50,000 CSV", "pandas.read_csv", ours, theirs, peak, their_peak)]


def start_up():
    barley, model = flags(real("barley")), HERE / "model.npz"
    process([*QTLCLI, "fit", *barley, "-o", model])
    predict = process([*QTLCLI, "predict", model, *barley], repeats=5)
    everything = [*QTLCLI, "evaluate", *barley, "--trait=yield", "--no-report", "-o", HERE / "first"]
    cold, warm = (process(everything, QTLCLI_CACHE=str(HERE / "cache"))[0] for _ in range(2))
    return [
        row("`--help`", "", process([*QTLCLI, "--help"], repeats=5)[0], None),
        row("`predict`, `nd-bayes`, barley", "", predict[0], None, predict[1]),
        row("Compiling, in the first default `evaluate`", "", cold - warm, None),
    ]


def main():
    logging.basicConfig(handlers=[logging.NullHandler()])
    one_blas_thread()
    parts = (
        study,
        *large.TIMINGS,
        wide.many_kept_markers,
        bglr,
        prediction.joint,
        decisions.crosses,
        fcbf,
        trials,
        *loci.TIMINGS,
    )
    parts += (families.adtree, families.linkage, families.large_sibships, reading, start_up)
    print("| Work | Ours (s) | MB | Peer | Peer (s) | MB | Ratio |\n|---|--:|--:|---|--:|--:|--:|")
    for part in chosen({part.__name__: part for part in parts}):
        for result in part():
            ours, theirs = result["ours"], result["theirs"]
            peak, their_peak = (f"{result[key]:.0f}" if result.get(key) else "" for key in ("peak_mb", "their_mb"))
            versus = f"{theirs:.3g} | {their_peak} | {theirs / ours:.3g}x" if theirs else " | | "
            peer = result["peer"] + (" (not installed)" if result["peer"] and not theirs else "")
            print(f"| {result['work']} | {ours:.3g} | {peak} | {peer} | {versus} |", flush=True)


if __name__ == "__main__":
    main()
