"""The training lines' kinship, decomposed in whichever way their number and the markers' make cheapest."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from qtlcli.kernels.lapack import LARGEST_EIGENPROBLEM
from qtlcli.lazy import lazy
from qtlcli.markers.line_kernel import Kind, LineKernel
from qtlcli.markers.marker_kernel import MarkerKernel
from qtlcli.mixed.directions import Loadings
from qtlcli.mixed.eigenbasis import Eigenbasis

Kernel = LineKernel | MarkerKernel
_FEW, VERY_MANY = 2000, 15_000  # lines
LINES_A_DIRECTION: dict[Kind, int] = {"additive": 16, "radial": 8}  # if only the leading are found


def decomposition(
    kind: Kind, lines: int, markers: int, radial_lines: int, exact: bool
) -> Literal["whole", "leading", "markers"]:
    """A whole eigendecomposition of lines x lines; its leading directions, which are not `exact`; or one by markers.

    By markers, there is only the additive kernel. So the radial one is given up only above `radial_lines`.
    """
    if lines > 2 * markers and (kind == "additive" or lines > radial_lines):
        return "markers"
    if lines > _FEW and not exact:
        return "leading"
    return "whole" if lines <= LARGEST_EIGENPROBLEM else "markers"


@dataclass(frozen=True)
class Kinship:
    """A centred kinship matrix with mean diagonal 1, as its eigendecomposition, and what extends it to new lines."""

    kernel: Kernel
    basis: Eigenbasis
    by_feature: np.ndarray | None = None  # rank x features: the loadings of a marker kernel

    @lazy
    def loadings(self) -> Loadings:
        """Take a line's features to its kinship along each of the basis's vectors."""
        return Loadings(self.basis.vectors if self.by_feature is None else self.by_feature)
