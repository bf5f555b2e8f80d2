"""What the training lines say about the markers: which to use, how to orient them, and how to impute missing calls."""

from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.genetic_map import recombination
from qtlcli.data.genotypes import FULL, MISSING, Genotypes
from qtlcli.errors import TraitError
from qtlcli.lazy import lazy
from qtlcli.markers.cross_type import Autosomes, CrossType, correlations
from qtlcli.markers.probabilities import HiddenMarkov
from qtlcli.markers.quality import MarkerSums
from qtlcli.markers.x_chromosome import x_names

_LEVELS = {"dh": (0, 2), "ril": (0, 2), "bc": (0, 1), "f2": (0, 1, 2)}  # the classes of call, once oriented


@dataclass(frozen=True)
class Imputer:
    """One entry a usable marker, in file order. Calls are turned to count the minor allele."""

    source: np.ndarray  # the marker's row in the calls
    flip: np.ndarray
    mean: np.ndarray  # 0 to FULL, once oriented
    classes: np.ndarray  # bit i: the marker has the genotype class i x step
    step: int
    neighbour: np.ndarray  # 2 x markers: the one before and after on a cM map, or -1
    link: np.ndarray  # 2 x markers: the correlation with those
    centre: np.ndarray
    spread: np.ndarray
    is_cross: bool  # linkage follows the map, as in the offspring of two inbred parents
    cross: CrossType | None = None  # if they are one family too, whose hidden Markov model then imputes
    sex_linked: np.ndarray | None = None  # the markers that this model does not suit: X, in a backcross or F2

    def __len__(self) -> int:
        return len(self.source)

    @lazy
    def neighbours_by_rule(self) -> tuple[np.ndarray, np.ndarray]:
        """`neighbour` where calls are imputed from their flanks, and where by the hidden Markov model."""
        by_flanks = not self.cross or (self.sex_linked is not None and self.sex_linked)
        return np.where(by_flanks, self.neighbour, -1), np.where(by_flanks, -1, self.neighbour)

    @lazy
    def hidden_markov(self) -> HiddenMarkov:
        """The cross's, from each marker to the one after, with states that count each one's own minor allele.

        Calls are believed here, as they are by the models that are fitted to them.
        """
        assert self.cross
        centimorgans = -50 * np.log(np.abs(self.link[1]).clip(1e-300))  # a link is 1 - 2r, on Haldane's map
        model = HiddenMarkov.of(_LEVELS[self.cross], recombination(centimorgans, self.cross == "ril"), 0.0)
        if self.cross != "bc":  # there, the minor allele is always the donor's
            turned = self.link[1] < 0
            model.transition[turned] = model.transition[turned, :, ::-1]
        return model

    def unlinked(self) -> Imputer:
        """With no marker imputed from another."""
        return replace(self, neighbour=np.full_like(self.neighbour, -1), cross=None)

    def subset(self, kept: np.ndarray) -> Imputer:
        """The imputer for calls that hold only the `kept` markers, in that order."""
        renumber = np.full(len(self) + 1, -1)
        renumber[kept] = np.arange(len(kept))
        own = {name: getattr(self, name)[kept] for name in ("flip", "mean", "classes", "centre", "spread")}
        own["sex_linked"] = None if self.sex_linked is None else self.sex_linked[kept]
        neighbour, link = renumber[self.neighbour.take(kept, axis=1)], self.link.take(kept, axis=1)
        return replace(self, source=np.arange(len(kept)), neighbour=neighbour, link=link, **own)


def learn_imputer(genotypes: Genotypes) -> Imputer:
    """Learn from these lines. Sums are whole numbers, so no result depends on the allele a file counts."""
    sums = MarkerSums.of(genotypes)
    source = np.flatnonzero(sums.usable)
    if not len(source):
        raise TraitError("no marker varies among the training lines")
    count, total, squares, seen = (column[source] for column in (sums.called, sums.total, sums.squares, sums.classes))
    flip = 2 * total > FULL * count
    for marker in np.flatnonzero(2 * total == FULL * count):
        calls = genotypes.calls[source[marker]]
        flip[marker] = calls[(calls != MISSING) & (calls != FULL // 2)][0] > FULL // 2
    ploidy = genotypes.ploidy
    has = (seen[:, None] >> np.arange(ploidy + 1)) & 1
    has[flip] = has[flip, ::-1]
    has[has.sum(axis=1) < 2] = 1  # imputed dosages that barely vary
    # An inbred marker's variance is mean x (1 - mean). Far less means heterozygotes, even if none was imputed exactly.
    has[count * squares - total * total < 0.7 * total * (FULL * count - total), ploidy // 2] = 1
    mean = np.where(flip, FULL * count - total, total) / count
    spread = np.sqrt(count * squares - total * total) / count
    shape = (2, len(source))
    classes = has @ (1 << np.arange(ploidy + 1))
    unlinked = np.full(shape, -1), np.zeros(shape)
    imputer = Imputer(source, flip, mean, classes, FULL // ploidy, *unlinked, mean, spread, False)
    return _with_links(imputer, genotypes, has) if genotypes.map and genotypes.map.unit == "cM" else imputer


def _with_links(imputer: Imputer, genotypes: Genotypes, has: np.ndarray) -> Imputer:
    assert genotypes.map is not None
    places = genotypes.map.take(imputer.source)
    chromosomes = places.chromosomes()
    before, after = (
        np.concatenate([np.zeros(0, int), *(rows[side] for rows in chromosomes.values())])
        for side in (slice(-1), slice(1, None))
    )
    if not len(before):
        return imputer
    observed = correlations(genotypes.calls, imputer.source[before], imputer.source[after])
    observed[imputer.flip[before] != imputer.flip[after]] *= -1
    haldane = 1 - 2 * recombination(places.position[after] - places.position[before])
    low, high = has.argmax(axis=1), has.shape[1] - 1 - has[:, ::-1].argmax(axis=1)
    middle, half = (low + high) * imputer.step / 2, (high - low) * imputer.step / 2
    # In a cross, neighbours are about as correlated as the map says, and both alleles are common.
    is_cross = bool(
        (np.abs(observed) > 0.7 * haldane**2 - 0.1).mean() > 0.85
        and (np.abs(imputer.mean - middle) < 0.6 * half).mean() > 0.85
    )
    link = np.clip(np.sign(observed) * haldane if is_cross else observed, -0.9999, 0.9999)
    imputer.neighbour[0, after], imputer.neighbour[1, before] = before, after
    imputer.link[0, after] = imputer.link[1, before] = link
    if not is_cross:
        return imputer
    cross = _cross(Autosomes.of(genotypes, imputer.source, chromosomes))
    sex_linked = np.isin(places.chromosome, x) if cross in ("bc", "f2") and (x := x_names(chromosomes)) else None
    return replace(imputer, centre=middle, spread=half, is_cross=True, cross=cross, sex_linked=sex_linked)


def _cross(autosomes: Autosomes) -> CrossType | None:
    """Many families with one parent in common can follow the map as well as one cross does."""
    if autosomes.genotypes.ploidy != 2 or autosomes.has_subpopulations():
        return None
    shown, stated = autosomes.cross_type(), autosomes.genotypes.cross
    if {shown, stated} == {"dh", "ril"}:  # the calls tell these apart least surely, so a file is believed
        return "dh" if stated == "dh" else "ril"
    return shown
