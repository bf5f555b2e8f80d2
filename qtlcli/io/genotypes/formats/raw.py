"""What a format's reader is given, and what it returns."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.errors import InputError
from qtlcli.io.tables.table import Table

MAX_LINES = 500_000
MAX_MARKERS = 10_000_000
MAX_CALLS = 20_000_000_000
# Codes from FIRST_NUMBER up are fixed-point numbers from -2 to 13, which is how imputed dosages are held.
FIRST_NUMBER, STEPS = 256, 4320


@dataclass(frozen=True)
class Request:
    options: Data
    ids: Collection[str] = ()  # names known from other inputs, which show which way round a table is
    markers: Collection[str] = ()


@dataclass(frozen=True)
class RawCalls:
    layout: str
    ids: list[str]
    markers: list[str]
    codes: np.ndarray  # markers x lines, indexing `tokens`; uint16 if some are fixed-point numbers
    tokens: list[str]
    coding: str | None = None  # where the format settles it
    allele_names: np.ndarray | None = None  # markers x alleles, where tokens are allele numbers such as 0/1
    map: GeneticMap | None = None
    phenotypes: Table | None = None
    line_of: Callable[[int, int], int] | None = None  # (marker, line) -> its line in the file


def number_codes(values: np.ndarray) -> np.ndarray:
    return (np.rint((values + 2) * STEPS) + FIRST_NUMBER).astype(np.uint16)


def check_size(path: object, lines: int, markers: int) -> None:
    for count, limit, noun in (
        (lines, MAX_LINES, "lines"),
        (markers, MAX_MARKERS, "markers"),
        (lines * markers, MAX_CALLS, "calls"),
    ):
        if count > limit:
            raise InputError(f"{path} has more than the limit of {limit:,} {noun}. Thin it or split it.")
