"""The training lines' kinship, decomposed in whichever way their number and the markers' make cheapest."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from qtlcli.kernels.lapack import LARGEST_EIGENPROBLEM
from qtlcli.lazy import lazy
from qtlcli.markers.components import Components
from qtlcli.markers.line_kernel import Kind, LineKernel
from qtlcli.markers.marker_kernel import MarkerKernel
from qtlcli.mixed.directions import Loadings
from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.mixed.packed import PackedCovariance

Kernel = LineKernel | MarkerKernel
_FEW, _VERY_MANY = 2000, 10_000  # lines
LINES_A_DIRECTION: dict[Kind, int] = {"additive": 16, "radial": 8}  # if only the leading are found


def decomposition(
    kind: Kind, lines: int, markers: int, by_lines: float, exact: bool
) -> Literal["whole", "leading", "markers"]:
    """A whole eigendecomposition of lines x lines; its leading directions, which are not `exact`; or one by markers.

    By markers, there is only the additive kernel, and the radial one has to be fitted afterwards. A model that
    loses by that asks to go `by_lines` up to so many.
    """
    if lines > 2 * markers and (kind == "additive" or lines > max(_VERY_MANY, by_lines)):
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
    is_for_radial: bool = False  # it is a marker kernel that stands for the radial one

    @lazy
    def loadings(self) -> Loadings:
        """Take a line's features to its kinship along each of the basis's vectors."""
        return Loadings(self.basis.vectors if self.by_feature is None else self.by_feature)

    @lazy
    def components(self) -> Components | None:
        """On which the radial kernel is still to be fitted, if it is."""
        return Components.of(self.basis, self.loadings.matrix) if self.is_for_radial else None

    @lazy
    def radial_covariance(self) -> PackedCovariance:
        assert self.components
        return self.components.covariance(self.basis.roots)
