"""Tell the chromosomes that are not autosomes, by name or by who has only one copy."""

import re

import numpy as np

from qtlcli.data.alleles import Alleles
from qtlcli.data.pedigree import FEMALE, MALE

_NOT_AUTOSOMAL = re.compile(r"(chr(om(osome)?)?[_ ]?)?(x|y|xy|z|w|m|mt|999)", re.IGNORECASE)  # 999 is MERLIN's X
_HUMAN_X = "23"  # in PLINK, though cattle have an autosome of that name
_FEW = 0.25  # of the heterozygous calls expected: what errors and the pseudoautosomal region may leave
_ENOUGH = 12.0  # heterozygous calls expected, for their absence to mean anything


def sex_chromosomes(alleles: Alleles, sex: np.ndarray) -> dict[str, str]:
    """Each one, with a clause that gives the evidence if its name does not."""
    chromosomes = alleles.map.chromosomes()
    found = {name: "" for name in chromosomes if _NOT_AUTOSOMAL.fullmatch(name)}
    others = {name: rows for name, rows in chromosomes.items() if name not in found}
    if not others:
        return found
    counts, typed, heterozygous = alleles.counts(), alleles.typed(), alleles.heterozygous()
    diversity = 1 - ((counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)) ** 2).sum(axis=1)
    # Each is chromosomes x people.
    calls, seen = (np.array([own[rows].sum(axis=0) for rows in others.values()]) for own in (typed, heterozygous))
    expected = np.array([diversity[rows].astype(np.float32) @ typed[rows] for rows in others.values()])
    # Someone who is inbred is expected to be as homozygous here as on the other chromosomes.
    expected *= np.minimum((seen.sum(axis=0) - seen + 1) / (expected.sum(axis=0) - expected + 1), 1)
    lone = ((seen < _FEW / 2 * expected) & (expected > _ENOUGH)).sum(axis=1) / np.maximum((calls > 0).sum(axis=1), 1)
    has_calls = calls.any(axis=0)
    for index, name in enumerate(others):
        evidence = _by_sex(calls[index], seen[index], expected[index], np.where(has_calls, sex, 0))
        is_sexed = min(expected[index, sex == own].sum() for own in (MALE, FEMALE)) > _ENOUGH
        usual = np.median(np.delete(lone, index)) if len(others) > 1 else 0.0
        if not evidence and not is_sexed and 3 * usual + 0.3 < lone[index] < 0.9 and has_calls.sum() >= 20:
            evidence = f", and {lone[index]:.0%} of people have hardly a heterozygous call on it, like males on X"
        if evidence or (name == _HUMAN_X and seen[index, sex == MALE].sum() <= 0.02 * calls[index, sex == MALE].sum()):
            found[name] = evidence
    return found


def _by_sex(calls: np.ndarray, seen: np.ndarray, expected: np.ndarray, sex: np.ndarray) -> str:
    for single, double, name in ((sex == MALE, sex == FEMALE, "males"), (sex == FEMALE, sex == MALE, "females")):
        usual = min(seen[double].sum() / expected[double].sum(), 1) if expected[double].sum() > _ENOUGH else 1.0
        due = usual * expected[single].sum()
        if due > _ENOUGH and seen[single].sum() < _FEW * due and (single.sum() >= 5 or not seen[single].any()):
            return f", and {name} are hardly ever heterozygous on it"
        if min(single.sum(), double.sum()) >= 10 and calls[single].mean() < 0.1 * calls[double].mean():
            return f", and {name} have hardly a whole call on it"
    return ""
