"""The CSV tables of `linkage`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.linkage.markers import Screening
from qtlcli.linkage.peaks import nearest_marker
from qtlcli.linkage.scan import ScanStatistics

NamedLoci = Mapping[str, tuple[str, float]]
_STATISTICS = ("beta", "z", "lod", "z_traditional", "p", "p_genomewide")


@dataclass(frozen=True)
class Scan:
    """One trait in one population."""

    population: str
    trait: str
    pairs: int
    map: GeneticMap
    values: ScanStatistics
    peaks: np.ndarray  # rows of the map

    def rows(self, markers: Sequence[int] | np.ndarray) -> pd.DataFrame:
        at = np.asarray(markers, dtype=int)
        return pd.DataFrame(
            {"population": self.population, "trait": self.trait}
            | _places(self.map.take(at))
            | {name: getattr(self.values, name)[at] for name in _STATISTICS}
        )


def _places(where: GeneticMap) -> dict[str, object]:
    return {"marker": np.array(where.markers, dtype=str), "chromosome": where.chromosome, "position": where.position}


def scan_table(scans: Sequence[Scan]) -> pd.DataFrame:
    return pd.concat([scan.rows(range(len(scan.map.markers))) for scan in scans], ignore_index=True)


def table3(scans: Sequence[Scan], loci: NamedLoci) -> pd.DataFrame:
    """The scans at the named loci, or with none named at their peaks."""
    parts = []
    for scan in scans:
        near = {name: row for name, at in loci.items() if (row := nearest_marker(scan.map, *at)) is not None}
        parts.append(scan.rows(list(near.values()) if loci else scan.peaks))
        parts[-1].insert(2, "locus", list(near) if loci else "peak")
    return pd.concat(parts, ignore_index=True).drop(columns=["beta", "z_traditional"])


def hwe_table(where: GeneticMap, screenings: Mapping[str, Screening]) -> pd.DataFrame:
    parts = [
        pd.DataFrame({"population": name, **_places(where), "founders": own.founders, "p": own.p, "status": own.status})
        for name, own in screenings.items()
    ]
    return pd.concat(parts, ignore_index=True)
