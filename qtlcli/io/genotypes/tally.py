"""Which codes a file holds, and how often."""

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NoReturn

import numpy as np

from qtlcli.errors import InputError
from qtlcli.io.genotypes.codings import CODINGS, is_missing_call
from qtlcli.io.genotypes.formats.raw import FIRST_NUMBER, RawCalls, code_numbers
from qtlcli.io.tables.numbers import is_missing
from qtlcli.io.tables.text import is_number
from qtlcli.kernels.cells import count_codes


class Tally:
    """`tokens` and `values` are by code, without those that mean missing. `seen` has all but data.missing."""

    def __init__(self, path: Path, raw: RawCalls, missing: Collection[str]) -> None:
        self.path, self.raw = path, raw
        self.wide = raw.codes.dtype != np.uint8
        self.counts = np.zeros((len(raw.markers), 0 if self.wide else len(raw.tokens)), np.int32)
        if self.wide:
            totals = sum(np.bincount(row, minlength=1 << 16) for row in slabs(raw.codes))
        else:
            count_codes(raw.codes, self.counts)
            totals = self.counts.sum(axis=0, dtype=np.int64)
        self.totals = np.asarray(totals)
        self.seen = {code: self.token(code) for code in np.flatnonzero(totals).tolist()}
        self.seen = {code: token for code, token in self.seen.items() if token not in missing}
        self.read_as("")

    def read_as(self, coding: str) -> None:
        """Codes that a coding lists are calls, though they usually mean missing, as NN does."""
        codes = [] if coding in CODINGS else coding.upper().split("/")
        named = {*codes, *(code[::-1] for code in codes if len(code) == 2 and code != "AN")} - {""}
        self.tokens = {
            code: token
            for code, token in self.seen.items()
            if token.upper() in named or not (is_missing(token) or is_missing_call(token))
        }
        self.values = {code: float(t.replace(",", ".")) for code, t in self.tokens.items() if is_number(t)}

    def token(self, code: int) -> str:
        return self.raw.tokens[code] if code < FIRST_NUMBER else f"{code_numbers(np.array(code)):.8g}"

    def of[Key](self, meaning: Mapping[int, Key]) -> Counter[Key]:
        """The number of calls of each meaning."""
        calls: Counter[Key] = Counter()
        for code, key in meaning.items():
            calls[key] += int(self.totals[code])
        return calls

    def refuse(self, code: int, coding: str) -> NoReturn:
        """Name the first place of a code that the coding lacks."""
        raw = self.raw
        marker = next(row for row, codes in enumerate(raw.codes) if code in codes)
        line = int(np.argmax(raw.codes[marker] == code))
        where = f", line {raw.line_of(marker, line)}" if raw.line_of else ""
        advice = (
            "Correct it, list it under data.missing, set data.coding (which may list the codes, as in SS/SB/BB), "
            "or remove the column if it is no marker."
        )
        if raw.settled:
            advice = "Correct it" + ", or for a polyploid use --set data.coding=0-4, 0-6 or 0-8" * (raw.layout == "VCF")
            advice += "."
        raise InputError(
            f"{self.path}{where}: unknown code {self.token(code)!r} for {raw.ids[line]!r} at marker "
            f"{raw.markers[marker]!r}, among {coding} calls. {advice}"
        )


def slabs(codes: np.ndarray) -> list[np.ndarray]:
    flat = codes.reshape(-1)
    return [flat[start : start + (1 << 22)] for start in range(0, len(flat), 1 << 22)]
