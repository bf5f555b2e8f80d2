"""Markers that can take the place of a panel's, when an assay fails."""

from typing import NamedTuple

import numpy as np

from qtlcli.data.genotypes import Genotypes
from qtlcli.markers.dosages import Dosages

_MOST, _LEAST_R2 = 3, 0.6


class StandIn(NamedTuple):
    marker: str
    alleles: list[str]  # that go with the panel marker's two, in their order
    r2: float  # among the training lines


def stand_ins(genotypes: Genotypes, dosages: Dosages, panel: np.ndarray) -> list[list[StandIn]]:
    """For each of the imputer's markers in the `panel`, the closest that are not in it, best first."""
    imputer, alone = dosages.imputer, dosages.unlinked()

    def signed(markers: np.ndarray | range) -> np.ndarray:
        rows = alone.centred(markers)
        return rows / (np.linalg.norm(rows, axis=1) * np.where(imputer.flip[markers], -1, 1))[:, None].astype(
            np.float32
        )

    own, close = signed(panel), [list[tuple[float, int]]() for _ in panel]
    for block in alone.blocks(len(panel)):
        r = own @ signed(block).T
        r[:, np.isin(block, panel)] = 0
        for row, column in zip(*np.nonzero(r * r >= _LEAST_R2)):
            close[row].append((float(r[row, column]), int(imputer.source[block[column]])))
    return [
        [
            StandIn(genotypes.markers[row], genotypes.allele_names(row)[:: 1 if r > 0 else -1], round(r * r, 2))
            for r, row in sorted(found, key=lambda pair: -round(abs(pair[0]), 5))[:_MOST]
        ]
        for found in close
    ]
