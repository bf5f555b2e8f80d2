"""Every command as a function, on DataFrames or paths. docs/python.md describes them."""

from qtlcli.analyses.result import Result
from qtlcli.api.commands import (
    adtree_score,
    check,
    discretize,
    evaluate,
    linkage,
    select,
    simulate_cross,
    simulate_families,
    trial,
)
from qtlcli.api.model import Model, choose, describe, fit, load, predict
from qtlcli.api.options import AnalysisWarning
from qtlcli.errors import InputError, RunError

__all__ = [
    "AnalysisWarning",
    "InputError",
    "Model",
    "Result",
    "RunError",
    "adtree_score",
    "check",
    "choose",
    "describe",
    "discretize",
    "evaluate",
    "fit",
    "linkage",
    "load",
    "predict",
    "select",
    "simulate_cross",
    "simulate_families",
    "trial",
]
