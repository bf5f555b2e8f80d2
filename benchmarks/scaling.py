"""`make scaling`: every command through the CLI, on a small simulated input and on larger ones."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import QTLCLI, chosen, flags, process, real
from qtlcli.qtl.methods import METHODS

SCRATCH = tempfile.TemporaryDirectory()
HERE = Path(SCRATCH.name)
SIZES = {  # lines, markers, traits
    "200 x 1,000, 2 traits": (200, 1000, 2),
    "10x lines": (2000, 1000, 2),
    "10x markers": (200, 10_000, 2),
    "10x traits": (200, 1000, 20),
}


def simulate(lines, markers, traits, kind="f2"):
    """The command that makes a cross, and the flags that read it."""
    folder = HERE / f"{lines}x{markers}x{traits}"
    sizes = [f"--lines={lines}", f"--markers={markers}", f"--traits={traits}", f"--type={kind}", "--chromosomes=10"]
    return ["simulate", "cross", *sizes, "--seed=77", "-o", folder], ["-c", folder / "config.yaml"]


def record(times, name, job):
    """The first size runs twice, in case its kernels have yet to be compiled."""
    seconds, _ = process([*QTLCLI, *job], repeats=1 if name in times else 2)
    times.setdefault(name, []).append(seconds)


def commands():
    times = {}
    for size in SIZES.values():
        make, data = simulate(*size)
        model, select = HERE / "model.npz", ["select", *data, "--no-report", "-o", HERE / "loci"]
        jobs = {
            "simulate cross": make,
            "check": ["check", *data],
            "discretize": ["discretize", *data],
            "fit": ["fit", *data, "-o", model],
            "predict": ["predict", model, *data],
            **{f"select --method {m}": [*select, f"--method={m}"] for m in METHODS},
            "evaluate --no-report": ["evaluate", *data, "--no-report", "-o", HERE / "all"],
            "evaluate": ["evaluate", *data, "-o", HERE / "all"],
        }
        for name, job in jobs.items():
            record(times, name, job)
    table(SIZES, times)


def families():
    times = {}
    for count in (30, 300):
        folder = HERE / f"families{count}"
        data, scores = ["-c", folder / "config.yaml"], HERE / "scores"
        jobs = {
            "simulate families": ["simulate", "families", f"--families={count}", "--seed=77", "-o", folder],
            "adtree-score": ["adtree-score", *data, "-o", scores],
            "linkage": ["linkage", *data, "--phenotypes", scores / "scores.csv", "-o", HERE / "scan"],
        }
        for name, job in jobs.items():
            record(times, name, job)
    table(["30 families a population", "10x families"], times)


def table(sizes, times):
    print(f"| Seconds | {' | '.join(sizes)} |\n|---|{'--:|' * len(sizes)}")
    for name, seconds in times.items():
        print(f"| `{name}` | {' | '.join(f'{value:.1f}' for value in seconds)} |")
    print(flush=True)


def many_environments():
    """100,000 plots in 5,000 environments, with lines in cohorts and with lines that join environments at random."""
    random, place = np.random.default_rng(77), np.arange(100_000) // 20
    cohorts, scattered = place // 10 * 20 + random.integers(0, 40, len(place)), random.integers(0, 10_000, len(place))
    for name, line in (("cohorts", cohorts), ("scattered", scattered)):
        y = random.normal(size=20_000)[line] + random.normal(0, 3, 5000)[place] + random.normal(size=len(place))
        pd.DataFrame({"id": line, "environment": place, "y": y.round(3)}).to_csv(HERE / "plots.csv", index=False)
        seconds, peak = process([*QTLCLI, "trial", "--phenotypes", HERE / "plots.csv", "-o", HERE / "trial"])
        print(f"`trial`, {name}: {seconds:.1f} s, {peak:.0f} MB", flush=True)


def large():
    print("| Work, one trait | Seconds | Peak MB |\n|---|--:|--:|")
    jobs = [("default `evaluate`, mice `hdl`", flags(real("mice")))]
    for lines, markers, models in (
        (1000, 50_000, ["nd-lr"]),
        (5000, 100_000, ["nd-lr"]),
        (5000, 50_000, ["gblup", "nd-bayes"]),
    ):
        make, data = simulate(lines, markers, 1)
        process([*QTLCLI, *make])
        jobs += [
            (f"`evaluate --model {m}`, {lines:,} x {markers:,}", [*data, f"--model={m}", "--no-report"]) for m in models
        ]
    for name, job in jobs:
        seconds, peak = process([*QTLCLI, "evaluate", *job, "-o", HERE / "large"])
        print(f"| {name} | {seconds:.1f} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    for part in chosen({part.__name__: part for part in (commands, families, many_environments, large)}):
        part()
