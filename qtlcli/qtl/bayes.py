"""`bayes`: the posterior probability that the stretch round a marker holds a real effect."""

import numpy as np

from qtlcli.markers.kinship import Kinship
from qtlcli.markers.line_kernel import LineKernel
from qtlcli.mixed.eigenbasis import Eigenbasis
from qtlcli.mixed.fixed import residuals
from qtlcli.prediction.genomic.posterior import Prior, RotatedMarkers, sample
from qtlcli.prediction.genomic.transformation import Transformation
from qtlcli.qtl.background import Background
from qtlcli.qtl.finding import Finding, Locus

# Unlike the prior for prediction, this one has no tiny effects: they are background, and are not loci.
PRIOR = Prior(sizes=(1.0, 4.0), expected=(1.5, 0.5), firmness=0.3, scale=0.06, scale_shape=20, genetic=0.003, noise=0.1)
CUT = 0.6
_WIDE, _WIDE_CUT = 3.0, 0.9  # a locus that cannot be placed in the usual window must be surer in one this much wider
_ALIKE_R2 = 0.9  # markers that the data can hardly tell apart share a window, however far apart the map puts them
_DRAWS = 1000


def kept_draws(markers: int, sweeps: int) -> int:
    """The chain is three times `sweeps` long, and its first quarter is burn-in."""
    return min(_DRAWS, 20_000_000 // markers, 3 * sweeps - 3 * sweeps // 4)


def rotated_markers(background: Background) -> RotatedMarkers:
    """The markers, free of the covariates, in the eigenbasis of the background's kinship.

    Within one family that kinship is left out: it is made of the chromosomes that carry the loci, and absorbs them.
    """
    grid, lines, x = background.grid, background.lines, background.dosages
    basis = background.blocks[0].rotation.basis if background.kinship == "all" else None
    basis = basis or Eigenbasis(np.zeros(lines), np.zeros((0, lines), np.float32))
    kinship = Kinship(LineKernel("additive", np.einsum("ij,ij->j", x, x, dtype=float), np.zeros(lines), 1.0), basis)
    rotate = background.blocks[0].rotation.rotate if basis.values.any() else np.copy
    return RotatedMarkers.of_rows(lambda rows: rotate(x[rows]), kinship, grid.markers)


def bayes(
    values: np.ndarray, background: Background, rotated: RotatedMarkers, *, sweeps: int, seed: tuple[int, ...]
) -> Finding:
    """`values` (lines) are as measured. The covariates are taken out of them here, as they are out of the markers."""
    grid, markers, basis = background.grid, background.grid.markers, rotated.kinship.basis
    null = background.null_basis(grid.segments[0])
    values = residuals(values, null)
    trait = residuals(Transformation.fitted(values, basis).to_model(values), null)
    trait = trait * (background.blocks[0].rotation.root if basis.values.any() else 1)
    draws, fixed = kept_draws(len(markers), sweeps), background.covariates
    drawn = sample(trait / trait.std(), rotated, PRIOR, fixed=fixed, draws=draws, sweeps=3 * sweeps, seed=seed)
    included = drawn.effects != 0
    own, loci = included.mean(axis=0), list[Locus]()
    curve, free = own.copy(), set(np.flatnonzero(own >= 0.01).tolist())

    def window(marker: int, reach: float) -> np.ndarray:
        place = int(markers[marker])
        alike = grid.chromosome_of(place).start + np.flatnonzero(grid.r_squared(place) >= _ALIKE_R2)
        places = np.union1d(grid.near(place, reach), alike)
        return markers.searchsorted(places[grid.is_marker[places]])

    for reach, cut in ((1.0, CUT), (_WIDE, _WIDE_CUT)):
        windows = {marker: window(marker, reach) for marker in sorted(free)}
        while True:
            posterior = {marker: included[:, near].any(axis=1).mean() for marker, near in windows.items()}
            if reach == 1:
                curve[list(posterior)] = np.maximum(curve[list(posterior)], list(posterior.values()))
            if not (passing := [marker for marker, probability in posterior.items() if probability > cut]):
                break
            best = max(passing, key=lambda marker: posterior[marker] + 0.25 * reach**2 * own[marker])
            loci.append(Locus(int(markers[best]), posterior[best]))
            included[:, windows[best]] = False
            free -= set(windows[best].tolist())
            windows = {marker: windows[marker] for marker in passing if marker in free}
    # Large loci first, because each is tested with the earlier ones held fixed.
    x = background.dosages
    loci.sort(key=lambda locus: -abs((row := x[markers.searchsorted(locus.place)]) @ values) / (1e-9 + row.std()))
    return Finding(loci, markers, curve, CUT, caution=drawn.caution)
