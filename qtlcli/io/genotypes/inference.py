"""Which coding a file's codes belong to, where neither the file nor the user says."""

from collections import Counter
from collections.abc import Mapping
from itertools import permutations
from typing import NoReturn

import numpy as np

from qtlcli.errors import InputError
from qtlcli.io.genotypes.codings import CODINGS, IUPAC, POLYPLOID, SEPARATOR, Lettered, Numeric, coding_of
from qtlcli.io.genotypes.formats import dart, unread
from qtlcli.io.genotypes.formats.raw import Expected
from qtlcli.io.genotypes.tally import Tally

_STRAY = 0.01  # a code that is rarer than this is a slip, and decides nothing
_COMMON = 0.15  # and one that is commoner than this is as common as a genotype
_FOUR_WAY = ({"AC", "AD", "BC", "BD"}, {"LM", "LL", "NN", "NP", "HH", "HK", "KK"})  # R/qtl's codes, and JoinMap's


def infer_coding(tally: Tally, expected: Expected | None) -> str:
    """The coding of the whole file, or the model's where the file fits that. A doubt is refused."""
    values, tokens = tally.of(tally.values), tally.of(tally.tokens)
    spelt = 2 * values.total() <= tokens.total()
    if not spelt and tally.raw.coding:
        return tally.raw.coding
    own = (
        (_parent_called_n(tally) or _infer_lettered(tokens, len(tally.raw.markers)))
        if spelt
        else _infer_numeric(values)
    )
    if expected and (own == expected.coding or _fits(tally, own, expected)):
        return expected.coding
    if spelt:
        _refuse_doubtful_letters(tally, own)
    elif not tally.wide and not expected:
        if own == "0/1/2" and dart.MARKER_NAME.match(tally.raw.markers[0]):
            _ask(tally, "the markers have DArT's names, and DArT writes 2 for a heterozygote", "dart", own)
        _refuse_numbered_genotypes(tally, own)
        _refuse_a_doubtful_code(tally, own)
    return own


def _infer_numeric(counts: Mapping[float, int]) -> str:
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


def _infer_lettered(counts: Counter[str], markers: int) -> str:
    """Two parents' letters; else the coding that explains most calls, and on a tie A/H/B only if B or H is seen."""

    def explained(name: str) -> tuple[int, bool]:
        coding = CODINGS[name]
        assert isinstance(coding, Lettered)
        calls = sum(count for token, count in counts.items() if coding.alleles(token) is not None)
        return calls, name == "nucleotides"

    letter = min(counts)[0].upper()
    dominant = [letter * 2, letter + letter.lower(), letter.lower() * 2]
    if len(counts) > 1 and set(counts) <= {*dominant, dominant[1][::-1]}:
        return "/".join(dominant)
    best = max((name for name, coding in CODINGS.items() if isinstance(coding, Lettered)), key=explained)
    calls = _common_calls(counts)
    letters = _letters(calls)
    has_h = "H" in calls and "H" not in letters
    if set(letters) <= {"A", "B"} or len(letters) > 2 or len(letters) + has_h < 2:
        return best
    are_bases = set(letters) <= set("ACGT") or letters in (["D", "I"], ["X", "Y"])
    # One base and one of IUPAC's heterozygotes can be all that a few SNPs show, but not many.
    are_few_snps = markers < 5 and any(one in IUPAC.get(other, "") for one, other in permutations(letters, 2))
    if not has_h and (are_bases or are_few_snps):
        return best
    pairs = [call for call in calls if len(set(call)) == 2 and set(call) == set(letters)]
    first, *second = list(pairs[0]) if len(pairs) == 1 else letters  # R/qtl writes the first parent's allele first
    if any(len(call) == 2 for call in calls) and second and not has_h:
        return "/".join([first * 2, *[first + second[0]] * bool(pairs), second[0] * 2])
    return "/".join([first, *"H" * has_h, *second])


def _parent_called_n(tally: Tally) -> str | None:
    """N is an allele where it is often paired with the file's only other letter. NA and ND alone prove nothing."""
    calls = _common_calls(tally.of(tally.seen), _COMMON)
    letters = _letters(_common_calls(tally.of(tally.seen)) - {"NA"})
    if len(letters) != 1 or "H" in calls:
        return None
    pairs = sorted(calls & {"N" + letters[0], letters[0] + "N"} - {"NA"} - (set() if "NN" in calls else {"ND", "NC"}))
    return "/".join([pairs[0][0] * 2, pairs[0], pairs[0][1] * 2]) if pairs else None


def _common_calls(counts: Counter[str], share: float = _STRAY) -> set[str]:
    """The calls of one or two letters, in capitals and without separators, less the strays."""
    calls: Counter[str] = Counter()
    for token, count in counts.items():
        calls[SEPARATOR.sub("", token.upper())] += count
    least = share * calls.total()
    return {call for call, count in calls.items() if count > least and len(call) <= 2 and call.isalpha()}


def _letters(calls: set[str]) -> list[str]:
    """The alleles that they name. Alone, H is a heterozygote; in a pair, N is a missing allele, and Y a male's."""
    letters = {letter for call in calls - {"H"} for letter in call} - {"N"}
    return sorted(letters if calls & {"Y", "YY"} or len(letters) < 3 else letters - {"Y"})


def _refuse_doubtful_letters(tally: Tally, own: str) -> None:
    tokens = tally.of(tally.tokens)
    calls = _common_calls(tokens)
    letters = _letters(calls)
    if calls >= _FOUR_WAY[0] or (len(calls & _FOUR_WAY[1]) > 2 and len(letters) > 2):
        raise InputError(f"{tally.path} has the calls of {unread.FOUR_WAY}")
    if own == "A/H/B" and set(letters) in ({*"ACD"}, {*"BCD"}):
        doubt = "it lacks one of A and B, so C or D may be a parent's letter rather than a partial call"
        parent, partial = sorted("CD", key=lambda letter: -tokens[letter] - tokens[letter.lower()])
        _ask(tally, doubt, f"{letters[0]}/H/{parent}/{partial}/X", own)
    if own not in CODINGS and "H" not in calls:
        return
    # N and U usually mean missing, but a cross that has only one other letter may have a parent called so.
    for token, count in tally.of(tally.seen).items():
        is_common = token in ("N", "NN", "U", "UU") and count > _COMMON * (tokens.total() + count)
        if is_common and len(letters) == 1 and calls != {"A", "H"}:
            middle = "H" if len(token) == 1 else token[0] + letters[0]
            raise InputError(
                f"{tally.path}: {token} may be a parent's code, or mean missing. Say which: "
                f"--set data.coding={letters[0] * len(token)}/{middle}/{token} or --set data.missing={token}."
            )


def _refuse_numbered_genotypes(tally: Tally, own: str) -> None:
    """R/qtl numbers genotypes from 1, and has no polyploids. Dosages start at 0."""
    values = tally.of(tally.values)
    is_rqtl = tally.raw.layout.startswith("R/qtl")
    if own in POLYPLOID and (is_rqtl or min(values) >= 1):
        raise InputError(
            f"{tally.path}: its codes run from {min(values):g} to {max(values):g}. If they are an F2's, with 4 and 5 "
            f"as partial calls, use --set data.coding=1/2/3/4/5; if they are dosages, data.coding={own}. "
            f"If 1 to 4 stand for AC, BC, AD and BD, it is {unread.FOUR_WAY}"
        )


def _refuse_a_doubtful_code(tally: Tally, name: str) -> None:
    """Two homozygotes and a rare third code look like dosages with far too many heterozygotes."""
    coding = coding_of(name)
    if not isinstance(coding, Numeric) or coding.high - coding.low != 2 or len(tally.raw.ids) < 20:
        return
    codes = [[code for code, value in tally.values.items() if value == coding.low + dosage] for dosage in range(3)]
    low, middle, high = (tally.counts[:, each].sum(axis=1) for each in codes)
    called = np.maximum(low + middle + high, 1)
    at_equilibrium = ((2 * low + middle) * (2 * high + middle) / (2 * called)).sum()
    rarer, count = min((coding.low, low.sum()), (coding.high, high.sum()), key=lambda pair: pair[1])
    if 0 < count < 0.08 * called.sum() and middle.sum() > 1.08 * at_equilibrium + np.sqrt(at_equilibrium):
        raise InputError(
            f"{tally.path}: as {name} dosages it would have too many heterozygotes, and {rarer} is rare. "
            f"If {rarer} means missing, use --set data.missing={rarer}; if it is DArT's heterozygote, "
            f"data.coding=dart; if it is a slip, correct it; and if these are dosages, data.coding={name}."
        )


def _fits(tally: Tally, own: str, expected: Expected) -> bool:
    """Whether to read the file as the training file was, though its few codes would suit `own` too."""
    theirs = coding_of(expected.coding)
    if isinstance(theirs, Lettered):
        calls = tally.of({code: theirs.alleles(token) for code, token in tally.tokens.items()})
        fits = bool(theirs.letters) and None not in calls
        if fits and own not in CODINGS and calls[()] > _COMMON * calls.total():
            _ask(
                tally, f"its codes look like {own}, but the model was fitted on {expected.coding}", own, expected.coding
            )
        return fits
    shares = {theirs.share(value) for value in tally.values.values()}
    if not shares or min(shares) < -0.1 or max(shares) > 1.1:
        # A few stray codes must not change how all the rest are read: they are reported as unknown instead.
        values = tally.of(tally.values)
        return sum(count for value, count in values.items() if 0 <= theirs.share(value) <= 1) > 0.9 * values.total()
    lacks_a_homozygote = len(shares) > 1 and not tally.wide and not {0, 1} <= shares and expected.coding != "dart"
    is_large = len(tally.raw.ids) >= 30 and len(tally.raw.markers) >= 30
    if lacks_a_homozygote and (is_large or not expected.has_heterozygotes):
        _ask(tally, f"its codes could be {own}, but the model was fitted on {expected.coding}", own, expected.coding)
    return True


def _ask(tally: Tally, doubt: str, one: str, other: str) -> NoReturn:
    raise InputError(f"{tally.path}: {doubt}. Say which: --set data.coding={one} or --set data.coding={other}.")
