"""What several test files use."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from qtlcli.analyses.inputs import trainers_for
from qtlcli.cache import cache_folder
from qtlcli.config import load_settings
from qtlcli.data.cohort import Cohort
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import MISSING, Genotypes
from qtlcli.data.line_values import LineValues
from qtlcli.data.population import Population

ROOT = Path(__file__).parents[1]
WAYS = ["whole", "leading", "markers"]
QUICK = ["--set=cv.folds=4", "--set=cv.inner_folds=4", "--set=sweeps=300", "--set=loci.permutations=100"]


def settings(**keys):
    return load_settings(overrides={key.replace("__", "."): value for key, value in keys.items()})


def table(result):
    """A command's standard output."""
    return pd.read_csv(io.StringIO(result.stdout), dtype={"id": str})


def csvs(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.csv")}


def cohort_of(dosages, positions=None, covariates=None, **traits):
    """From lines x markers of 0, 1, 2 or NaN, with all markers on one chromosome."""
    lines, count = dosages.shape
    ids, markers = [f"L{line}" for line in range(lines)], [f"m{marker}" for marker in range(count)]
    calls = np.ascontiguousarray(np.where(np.isnan(dosages), MISSING, dosages * 120.0).T, dtype=np.uint8)
    places = None if positions is None else GeneticMap(markers, np.full(count, "1"), np.array(positions, float), "cM")
    genotypes = Genotypes(ids, markers, calls, np.tile(np.array(["A", "B"], object), (count, 1)), "A/H/B", map=places)
    values = LineValues(
        ids, traits or {"y": np.zeros(lines)}, np.zeros((lines, 0)) if covariates is None else covariates
    )
    return Cohort(Population(genotypes), values)


def trainer_of(cohort, rows=None, **keys):
    return trainers_for(cohort, settings(**keys)).on(list(cohort.values.traits), rows)


def start(*arguments, environment=None, **options):
    """The real program, in a process of its own."""
    if environment is None:
        environment = {name: value for name, value in os.environ.items() if name != "QTLCLI_DEBUG"}
        environment["QTLCLI_CACHE"] = str(cache_folder())
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL} | options
    command = [sys.executable, "-m", "qtlcli", *map(str, arguments)]
    return subprocess.Popen(command, env=environment, text=True, **options)


def decompose_by(way, monkeypatch):
    """Treat small data as large ones would be."""
    monkeypatch.setattr("qtlcli.markers.relationships._MOST_UNEVEN", np.inf)
    monkeypatch.setattr(
        "qtlcli.markers.relationships.decomposition", lambda *sizes: "whole" if sizes[-1] and way == "leading" else way
    )
