"""The commands that need no fitted model.

Each input is a path or a DataFrame indexed by id. Other keywords are the command's options or config keys, and
`config` is the path of a YAML file. Bad input raises `InputError`.
"""

from typing import Any

from qtlcli.analyses import adtree_score as _adtree_score
from qtlcli.analyses import check as _check
from qtlcli.analyses import discretize as _discretize
from qtlcli.analyses import evaluate as _evaluate
from qtlcli.analyses import linkage as _linkage
from qtlcli.analyses import select as _select
from qtlcli.analyses import simulate_cross as _cross
from qtlcli.analyses import simulate_families as _families
from qtlcli.analyses import trial as _trial
from qtlcli.analyses.result import FileResult, FolderResult, ReportedResult
from qtlcli.api.options import LINE_SECTIONS, Source, job_for


def check(genotypes: Source = None, phenotypes: Source = None, map: Source = None, **options: Any) -> FileResult:
    """Read the inputs. The result's `notes` and `warnings` say how they were understood."""
    with job_for(LINE_SECTIONS, options, genotypes=genotypes, phenotypes=phenotypes, map=map) as job:
        _check.check(job.settings)
        return job.single("check.txt", job.messages.text)


def trial(phenotypes: Source = None, **options: Any) -> ReportedResult:
    """From plots to line `values`. Also `by_environment`, `quality`, `variances` and `outliers`."""
    with job_for(("data",), options, phenotypes=phenotypes) as job:
        return _trial.trial(job)


def discretize(phenotypes: Source = None, **options: Any) -> FileResult:
    """Line values, percentiles and ranks, as the table `ranks`."""
    with job_for(LINE_SECTIONS, options, phenotypes=phenotypes) as job:
        return _discretize.discretize(job)


def evaluate(genotypes: Source = None, phenotypes: Source = None, map: Source = None, **options: Any) -> ReportedResult:
    """Score `models` by nested cross-validation: `scores`, `predictions`, `folds`, `comparison`, `table1` and on.

    `genotypes` are lines x markers, and `phenotypes` have one row a line or a plot.
    """
    with job_for(LINE_SECTIONS, options, genotypes=genotypes, phenotypes=phenotypes, map=map) as job:
        return _evaluate.evaluate(job)


def select(genotypes: Source = None, phenotypes: Source = None, map: Source = None, **options: Any) -> ReportedResult:
    """Find loci: the tables `loci` and `association`, and by method `qtl`, `scan` and `table5`."""
    with job_for(LINE_SECTIONS, options, genotypes=genotypes, phenotypes=phenotypes, map=map) as job:
        return _select.select(job)


def adtree_score(phenotypes: Source = None, **options: Any) -> ReportedResult:
    """Turn symptoms, one row a person, into `scores`. Also `raw_scores`, `relevance`, `errors`, `table1`, `table2`."""
    with job_for(("adtree", "data"), options, phenotypes=phenotypes) as job:
        return _adtree_score.adtree_score(job)


def linkage(genotypes: Source = None, phenotypes: Source = None, map: Source = None, **options: Any) -> ReportedResult:
    """Scan families for linkage: `peaks`, `scan`, `table3`, `relationships` and `hwe`, and with `write_ibd`, `ibd`."""
    with job_for(("linkage", "data"), options, genotypes=genotypes, phenotypes=phenotypes, map=map) as job:
        return _linkage.linkage(job)


def simulate_cross(**options: Any) -> FolderResult:
    """A biparental cross with known loci: the tables `genotypes`, `phenotypes`, `map` and `truth`."""
    with job_for(("cross",), options) as job:
        return _cross.simulate(job)


def simulate_families(**options: Any) -> FolderResult:
    """A GAW14-like family study with known loci: the tables `genotypes`, `phenotypes`, `map` and `truth`."""
    with job_for(("families",), options) as job:
        return _families.simulate(job)
