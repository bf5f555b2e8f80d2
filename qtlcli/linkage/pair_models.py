"""What pairs of people show by themselves: how they are related, and how often calls are wrong."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from qtlcli.kernels.relatives import pair_likelihoods
from qtlcli.linkage.families import Family
from qtlcli.linkage.markers import ScanMarkers

# The chance that each of two alleles is IBD.
IDENTICAL, PARENT_CHILD, FULL_SIBS, SECOND_DEGREE, THIRD_DEGREE, UNRELATED = RELATIONSHIPS = (
    *("identical", "parent and child", "full sibs", "second degree", "third degree", "unrelated"),
)
CHANCES = dict(zip(RELATIONSHIPS, ((1, 1), (1, 0), (0.5, 0.5), (0.5, 0), (0.25, 0), (0, 0))))
_CM_TO_FORGET = 25.0  # exact for sibs and half sibs, and near enough for the others
_RATES = np.array([1e-5, *0.001 * 2.2 ** np.arange(7)])  # the first stands for none
_SURE = 6.0  # log likelihood ratio, for there to be errors
_MOST_PAIRS = 2000


def log_likelihoods(markers: ScanMarkers, pairs: np.ndarray, chances: np.ndarray, error: np.ndarray) -> np.ndarray:
    """Pairs x models, against being unrelated. `chances` is pairs x models x 2, and `error` has each model's rate."""
    stay = np.exp(-np.abs(np.diff(markers.alleles.map.position, prepend=0.0)) / _CM_TO_FORGET)
    stay[markers.bounds[:-1]] = 0
    models = np.empty((len(pairs), 3, chances.shape[1]))
    models[:, :2], models[:, 2] = chances.transpose(0, 2, 1), error
    calls = np.ascontiguousarray(markers.alleles.calls.view(np.uint16)[..., 0].T)[..., None].view(np.uint8)
    out = np.empty(chances.shape[:2])
    pair_likelihoods(calls, 1 / np.maximum(markers.frequencies, 1e-6), stay, np.ascontiguousarray(pairs), models, out)
    return out


def error_rate(markers: ScanMarkers, families: Sequence[Family]) -> float | None:
    """The share of calls that are random draws, from sibs and from parents and children. None if they show none."""
    typed, pairs, chances = markers.alleles.typed_anywhere(), [], []
    for family in families:
        people = set(family.among(typed))
        for couple, children in family.sibships().items():
            sibs = [child for child in children if child in people]
            with_parents = [(parent, child) for parent, child in zip(couple, sibs * 2) if parent in people]
            pairs += [*pairwise(sibs), *with_parents]
            chances += [CHANCES[FULL_SIBS]] * len(sibs[1:]) + [CHANCES[PARENT_CHILD]] * len(with_parents)
    if not pairs:
        return None
    some = np.linspace(0, len(pairs) - 1, min(len(pairs), _MOST_PAIRS)).astype(int)
    models = np.repeat(np.array(chances, float)[some, None], len(_RATES), axis=1)
    fit = log_likelihoods(markers, np.array(pairs)[some], models, _RATES).sum(axis=0)
    if fit.max() - fit[0] < _SURE:
        return None
    best = int(np.clip(fit.argmax(), 2, len(_RATES) - 2))
    near = slice(best - 1, best + 2)
    # A count of errors has a log likelihood of this form.
    terms = np.column_stack([np.ones(3), np.log(_RATES[near]), -_RATES[near]])
    _, errors, exposure = np.linalg.solve(terms, fit[near])
    return float(np.clip(errors / exposure, 1e-4, _RATES[-1]) if min(errors, exposure) > 0 else _RATES[fit.argmax()])
