"""Where a locus may lie."""

from qtlcli.markers.grid import as_slice
from qtlcli.qtl.lod import lod
from qtlcli.qtl.model import TraitModel
from qtlcli.qtl.peaks import support_interval

_DROP = 2.0  # LOD. The usual 1.5 is too little for a locus that was picked as the best of a scan
_SHARE = 0.2  # of the peak: the drop outside a cross, if that is more


def locus_interval(model: TraitModel, place: int, others: list[int]) -> tuple[float, float]:
    """The ends of the stretch in which the locus fits nearly as well as at its `place`, given the `others`.

    In a cross, the genotype is known between markers. Elsewhere the best marker is only a proxy for the causal variant,
    and how far it leads the markers round that variant grows with the size of the locus, so the drop does too.
    """
    profile, grid = model.profile(place, others), model.grid
    curve, own = lod(profile.fair_share, model.background.lines), place - profile.span.start
    drop = _DROP if grid.cross else max(_DROP, _SHARE * curve[own])
    position = grid.places.position[as_slice(profile.span)]
    return support_interval(position, curve, own, drop)
