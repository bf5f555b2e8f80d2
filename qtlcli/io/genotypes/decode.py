"""From a file's codes to calls. With `Expected`, to calls of the alleles that a model counts."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.genotypes import FULL, MISSING, UNNAMED, Genotypes
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted
from qtlcli.io.genotypes import codings
from qtlcli.io.genotypes.codings import CODINGS, Lettered, Numeric
from qtlcli.io.genotypes.formats import dart
from qtlcli.io.genotypes.formats.raw import FIRST_NUMBER, STEPS, RawCalls
from qtlcli.io.tables import numbers
from qtlcli.io.tables.text import is_number
from qtlcli.kernels.cells import count_codes, recode


@dataclass(frozen=True)
class Expected:
    """How a model's training genotypes were coded. A small file cannot show its own coding."""

    coding: str
    alleles: Mapping[str, tuple[str, str]]  # by marker
    has_heterozygotes: bool


def decode(path: Path, raw: RawCalls, options: Data, expected: Expected | None = None) -> Genotypes:
    """Decode `raw.codes`, in place where they are bytes."""
    reader = _Reader(path, raw, options)
    name = reader.coding(expected)
    coding = CODINGS[name]
    if isinstance(coding, Numeric):
        calls, ploidy = reader.dosages(name, coding), coding.ploidy
        alleles = raw.allele_names
        if alleles is None:
            alleles = np.tile(np.array([UNNAMED + code for code in coding.homozygotes]), (len(raw.markers), 1))
    else:
        calls, alleles, ploidy = reader.spelt_calls(name, coding, expected)
    if ploidy > 2 and not any((slab % (FULL // 2))[slab != MISSING].any() for slab in _slabs(calls)):
        ploidy = 2  # only AAAA, AABB and BBBB: a diploid's calls, written out longer
    return Genotypes(raw.ids, raw.markers, calls, np.asarray(alleles, dtype=object), name, ploidy, raw.map)


class _Reader:
    def __init__(self, path: Path, raw: RawCalls, options: Data) -> None:
        self.path, self.raw, self.options = path, raw, options
        self.wide = raw.codes.dtype != np.uint8
        self.counts = np.zeros((len(raw.markers), 0 if self.wide else len(raw.tokens)), np.int32)
        if self.wide:
            totals = sum(np.bincount(row, minlength=1 << 16) for row in _slabs(raw.codes))
        else:
            count_codes(raw.codes, self.counts)
            totals = self.counts.sum(axis=0, dtype=np.int64)
        self.totals = np.asarray(totals)
        self.tokens = {code: self._token(code) for code in np.flatnonzero(totals).tolist()}
        self.tokens = {code: token for code, token in self.tokens.items() if not self._is_missing(token)}
        self.values = {code: float(t.replace(",", ".")) for code, t in self.tokens.items() if is_number(t)}
        if not self.tokens:
            raise InputError(f"{path}: every call is missing.")

    def _token(self, code: int) -> str:
        return self.raw.tokens[code] if code < FIRST_NUMBER else f"{(code - FIRST_NUMBER) / STEPS - 2:.8g}"

    def _is_missing(self, token: str) -> bool:
        return numbers.is_missing(token, self.options.missing) or codings.is_missing_call(token)

    def _tally(self, meaning: Mapping[int, object]) -> Counter:
        tally: Counter = Counter()
        for code, key in meaning.items():
            tally[key] += int(self.totals[code])
        return tally

    def coding(self, expected: Expected | None) -> str:
        if self.raw.allele_names is not None and self.raw.coding:
            return self.raw.coding
        if self.options.coding:
            return codings.coding_named(self.options.coding)
        values = self._tally(self.values)
        if 2 * values.total() <= self._tally(self.tokens).total():
            own = codings.infer_lettered(self._tally(self.tokens))
        elif self.raw.coding:
            return self.raw.coding
        else:
            own = codings.infer_numeric(values)
        if expected and own != expected.coding and self._fits(CODINGS[expected.coding], own, expected):
            return expected.coding
        if not self.wide and not expected:
            if own == "0/1/2" and dart.MARKER_NAME.match(self.raw.markers[0]):
                self._ask("the markers have DArT's names, and DArT writes 2 for a heterozygote", "dart", own)
            self._refuse_a_doubtful_code(own)
        return own

    def _refuse_a_doubtful_code(self, name: str) -> None:
        """Two homozygotes and a rare third code look like dosages with far too many heterozygotes."""
        coding = CODINGS[name]
        if not isinstance(coding, Numeric) or coding.high - coding.low != 2 or len(self.raw.ids) < 20:
            return
        codes = [[code for code, value in self.values.items() if value == coding.low + dosage] for dosage in range(3)]
        low, middle, high = (self.counts[:, each].sum(axis=1) for each in codes)
        called = np.maximum(low + middle + high, 1)
        at_equilibrium = ((2 * low + middle) * (2 * high + middle) / (2 * called)).sum()
        rarer, count = min((coding.low, low.sum()), (coding.high, high.sum()), key=lambda pair: pair[1])
        if 0 < count < 0.08 * called.sum() and middle.sum() > 1.08 * at_equilibrium + np.sqrt(at_equilibrium):
            raise InputError(
                f"{self.path}: as {name} dosages it would have too many heterozygotes, and {rarer} is rare. "
                f"If {rarer} means missing, use --set data.missing={rarer}; if it is DArT's heterozygote, "
                f"data.coding=dart; if it is a slip, correct it; and if these are dosages, data.coding={name}."
            )

    def _fits(self, theirs: Numeric | Lettered, own: str, expected: Expected) -> bool:
        """Whether to read the file as the training file was, though its few codes would suit `own` too."""
        if isinstance(theirs, Lettered):
            return bool(theirs.letters) and all(theirs.alleles(token) is not None for token in self.tokens.values())
        shares = {theirs.share(value) for value in self.values.values()}
        if not shares or min(shares) < -0.1 or max(shares) > 1.1:
            # A few stray codes must not change how all the rest are read: they are reported as unknown instead.
            tally = self._tally(self.values)
            return sum(count for value, count in tally.items() if 0 <= theirs.share(value) <= 1) > 0.9 * tally.total()
        lacks_a_homozygote = len(shares) > 1 and not self.wide and not {0, 1} <= shares and expected.coding != "dart"
        if lacks_a_homozygote and not expected.has_heterozygotes:
            self._ask(f"its codes could be {own}, but the model was fitted on {expected.coding}", own, expected.coding)
        if lacks_a_homozygote and len(self.raw.ids) >= 30 and len(self.raw.markers) >= 30:
            self._ask(f"its codes look like {own}, but the model was fitted on {expected.coding}", own, expected.coding)
        return True

    def _ask(self, doubt: str, one: str, other: str) -> NoReturn:
        raise InputError(f"{self.path}: {doubt}. Say which: --set data.coding={one} or --set data.coding={other}.")

    def _unknown(self, code: int, coding: str) -> NoReturn:
        raw = self.raw
        marker = next(row for row, codes in enumerate(raw.codes) if code in codes)
        line = int(np.argmax(raw.codes[marker] == code))
        where = f", line {raw.line_of(marker, line)}" if raw.line_of else ""
        raise InputError(
            f"{self.path}{where}: unknown code {self.tokens[code]!r} for {raw.ids[line]!r} at marker "
            f"{raw.markers[marker]!r}, among {coding} calls. "
            "Correct it, list it under data.missing, set data.coding, or remove the column if it is no marker."
        )

    def dosages(self, name: str, coding: Numeric) -> np.ndarray:
        meaning = np.full(len(self.totals), MISSING, np.uint8)
        for code in sorted(self.tokens, key=lambda code: code in self.values):
            share = coding.share(self.values.get(code, np.nan))
            slack = 0.125 if code >= FIRST_NUMBER else 0  # imputation overshoots a little
            if not -slack <= share <= 1 + slack:
                self._unknown(code, name)
            meaning[code] = round(round(min(max(share, 0), 1) * FULL, 4))
        if self.wide:
            return np.concatenate([meaning[slab] for slab in _slabs(self.raw.codes)]).reshape(self.raw.codes.shape)
        recode(self.raw.codes, np.tile(meaning, (len(self.raw.markers), 1)))
        return self.raw.codes

    def spelt_calls(self, name: str, coding: Lettered, expected: Expected | None) -> tuple[np.ndarray, np.ndarray, int]:
        """Calls, each marker's two alleles, and the ploidy. A call with any other allele becomes missing."""
        spelt = {}
        for code, token in self.tokens.items():
            alleles = coding.alleles(token)
            if alleles is None or (len(alleles) == 1 and not coding.letters and self.raw.allele_names is None):
                self._unknown(code, name)
            spelt[code] = alleles
        if not coding.letters and self.raw.allele_names is None and _zero_is_missing(spelt):
            spelt = {code: () if "0" in alleles else alleles for code, alleles in spelt.items()}
        if partial := sum(self.totals[code] for code, alleles in spelt.items() if not alleles):
            NOTES.info("Read as missing: %s, such as 'not AA' or half a genotype.", counted(partial, "partial call"))
        names = self.raw.allele_names
        slots = sorted({*coding.letters, *(allele for alleles in spelt.values() for allele in alleles)})
        if names is None:
            slots += [""] * (2 - len(slots))
            names = np.tile(np.array(slots, dtype=object), (len(self.counts), 1))
        else:
            slots = [str(number) for number in range(names.shape[1])]
        shares = np.zeros((len(self.totals), len(slots)))
        for code, alleles in spelt.items():
            shares[code] = [alleles.count(slot) / max(1, len(alleles)) for slot in slots]
        seen = self.counts @ shares
        preference = seen
        if expected:
            # Where a marker shows mostly other alleles it keeps them, so that the mismatch is seen and counted.
            wanted = _wanted(self.raw.markers, names, expected)
            preference = seen + 1e12 * wanted * (2 * (seen * wanted).sum(axis=1) > seen.sum(axis=1))[:, None]
        pair = np.sort(np.argsort(-preference, axis=1, kind="stable")[:, :2], axis=1)
        first, second = shares.T[pair[:, 0]], shares.T[pair[:, 1]]
        meaning = np.where(first + second > 0.999, np.rint(second * FULL), MISSING).astype(np.uint8)
        if (several := int(((seen > 0).sum(axis=1) > 2).sum())) and not expected:
            NOTES.info(
                "%s with over two alleles: the commonest two are kept, and calls with another are read as missing.",
                counted(several, "marker"),
            )
        alleles_of = np.take_along_axis(names, pair, axis=1)
        if self.raw.allele_names is None and name != "A/H/B":
            alleles_of[np.take_along_axis(seen, pair, axis=1) == 0] = ""
        recode(self.raw.codes, meaning)
        return self.raw.codes, alleles_of, max(2, *map(len, spelt.values()))


def _wanted(markers: list[str], names: np.ndarray, expected: Expected) -> np.ndarray:
    """Which alleles the model knows, at markers with more than two to choose from."""
    theirs = np.array([expected.alleles.get(marker, (None, None)) for marker in markers], dtype=object)
    wanted = (names == theirs[:, :1]) | (names == theirs[:, 1:])
    return wanted & (names != "")


def _zero_is_missing(spelt: Mapping[int, tuple[str, ...]]) -> bool:
    """LINKAGE numbers alleles from 1 and writes 0/0 for missing; VCF numbers them from 0."""
    kinds = [set(alleles) for alleles in spelt.values()]
    return any(kind - {"0", "1"} for kind in kinds) and not any("0" in kind and len(kind) > 1 for kind in kinds)


def _slabs(codes: np.ndarray) -> list[np.ndarray]:
    flat = codes.reshape(-1)
    return [flat[start : start + (1 << 22)] for start in range(0, len(flat), 1 << 22)]
