"""The table of genotype codings, and the codings that name two parents' codes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from qtlcli.data.genotypes import UNNAMED
from qtlcli.errors import InputError, suggest

_MISSING = {
    *("N", "NN", "U", "UU", "NC", "-9", "00", "??", "---", "./.", ".|.", "-/-", "-:-"),
    *("NOCALL", "NO CALL", "OTV", "UNCALLABLE", "UNDETERMINED", "FAIL", "FAILED", "INVALID"),
    *("BAD", "UNUSED", "DUPE", "SHORT", "OVER", "EMPTY", "NTC"),  # what KASP's software says of a well
}
SEPARATOR = re.compile(r"[/|:_ ]")
RULES_OUT = re.compile(r"NOT[ _.]?[A-Z]{1,2}", re.IGNORECASE)  # R/qtl's 'not AA'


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

    letters: tuple[str, ...]  # none for numbered alleles, as in 0/1
    short: Mapping[str, Sequence[str]] = field(default_factory=dict)  # codes that stand for alleles; none if partial
    parental: bool = False  # the same two alleles at every marker, in the order of `letters`
    partial: Mapping[str, int] = field(default_factory=dict)  # codes that exclude a homozygote, and its letter's index

    def ruled_out(self, token: str) -> int | None:
        """Which of the two `letters` a partial call says that the line is not homozygous for."""
        if self.parental and RULES_OUT.fullmatch(token):
            named = set(token[3:].upper().lstrip(" _."))
            return next((index for index, letter in enumerate(self.letters) if named == {letter}), None)
        return self.partial.get(token.removesuffix(".0").upper())

    def alleles(self, token: str) -> tuple[str, ...] | None:
        """The token's alleles; none if part of it is missing; None if it is not of this coding."""
        for spelling in (token, token.upper(), token.removesuffix(".0")):
            if spelling in self.short:
                return tuple(self.short[spelling])
        if RULES_OUT.fullmatch(token):
            return ()
        parts = SEPARATOR.split(token.upper())
        if self.letters and len(parts) == 1:
            parts = list(parts[0])
        unknown = [part for part in parts if not (part in self.letters if self.letters else part.isdecimal())]
        if set(unknown) - {"N", "-", ".", "?"} or len(parts) > 12 or (unknown and len(parts) == len(token) == 3):
            return None
        return () if unknown else tuple(parts)


IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC"}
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
    "A/H/B": Lettered(("A", "B"), {"H": "AB", "C": "", "D": "", "AY": "A", "BY": "B"}, True, {"C": 0, "D": 1}),
    "nucleotides": Lettered(tuple("ACDGIT"), IUPAC),
    "X/Y": Lettered(("X", "Y")),  # KASP
    "alleles": Lettered(()),
}
POLYPLOID = ("0-4", "0-6", "0-8")
_OTHER_NAMES = {"a/b": "A/H/B", "aa/ab/bb": "A/H/B", "iupac": "nucleotides", "dosage": "0/1/2", "0/0.5/1": "0/1"}


def coding_name(given: str) -> str:
    """A coding's name as the table has it, or else the codes that it lists."""
    known = {key.casefold(): key for key in CODINGS} | _OTHER_NAMES
    if given.casefold() in known:
        return known[given.casefold()]
    codes = [code.strip() for code in given.split("/")]
    if len(codes) not in (2, 3, 5) or len(set(codes) - {""}) < len(codes) or re.search(r"\d[.,]\d", given):
        raise InputError(
            f"data.coding cannot be {given!r}. {suggest(given, CODINGS)} Or list the codes: one parent's, the "
            "heterozygote's and the other parent's, as in SS/SB/BB."
        )
    return "/".join(codes)


def coding_of(name: str) -> Numeric | Lettered:
    return CODINGS.get(name) or _parental(name.split("/"))


def is_missing_call(token: str) -> bool:
    return token.upper() in _MISSING


def _parental(codes: list[str]) -> Lettered:
    """From the codes in R/qtl's order: AA, AB, BB, not BB, not AA. Two codes are AA and BB, or else AA and AB."""
    first, middle, *rest = codes
    one = _allele(first)
    partner = middle.upper().replace(one, "", 1)
    if rest:
        other, meanings = _allele(rest[0]), {middle: 1, rest[0]: 2}
    elif middle.upper() == "H" or (len(middle) == 2 and len(partner) == 1 and partner != one):
        other, meanings = partner if len(middle) == 2 else "other", {middle: 1}
    else:
        other, meanings = _allele(middle), {middle: 2}
    if one == other:  # AA, Aa and aa
        one, other = first, codes[:3][-1]
    genotypes = ((one, one), (one, other), (other, other))
    stated: dict[str, Sequence[str]] = {code: genotypes[dosage] for code, dosage in ({first: 0} | meanings).items()}
    stated |= dict.fromkeys(rest[1:], ())
    implied: dict[str, Sequence[str]] = {}
    if len(middle) == 2:
        implied[middle[::-1]] = stated[middle]
    if "H" not in (one, other):
        implied["H"] = genotypes[1]
    if "Y" not in (one, other):  # hemizygous males
        implied |= {f"{allele}Y": (allele,) for allele in (one, other)}
    short = implied | {code.upper(): pair for code, pair in stated.items()} | stated
    return Lettered((one, other), short, True, {code.upper(): letter for code, letter in zip(rest[1:], (1, 0))})


def _allele(homozygote: str) -> str:
    if re.fullmatch(r"-?\d+", homozygote):
        return UNNAMED + homozygote
    return homozygote[0].upper() if re.fullmatch(r"([A-Za-z])\1?", homozygote) else homozygote
