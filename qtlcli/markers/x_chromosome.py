"""Who can carry what on X. Lines are compared only with others that had the same two genotypes to inherit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING

_MALE = ("m", "male", "1", "1.0")  # 1 is male both in R/qtl's 0/1 and in PLINK's 1/2
_PAIRS = ((1, 2), (0, 2), (0, 1))  # by the class of call that is absent


def x_names(chromosomes: Iterable[str]) -> list[str]:
    """Those of a map's chromosomes that are X. Beside a IX, that is a Roman numeral."""
    plain = {name: re.sub(r"^chr(om)?_?", "", name.casefold()) for name in chromosomes}
    return [] if "ix" in plain.values() else [name for name, own in plain.items() if own == "x"]


def call_classes(calls: np.ndarray) -> np.ndarray:
    """A diploid's calls as 0, 1 or 2 copies, and 3 for missing."""
    return np.where(calls == MISSING, 3, (calls.astype(np.int16) + FULL // 4) // (FULL // 2)).astype(np.uint8)


@dataclass(frozen=True)
class XGroup:
    """The males of a cross, or its females of one direction."""

    lines: np.ndarray  # whether each line belongs
    classes: tuple[int, int]  # the two classes of call that they show
    dosages: tuple[float, float]  # what those mean, as shares of the counted allele


def x_groups(calls: np.ndarray, sex: np.ndarray | None, direction: np.ndarray | None) -> list[XGroup]:
    """From a backcross's or an F2's calls on X (markers x lines), which all count one parent's allele.

    Lines that are labelled alike should show two classes of call. If they show three, the labels are absent or wrong,
    and a line is placed by the two classes that it shows itself. One that shows a single class could belong to either
    of two groups, so it joins none: a guess would turn a difference between the groups into a locus.
    """
    classes, blank = call_classes(calls), np.full(calls.shape[1], "")
    counts = np.stack([np.count_nonzero(classes == own, axis=0) for own in range(3)])
    shares, male = counts / counts.sum(axis=0).clip(1), np.isin(blank if sex is None else sex, _MALE)
    labels = np.char.add(blank if sex is None else sex, np.where(male, "", blank if direction is None else direction))
    groups: list[XGroup] = []
    for label in np.unique(labels):
        lines = labels == label
        absent = int(counts[:, lines].sum(axis=1).argmin())
        if (shares[absent, lines] > 0.3).mean() <= 0.03:
            parts = {absent: lines}
        else:
            shown = shares >= 0.1
            parts = {absent: lines & ~shown[absent] & (shown.sum(axis=0) == 2) for absent in range(3)}
        for absent, members in parts.items():
            low, high = _PAIRS[absent]
            if members.any():
                groups.append(XGroup(members, (low, high), (0, 1) if male[members].all() else (low / 2, high / 2)))
    return groups


def inferred_males(x_calls: np.ndarray, other_calls: np.ndarray) -> np.ndarray | None:
    """Outside a cross: the lines that are heterozygous elsewhere, but next to never on X. Both are markers x lines.

    None if many lines lie between the sexes, as where males' calls were imputed as if they had two X chromosomes.
    """
    on_x, elsewhere = (
        np.count_nonzero(calls == FULL // 2, axis=0) / np.count_nonzero(calls != MISSING, axis=0).clip(1)
        for calls in (x_calls, other_calls)
    )
    males, in_doubt = ((elsewhere > 0.1) & (on_x < share * elsewhere) for share in (0.1, 0.4))
    return None if (in_doubt & ~males).mean() > 0.05 else males
