"""FCBF, the fast correlation-based filter of Yu and Liu (2004)."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genotypes import MISSING
from qtlcli.kernels.fcbf import drop_redundant, pack_planes, relevance
from qtlcli.markers.dosages import Dosages
from qtlcli.runs import as_slice


@dataclass(frozen=True)
class PackedCalls:
    """One bit plane a class, packed once for all the training sets within a fold."""

    planes: np.ndarray  # markers x classes x words; the first plane holds the missing calls, not the lowest class
    values: np.ndarray  # each class's call

    @classmethod
    def of(cls, dosages: Dosages) -> PackedCalls:
        imputer, lines = dosages.imputer, dosages.lines
        seen = int(np.bitwise_or.reduce(imputer.classes)) | 1
        values = [level * imputer.step for level in range(seen.bit_length()) if seen >> level & 1]
        planes = np.empty((len(imputer), len(values), -(-lines // 64)), np.uint64)
        wanted = np.array([MISSING, *values[1:]], np.uint8)
        for block in dosages.blocks(8 * lines):
            pack_planes(dosages.imputed(block, snap=True), wanted, planes[as_slice(block)])
        return cls(planes, np.array(values, dtype=float))

    def fcbf(self, lines: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The markers kept for these lines' ranks (from 0), best first, and every marker's SU with the rank."""
        members = np.zeros((ranks.max() + 2, 64 * self.planes.shape[2]), bool)
        members[ranks, lines] = members[-1, lines] = True
        masks = np.packbits(members, axis=1, bitorder="little").view(np.uint64)
        share = np.arange(len(lines) + 1) / len(lines)
        plogp = -share * np.log2(np.where(share > 0, share, 1))
        markers = len(self.planes)
        state = np.empty((markers, len(self.values)), np.int64), np.empty(markers, np.int64), np.empty(markers)
        to_rank = np.empty(markers)
        relevance(self.planes, self.values, masks, plogp, *state, to_rank)
        queue = np.argsort(-to_rank, kind="stable")[: np.count_nonzero(to_rank > 0)]
        kept = queue[: drop_redundant(self.planes, masks[-1], plogp, *state, to_rank, queue)]
        return kept.copy(), to_rank
