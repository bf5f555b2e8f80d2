"""The table of ways to find loci, and the task that runs them on one trait."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qtlcli.config import Settings
from qtlcli.data.cohort import Cohort
from qtlcli.learn.models import fitting_bytes
from qtlcli.learn.training import Lines, Training
from qtlcli.qtl import bayes, cim, evidence, filters, marker_regression, sml
from qtlcli.qtl.genome import Finding, Genome

METHODS: dict[str, Callable[[Training, Genome], Finding]] = {
    "nd": filters.nd,
    "fcbf": filters.fcbf,
    "cim": cim.cim,
    "mr": marker_regression.marker_regression,
    "sml": sml.sml,
    "bayes": bayes.bayes,
}
_SCAN = ("marker", "chromosome", "position", "statistic", "threshold")


@dataclass(frozen=True)
class Search:
    """What all tasks share."""

    cohort: Cohort
    settings: Settings
    methods: list[str]


@dataclass(frozen=True)
class Loci:
    methods: list[str]
    traits: list[str]
    loci: pd.DataFrame
    scan: pd.DataFrame
    failures: dict[str, str]
    cautions: list[str]
    alpha: float
    unit: str  # of the positions


def search_bytes(methods: Sequence[str], cohort: Cohort) -> float:
    """About how much memory one trait takes."""
    markers, lines = cohort.genotypes.calls.shape
    return fitting_bytes(["nd-bayes" if "bayes" in methods else "gblup"], cohort) + (16.0 * lines + 3000) * markers


def search_trait(shared: Search, trait: str) -> dict[str, np.ndarray]:
    """Each method's loci and scan, as columns under keys such as 'loci/effect'."""
    try:
        lines = Lines(shared.cohort, np.flatnonzero(shared.cohort.has_value(trait)), shared.settings)
        training, genome = Training(lines, trait), Genome(lines)
        findings = {method: METHODS[method](training, genome) for method in shared.methods}
        judge = evidence.Evidence(training, genome)
        rows = [
            (m, order, *row) for m, found in findings.items() for order, row in enumerate(judge.describe(found.loci), 1)
        ]
    except (ValueError, ArithmeticError) as error:
        return {"failure": np.array(str(error))}
    scans = []
    for method, found in findings.items():
        places, count = found.grid or genome.map, len(found.statistic)
        columns = places.markers, places.chromosome, places.position, found.statistic, np.full(count, found.threshold)
        scans.append((np.full(count, method), *columns))
    return {
        **{f"loci/{name}": np.array(cells) for name, cells in zip(("method", "order", *evidence.COLUMNS), zip(*rows))},
        **{f"scan/{name}": np.concatenate(cells) for name, cells in zip(("method", *_SCAN), zip(*scans))},
        "cautions": np.array(
            [f"{trait}, {m}: {found.caution}." for m, found in findings.items() if found.caution], dtype=str
        ),
    }


def collect(shared: Search, traits: list[str], results: list[dict[str, np.ndarray]]) -> Loci:
    def table(kind: str, names: tuple[str, ...]) -> pd.DataFrame:
        parts = {trait: result for trait, result in zip(traits, results) if f"{kind}/method" in result}
        if not parts:
            return pd.DataFrame(columns=["trait", *names])
        trait = np.repeat(np.array(list(parts), dtype=object), [len(part[f"{kind}/method"]) for part in parts.values()])
        return pd.DataFrame(
            {"trait": trait} | {n: np.concatenate([p[f"{kind}/{n}"] for p in parts.values()]) for n in names}
        )

    failures = {trait: str(result["failure"]) for trait, result in zip(traits, results) if "failure" in result}
    return Loci(
        shared.methods,
        [trait for trait in traits if trait not in failures],
        table("loci", ("method", "order", *evidence.COLUMNS)),
        table("scan", ("method", *_SCAN)),
        failures,
        [caution for result in results for caution in result.get("cautions", np.array([])).tolist()],
        shared.settings.loci.alpha,
        genetic_map.unit if (genetic_map := shared.cohort.genotypes.map) else "",
    )
