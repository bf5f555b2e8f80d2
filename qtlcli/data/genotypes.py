"""Calls at one byte each."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.genetic_map import GeneticMap

# A call is FULL x dosage / ploidy. 240 divides by every usual ploidy, and leaves fine steps for imputed dosages.
FULL = 240
MISSING = 255
UNNAMED = "#"  # before a numeric code that stands in for an allele's name


@dataclass(frozen=True)
class Genotypes:
    ids: list[str]
    markers: list[str]
    calls: np.ndarray  # uint8, markers x lines: 0 to FULL, or MISSING
    alleles: np.ndarray  # text, markers x 2: the allele of a 0 call, and of a FULL call; '' if never seen
    coding: str
    ploidy: int = 2
    map: GeneticMap | None = None  # aligned with `markers`
    cross: str | None = None  # 'dh', 'bc', 'ril' or 'f2', where the file says which
    ruled_out: np.ndarray | None = None  # like `calls`: the homozygote that a partial call excludes, else MISSING
    sex: np.ndarray | None = None  # one label a line, where the genotype file has them
    direction: np.ndarray | None = None  # the same, for the direction of the cross

    def allele_names(self, marker: int) -> list[str]:
        """For showing. A file of numbers names no alleles, so each goes by the code of its homozygote."""
        return [name.removeprefix(UNNAMED) for name in self.alleles[marker]]

    def take_lines(self, columns: np.ndarray) -> Genotypes:
        if np.array_equal(columns, np.arange(len(self.ids))):
            return self
        by_line = {name: getattr(self, name) for name in ("calls", "ruled_out", "sex", "direction")}
        taken = {name: own.take(columns, axis=-1) for name, own in by_line.items() if own is not None}
        return replace(self, ids=[self.ids[column] for column in columns], **taken)

    def take_markers(self, rows: np.ndarray) -> Genotypes:
        return replace(
            self,
            markers=[self.markers[row] for row in rows],
            calls=self.calls[rows],
            alleles=self.alleles[rows],
            map=self.map.take(rows) if self.map else None,
            ruled_out=None if self.ruled_out is None else self.ruled_out[rows],
        )


def noun_for(heterozygosity: float) -> str:
    """What to call one of a population in which this share of the calls is heterozygous."""
    return "individual" if heterozygosity > 0.15 else "line"


def heterozygosity(calls: np.ndarray) -> float:
    """The share of calls (markers x lines) that lie between the homozygotes, in the first markers."""
    first = calls[:2000]
    return float(((first % FULL > 0) & (first != MISSING)).mean())
