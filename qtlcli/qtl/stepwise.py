"""`scan`: the multi-locus model, by forward selection, moving loci to their best places, and backward elimination."""

from collections.abc import Sequence

import numpy as np

from qtlcli.qtl.model import TraitModel
from qtlcli.qtl.significance import Significance
from qtlcli.runs import as_slice

_LOOK_AHEAD = 2  # steps past the threshold: linked loci of opposite effect are significant only together
_MOST_LOCI = 50
_SUGGESTIVE = 0.63  # the genome-wide p of a peak that chance gives once in a scan
_MOST_SUGGESTIVE = 5


def without(loci: list[int], place: int) -> list[int]:
    return [other for other in loci if other != place]


def significant_loci(significance: Significance, known: Sequence[int] = ()) -> list[int]:
    """The places of the loci, largest first. Each is significant given all the others.

    The search starts from those that are `known`, and does not move them.
    """
    model = significance.model
    loci = _one_for_each_variant(model, _backward(significance, _forward(significance, known)))
    loci = _refined(model, loci, [place for place in loci if place not in known])
    loci = _completed(significance, _backward(significance, loci))
    return sorted(loci, key=lambda place: -significance.lod(place, without(loci, place)))


def _completed(significance: Significance, loci: list[int]) -> list[int]:
    """Elimination can drop a locus before the chance picks that hid it. Any that is now significant comes back."""
    model = significance.model
    while len(loci) < _MOST_LOCI and (place := _best(significance, loci)) is not None:
        more = [*loci, place]
        holds = all(significance.margin(own, without(more, own)) > 0 for own in reversed(more))
        if not holds or len(_one_for_each_variant(model, more)) < len(more):
            break
        loci = more
    return loci


def _one_for_each_variant(model: TraitModel, loci: list[int]) -> list[int]:
    """Outside a cross, two markers can track one untyped variant better than either alone. The larger stands for it."""
    kept: list[int] = []
    for place in sorted(loci, key=lambda place: -model.lod(place, without(loci, place))):
        if model.background.stands_apart(place, kept):
            kept.append(place)
    return kept


def chromosome_peaks(model: TraitModel, loci: list[int]) -> list[tuple[float, int]]:
    """Given the loci, each chromosome's best -log10 p and its place, strongest first."""
    peaks = []
    for block in model.background.blocks:
        tests = model.tests(block, loci)
        shares = model.candidates(tests)
        for span in (span for span in model.grid.chromosomes if span.start in block.span):
            own = shares[as_slice(span, block.span.start)]
            peaks.append((float(tests.strength(own.max())), span[int(own.argmax())]))
    return sorted(peaks, reverse=True)


def suggestive_loci(significance: Significance, loci: list[int]) -> list[int]:
    """Given the loci, the peaks that come close to being one more."""
    best = chromosome_peaks(significance.model, loci)[:_MOST_SUGGESTIVE]
    close = [place for strength, place in best if significance.first.p(strength) < _SUGGESTIVE]
    return [place for place in close if significance.margin(place, loci) <= 0]


def _forward(significance: Significance, known: Sequence[int]) -> list[int]:
    model, loci, misses = significance.model, list(known), 0
    most = min(_MOST_LOCI, max(1, model.background.lines // (5 * len(model.background.blocks[0].terms))))
    while len(loci) < most and misses < _LOOK_AHEAD and (place := _best(significance, loci)) is not None:
        span = model.grid.chromosome_of(place)
        linked = [other for other in loci if other in span and other not in known]
        loci = _refined(model, [*loci, place], [*linked, place]) if linked else [*loci, place]
        misses = 0 if significance.margin(loci[-1], loci[:-1]) > 0 else misses + 1
    return loci


def _best(significance: Significance, loci: list[int]) -> int | None:
    """The peak that is nearest to being one more locus. Only in a cross do chromosomes' thresholds differ."""
    model = significance.model
    if any(model.tests(block, loci).fit.squares < 1e-6 * own.fit.squares for block, own in model.scan.items()):
        return None  # the loci explain everything
    peaks = [peak for peak in chromosome_peaks(model, loci) if peak[0] > 0]
    if model.grid.cross:
        peaks.sort(key=lambda peak: significance.null(peak[1], loci).threshold - peak[0])
    return peaks[0][1] if peaks else None


def _refined(model: TraitModel, loci: list[int], movable: list[int]) -> list[int]:
    """Each movable locus in turn goes to the best place on its chromosome, given the others, until none moves."""
    loci, slots = list(loci), [loci.index(place) for place in movable]
    for _ in range(5):
        before = list(loci)
        for slot in slots:
            others = without(loci, loci[slot])
            profile = model.exact(model.profile(loci[slot], others), others)
            shares = model.candidates(profile)
            if shares.max() > 1.0001 * shares[loci[slot] - profile.span.start]:
                loci[slot] = profile.span[int(shares.argmax())]
        if loci == before:
            break
    return loci


def _backward(significance: Significance, loci: list[int]) -> list[int]:
    """Drops the weakest locus again and again, and keeps the model whose loci most exceed the threshold in sum.

    So loci that pass only in each other's company must also be worth their thresholds together.
    """
    best, gain, best_gain = loci, 0.0, 0.0
    while loci:
        margins = [significance.margin(place, without(loci, place)) for place in loci]
        if min(margins) > significance.first.threshold:
            break
        loci, gain = without(loci, loci[int(np.argmin(margins))]), gain - min(margins)
        if gain >= best_gain:
            best, best_gain = loci, gain
    return best
