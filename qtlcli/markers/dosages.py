"""Any lines' calls, as the training lines' imputer reads them."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.kernels.calls import centre_calls, impute_calls
from qtlcli.kernels.hidden_markov import impute_in_cross
from qtlcli.markers.imputation import Imputer
from qtlcli.runs import chunks

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Dosages:
    """Markers are numbered as the imputer's. They stay bytes, and are expanded a few at a time."""

    imputer: Imputer
    calls: np.ndarray  # uint8, the file's markers x lines
    scale: np.ndarray | None = None  # markers, float32: what `centred` multiplies each by

    @property
    def lines(self) -> int:
        return self.calls.shape[1]

    def raw(self, markers: np.ndarray) -> np.ndarray:
        """Markers x lines: the calls as they were read."""
        return self.calls[self.imputer.source[markers]]

    def imputed(self, markers: np.ndarray | range, snap: bool = False) -> np.ndarray:
        """Markers x lines: oriented calls, with `snap` at their nearest class. One with no flanks stays MISSING."""
        own, out = self.imputer, np.empty((len(markers), self.lines), np.uint8)
        wanted, (by_flanks, by_model) = np.array(markers, np.int64), own.neighbours_by_rule
        which = self.calls, wanted, own.source, own.flip
        impute_calls(*which, by_flanks, own.link, own.centre, own.spread, own.classes, own.step, snap, out)
        if own.cross:
            impute_in_cross(*which, by_model, *own.hidden_markov, own.classes, snap, out)
        return out

    def shares(self, markers: np.ndarray) -> np.ndarray:
        """Lines x markers: the minor allele's share, from 0 to 1, with NaN where only a mean could be imputed."""
        imputed = self.imputed(markers).T
        return np.where(imputed == MISSING, np.nan, imputed / FULL)

    def centred(self, markers: np.ndarray | range) -> np.ndarray:
        """Markers x lines, float32: those shares less the training means."""
        out = np.empty((len(markers), self.lines), np.float32)
        centre_calls(self.imputed(markers), self.imputer.mean[markers], out)
        return out if self.scale is None else out * self.scale[markers, None]

    def unlinked(self) -> Dosages:
        """As a panel is typed: with no marker imputed from another."""
        return replace(self, imputer=self.imputer.unlinked())

    def scaled(self, scale: np.ndarray | None) -> Dosages:
        return replace(self, scale=scale)

    def standardised(self) -> Dosages:
        """With every marker as variable as the average one, as in VanRaden's second method, except for the rarest."""
        variance = self.imputer.mean * (FULL - self.imputer.mean)
        return self.scaled(np.sqrt(1 / (variance / variance.mean()).clip(0.1)).astype(np.float32))

    def blocks(self, width: int = 0) -> list[range]:
        """All markers, as many at a time as make a few megabytes with the lines, or with a greater `width`."""
        return marker_blocks(len(self.imputer), max(width, self.lines))


def marker_blocks(count: int, width: int) -> list[range]:
    return chunks(range(count), max(512, _BLOCK_CELLS // width))
