"""Where a locus may lie."""

from qtlcli.qtl.lod import lod
from qtlcli.qtl.model import TraitModel
from qtlcli.qtl.peaks import support_interval, to_markers
from qtlcli.runs import as_slice

_DROP = 2.0  # LOD. The usual 1.5 is too little for a locus that was picked as the best of a scan


def locus_interval(model: TraitModel, place: int, others: list[int]) -> tuple[float, float]:
    """The ends of the stretch in which the locus fits nearly as well as at its `place`, given the `others`.

    It is widened to the flanking markers. Outside a cross the best marker is only a proxy for the causal variant, which
    may lie as far from it as proxies do in these lines.
    """
    profile, grid, reach = model.profile(place, others), model.grid, model.background.resolution
    curve, own = lod(profile.fair_share, model.background.lines), place - profile.span.start
    position = grid.places.position[as_slice(profile.span)]
    low, high = support_interval(position, curve, own, _DROP)
    low, high = min(low, position[own] - reach), max(high, position[own] + reach)
    return to_markers(position[grid.is_marker[as_slice(profile.span)]], max(low, position[0]), min(high, position[-1]))
