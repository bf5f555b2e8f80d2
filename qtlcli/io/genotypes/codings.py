"""The one table of genotype codings, and which of them a file's codes belong to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from qtlcli.errors import InputError, suggest

_MISSING = {"N", "NN", "U", "UU", "NC", "NOCALL", "UNCALLABLE", "FAILED", "-9", "00", "??", "./.", ".|.", "-/-", "-:-"}
_SEPARATOR = re.compile(r"[/|:_ ]")


@dataclass(frozen=True)
class Numeric:
    """Numbers that count an allele."""

    low: int
    high: int
    ploidy: int = 2
    renumber: Mapping[float, float] = field(default_factory=dict)

    @property
    def homozygotes(self) -> tuple[str, str]:
        return f"{self.low}", f"{self.renumber.get(self.high, self.high):g}"

    def share(self, value: float) -> float:
        """Dosage over ploidy. Outside 0 to 1, the value is not of this coding."""
        return (self.renumber.get(value, value) - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Lettered:
    """Calls that spell out their alleles."""

    letters: str  # '' for numbered alleles, as in 0/1
    short: Mapping[str, str] = field(default_factory=dict)  # one letter for two alleles
    partial: str = ""  # calls that only rule one genotype out

    def alleles(self, token: str) -> tuple[str, ...] | None:
        """The token's alleles; none if part of it is missing; None if it is not of this coding."""
        token = token.upper()
        parts = _SEPARATOR.split(token)
        if self.letters and len(parts) == 1:
            parts = list(self.short.get(token, token))
        gaps = [part in ("N", "-", ".", "?") for part in parts]
        known = [(len(part) == 1 and part in self.letters) if self.letters else part.isdecimal() for part in parts]
        if token in tuple(self.partial):
            return ()
        if not all(gap or ok for gap, ok in zip(gaps, known)) or len(parts) > 12:
            return None
        return () if any(gaps) else tuple(parts)


CODINGS: dict[str, Numeric | Lettered] = {
    "0/1": Numeric(0, 1),
    "0/1/2": Numeric(0, 2),
    "-1/0/1": Numeric(-1, 1),
    "1/2": Numeric(1, 2),
    "1/2/3": Numeric(1, 3),
    "0-4": Numeric(0, 4, ploidy=4),
    "0-6": Numeric(0, 6, ploidy=6),
    "0-8": Numeric(0, 8, ploidy=8),
    "dart": Numeric(0, 2, renumber={1: 2, 2: 1}),
    "A/H/B": Lettered("AB", {"H": "AB"}, partial="CD"),
    "nucleotides": Lettered("ACGTID", {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}),
    "X/Y": Lettered("XY"),  # KASP
    "alleles": Lettered(""),
}
_OTHER_NAMES = {"a/b": "A/H/B", "aa/ab/bb": "A/H/B", "iupac": "nucleotides", "dosage": "0/1/2"}


def coding_named(name: str) -> str:
    known = {key.casefold(): key for key in CODINGS} | _OTHER_NAMES
    if name.casefold() not in known:
        raise InputError(f"data.coding cannot be {name!r}. {suggest(name, CODINGS)}")
    return known[name.casefold()]


def is_missing_call(token: str) -> bool:
    return token.upper() in _MISSING


def infer_numeric(counts: Mapping[float, int]) -> str:
    """The narrowest coding that holds the numbers. A stray number widens nothing: it is then reported as unknown."""
    total = sum(counts.values())
    whole = all(value.is_integer() for value in counts)

    def share(low: float, high: float = 99) -> float:
        return sum(count for value, count in counts.items() if low <= value <= high) / total

    for top in (8, 6, 4):
        # Polyploid dosages fill their range, where a code for missing, such as 3 or 9, stands apart or stops short.
        if share(2.5, top) > 0.01 and share(top - 0.5, top + 0.25) and share(top - 2.5, top - 1.5):
            return f"0-{top}"
    if whole and not share(-9, 0) and share(2):
        return "1/2/3" if share(3, 3) > 0.01 else "1/2"
    if share(-1.5, -0.5) > share(1.5):
        return "-1/0/1"
    return "0/1/2" if share(1.25, 2.25) else "0/1"


def infer_lettered(counts: Mapping[str, int]) -> str:
    """The coding that explains most calls; on a tie, A/H/B only if B or H is seen."""

    def explained(name: str) -> tuple[int, bool]:
        coding = CODINGS[name]
        assert isinstance(coding, Lettered)
        calls = sum(count for token, count in counts.items() if coding.alleles(token) is not None)
        return calls, name == "nucleotides"

    return max((name for name, coding in CODINGS.items() if isinstance(coding, Lettered)), key=explained)
