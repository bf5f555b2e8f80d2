"""The table of models, and what each needs in memory."""

from collections.abc import Callable, Sequence
from functools import partial

from qtlcli.data.cohort import Cohort
from qtlcli.learn.bayes import fit_bayes
from qtlcli.learn.forecast import Fit
from qtlcli.learn.gblup import fit_gblup
from qtlcli.learn.linear import LEARNERS, fit_linear
from qtlcli.learn.training import Training

ON_ALL_MARKERS = {"gblup": fit_gblup, "nd-bayes": fit_bayes}
MODELS: dict[str, Callable[[Training], Fit]] = {
    **{name: partial(fit_linear, learner=name) for name in LEARNERS},
    **{f"{name}-selected": partial(fit_linear, learner=name, selected=True) for name in ("nd-lr", "nd-svm")},
    **ON_ALL_MARKERS,
}


def fitting_bytes(models: Sequence[str], cohort: Cohort, pcs: int = 0) -> float:
    """About how much memory one training set takes."""
    markers, lines = cohort.genotypes.calls.shape
    needed = 1e8 + lines * markers * 3 / 8
    if pcs or ON_ALL_MARKERS.keys() & set(models):
        needed += 24.0 * lines**2
    if "nd-bayes" in models:
        needed += 1.0 * lines * markers + 1200.0 * markers
    return needed
