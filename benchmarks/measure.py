"""Timing whole processes and functions, and finding the real data."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

# A child inherits its parent's peak memory, so a bare interpreter starts the command and does the measuring.
_LAUNCHER = """
import os, resource, subprocess, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
start = time.perf_counter()
subprocess.run(sys.argv[2:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
QTLCLI = [sys.executable, "-m", "qtlcli"]
REAL = {
    "barley": {"genotypes": "genotypes.csv", "phenotypes": "phenotypes.csv", "map": "map.csv"},
    "wheat": {"genotypes": "genotypes.csv.gz", "phenotypes": "phenotypes.csv"},
    "mice": {"genotypes": "mice.bed", "phenotypes": "phenotypes.csv"},
}
FOR_LOCI = {
    "rice": {"genotypes": "rice/genotypes.csv.gz", "phenotypes": "rice/phenotypes.csv", "map": "rice/map.csv"},
    "soynam": {
        "genotypes": "soynam/genotypes.csv.gz",
        "phenotypes": "soynam/plots.csv.gz",
        "map": "soynam/map_cM_rough.csv",
    },
    "hyper": {"genotypes": "crosses/hyper.csv"},
    "listeria": {"genotypes": "crosses/listeria_letters.csv"},
    "grav2": {"genotypes": "crosses/grav2.zip"},
}


def process(command: Sequence[object], cores: int = 2, repeats: int = 1, **environment: str) -> tuple[float, float]:
    """The quickest run's seconds, and its peak memory in MB."""
    launch = [sys.executable, "-S", "-c", _LAUNCHER, str(cores), *map(str, command)]
    runs = [
        subprocess.run(launch, capture_output=True, text=True, env=os.environ | environment) for _ in range(repeats)
    ]
    if runs[-1].returncode:
        sys.exit(f"{' '.join(launch[5:])} failed:\n{runs[-1].stderr[-2000:]}")
    seconds, peak = min(tuple(map(float, run.stdout.split())) for run in runs)
    return seconds, peak


def against_release(work: str, arguments: Sequence[object], repeats: int = 1) -> dict:
    """A row that times this command after the same one of qtlcli 0.1.0, if QTLCLI_0_1_0 names its program."""
    released = shutil.which(os.environ.get("QTLCLI_0_1_0", ""))
    theirs, their_peak = process([released, *arguments]) if released else (None, None)
    ours, peak = process([*QTLCLI, *arguments], repeats=repeats)
    return row(work, "qtlcli 0.1.0", ours, theirs, peak, their_peak)


def in_process(function: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def r_seconds(package: str, script: str, *arguments: object) -> float | None:
    """The last number that one of the R scripts here prints, on one thread; None without R or the package."""
    if not (program := rscript(package)):
        return None
    command = [program, str(Path(__file__).with_name(script)), *map(str, arguments)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return float(
        subprocess.run(command, capture_output=True, text=True, check=True, env=environment).stdout.split()[-1]
    )


def shared() -> Path:
    if not os.environ.get("QTLCLI_TEST_DATA"):
        sys.exit("Set QTLCLI_TEST_DATA to the folder that holds real/, reference/ and baseline/.")
    return Path(os.environ["QTLCLI_TEST_DATA"]).resolve()


def real(name: str) -> dict[str, str]:
    """A real data set, as config keys."""
    files = FOR_LOCI.get(name) or {kind: f"{name}/{file}" for kind, file in REAL[name].items()}
    keys = {f"data.{kind}": str(shared() / "real" / file) for kind, file in files.items()}
    return keys | ({"data.traits": "hdl"} if name == "mice" else {})


def rscript(package: str) -> str | None:
    """R's program, if it is installed with that package."""
    found = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    works = found and not subprocess.run([found, "-e", f"library({package})"], capture_output=True).returncode
    return found if works else None


def row(work, peer, ours, theirs, peak=None, their_peak=None):
    return {"work": work, "peer": peer, "ours": ours, "theirs": theirs, "peak_mb": peak, "their_mb": their_peak}


def show(table):
    print(table.round(3).to_string(), end="\n\n", flush=True)


def flags(keys: dict[str, str]) -> list[str]:
    return [f"--set={key}={value}" for key, value in keys.items()]


def chosen(parts: dict[str, Callable]) -> list[Callable]:
    """The parts named on the command line, or all."""
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"There is no part {unknown.pop()!r}. Choose from {', '.join(parts)}.")
    return [parts[name] for name in sys.argv[1:] or parts]
