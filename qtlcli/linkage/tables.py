"""The CSV tables of `linkage`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.pedigree import Pedigree
from qtlcli.linkage.markers import Screening
from qtlcli.linkage.peaks import find_peaks, nearest_marker, support_interval
from qtlcli.linkage.relationships import Contradiction, Repairs
from qtlcli.linkage.statistics import PopulationScan

NamedLoci = Mapping[str, tuple[str, float]]
FEW_PAIRS = 50
_STATISTICS = ("beta", "z", "lod", "z_traditional", "p", "p_genomewide")


@dataclass(frozen=True)
class Scan:
    """One trait in one population, or in all of them."""

    population: str
    trait: str
    statistic: str
    map: GeneticMap
    result: PopulationScan
    combined: bool = False

    @cached_property
    def peaks(self) -> np.ndarray:
        """Rows of the map."""
        return find_peaks(self.map, self.result.values)

    @property
    def is_powerless(self) -> bool:
        """Whether no genotypes could make it significant."""
        return self.result.values.ceiling < self.result.values.threshold

    @property
    def has_few_pairs(self) -> bool:
        """Whether its test of a quantitative trait would often miss even a locus that decides the trait."""
        return self.statistic != "npl" and self.result.pairs < FEW_PAIRS

    def rows(self, markers: Sequence[int] | np.ndarray) -> pd.DataFrame:
        at = np.asarray(markers, dtype=int)
        return pd.DataFrame(
            {"population": self.population, "trait": self.trait}
            | _places(self.map.take(at))
            | {name: getattr(self.result.values, name)[at] for name in _STATISTICS}
            | {"statistic": self.statistic, "information": self.result.information[at].round(6)}
        )

    def loci(self, markers: Sequence[int] | np.ndarray) -> pd.DataFrame:
        """The same, with a support interval for each marker that is a peak."""
        ends = [
            support_interval(self.map, self.result.values, row) if row in self.peaks else (np.nan, np.nan)
            for row in markers
        ]
        low, high = np.reshape(ends, (-1, 2)).T
        return self.rows(markers).assign(position_low=low, position_high=high).drop(columns=["beta", "z_traditional"])


def _places(where: GeneticMap) -> dict[str, object]:
    return {"marker": np.array(where.markers, dtype=str), "chromosome": where.chromosome, "position": where.position}


def scan_table(scans: Sequence[Scan]) -> pd.DataFrame:
    return pd.concat([scan.rows(range(len(scan.map.markers))) for scan in scans], ignore_index=True)


def table3(scans: Sequence[Scan], loci: NamedLoci) -> pd.DataFrame:
    """The scans at the named loci, or with none named at their peaks."""
    parts = []
    for scan in scans:
        near = {name: row for name, at in loci.items() if (row := nearest_marker(scan.map, *at)) is not None}
        parts.append(scan.loci(list(near.values()) if loci else scan.peaks))
        parts[-1].insert(2, "locus", list(near) if loci else "peak")
    return pd.concat(parts, ignore_index=True)


def peak_table(scans: Sequence[Scan]) -> pd.DataFrame:
    """Every scan's peaks, the strongest first."""
    peaks = pd.concat([scan.loci(scan.peaks) for scan in scans], ignore_index=True)
    return peaks.sort_values(["p_genomewide", "p", "z"], ascending=[True, True, False], ignore_index=True)


def relationship_table(checks: Mapping[str, tuple[Pedigree, Sequence[Contradiction], Repairs]]) -> pd.DataFrame:
    """By population, the pairs whose genotypes contradict the pedigree, and who of them was left out."""
    rows = []
    for name, (pedigree, found, repairs) in checks.items():
        for own in found:
            one, other = (pedigree.people[row] for row in own.pair)
            gone = [pedigree.people[row].id for row in own.pair if row in repairs.twins or row in repairs.misplaced]
            action = f"left out {' and '.join(gone)}" if gone else "kept both"
            rows.append((name, one.family, one.id, other.id, other.family, own.stated, own.inferred, own.lod, action))
    columns = ["population", "family", "id1", "id2", "family2", "stated", "inferred", "lod", "action"]
    return pd.DataFrame(rows, columns=columns)


def hwe_table(where: GeneticMap, screenings: Mapping[str, Screening]) -> pd.DataFrame:
    parts = [
        pd.DataFrame({"population": name, **_places(where), "founders": own.founders, "p": own.p, "status": own.status})
        for name, own in screenings.items()
    ]
    return pd.concat(parts, ignore_index=True)
