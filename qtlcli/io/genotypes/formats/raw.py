"""What a format's reader is given, and what it returns."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted
from qtlcli.io.tables.table import Table

MAX_LINES = 500_000
MAX_MARKERS = 10_000_000
MAX_CALLS = 20_000_000_000
# Codes from FIRST_NUMBER up are fixed-point numbers from -2 to 13, which is how imputed dosages are held.
FIRST_NUMBER, STEPS = 256, 4320


@dataclass(frozen=True)
class Expected:
    """How a model's training genotypes were coded. A small file cannot show its own coding."""

    coding: str
    alleles: Mapping[str, tuple[str, str]]  # by marker
    has_heterozygotes: bool


@dataclass(frozen=True)
class Request:
    options: Data
    ids: Collection[str] = ()  # names known from other inputs, which show which way round a table is
    markers: Collection[str] = ()
    expected: Expected | None = None  # when the lines are to be predicted

    @property
    def wants_map(self) -> bool:
        """Whether the file's own map will be used. If not, nothing in it is worth a refusal."""
        return not self.options.map and not self.expected


@dataclass(frozen=True)
class RawCalls:
    layout: str
    ids: list[str]
    markers: list[str]
    codes: np.ndarray  # markers x lines, indexing `tokens`; uint16 if some are fixed-point numbers
    tokens: list[str]
    coding: str | None = None  # what the format means by its numbers
    allele_names: np.ndarray | None = None  # markers x alleles, where tokens are allele numbers such as 0/1
    map: GeneticMap | None = None
    phenotypes: Table | None = None
    line_of: Callable[[int, int], int] | None = None  # (marker, line) -> its line in the file
    settled: bool = False  # the file states its coding, so data.coding has no say
    cross: str | None = None
    imputed: tuple[list[int], RawCalls] | None = None  # the rows that hold dosages among spelt calls, and those
    sex: Mapping[str, str] | None = None  # by id
    direction: Mapping[str, str] | None = None  # by id: R/qtl's pgm


def number_codes(values: np.ndarray) -> np.ndarray:
    return (np.rint((values + 2) * STEPS) + FIRST_NUMBER).astype(np.uint16)


def code_numbers(codes: np.ndarray) -> np.ndarray:
    return (codes.astype(float) - FIRST_NUMBER) / STEPS - 2


def site_names(sites: Iterable[tuple[str, str, int, Sequence[str]]]) -> list[str]:
    """From (id or '', chromosome, position, alleles). A site that was split by allele is told apart by its alleles."""
    names: list[str] = []
    seen, previous = set(), None
    for given, chromosome, position, alleles in sites:
        name = given or f"{chromosome}_{position}"
        is_split = name in seen or (not given and previous == (chromosome, position))
        names.append("_".join([name, *alleles]) if is_split else name)
        seen.add(name)
        previous = chromosome, position
    return names


def note_several_alleles(markers: int) -> None:
    NOTES.info(
        "%s with over two alleles: the commonest two are kept, and calls with another are read as missing.",
        counted(markers, "marker"),
    )


def check_size(path: object, lines: int, markers: int) -> None:
    for count, limit, noun in (
        (lines, MAX_LINES, "lines"),
        (markers, MAX_MARKERS, "markers"),
        (lines * markers, MAX_CALLS, "calls"),
    ):
        if count > limit:
            raise InputError(f"{path} has more than the limit of {limit:,} {noun}. Thin it or split it.")
