"""The table of models, and what each needs in memory."""

from collections.abc import Callable, Sequence
from functools import partial

from qtlcli.data.cohort import Cohort
from qtlcli.errors import InputError, suggest
from qtlcli.learn.bayes import fit_bayes
from qtlcli.learn.forecast import Fit
from qtlcli.learn.gblup import fit_gblup
from qtlcli.learn.linear import LEARNERS, fit_linear
from qtlcli.learn.training import Training

MODELS: dict[str, Callable[[Training], Fit]] = {
    **{name: partial(fit_linear, learner=name) for name in LEARNERS},
    **{f"{name}-selected": partial(fit_linear, learner=name, selected=True) for name in ("nd-lr", "nd-svm")},
    "gblup": fit_gblup,
    "nd-bayes": fit_bayes,
}


def known(names: Sequence[str], table: Sequence[str], noun: str) -> list[str]:
    """The names, checked, and in the table's order."""
    for name in names:
        if name.casefold() not in table:
            raise InputError(f"There is no {noun} {name!r}. {suggest(name, table)}")
    return [name for name in table if name in map(str.casefold, names)]


def fitting_bytes(models: Sequence[str], cohort: Cohort, pcs: int = 0) -> float:
    """About how much memory one training set takes."""
    markers, lines = cohort.genotypes.calls.shape
    needed = 1e8 + lines * markers * 3 / 8
    if pcs or {"gblup", "nd-bayes"} & set(models):
        needed += 24.0 * lines**2
    if "nd-bayes" in models:
        needed += 1.0 * lines * markers + 1200.0 * markers
    return needed
