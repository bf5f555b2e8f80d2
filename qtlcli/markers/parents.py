"""Which allele of each marker came from the same parent of a cross."""

import numpy as np

from qtlcli.data.genotypes import FULL, MISSING

_LINKED = 2.5  # standard errors, at which two neighbours show their phase
_CLEAR = 4.0  # standard errors by which linkage must contradict a file that is coded by parent


def oriented(calls: np.ndarray, flip: np.ndarray) -> np.ndarray:
    """Calls (markers x lines) that count the other allele at the markers where `flip` is set."""
    return np.where(flip[:, None] & (calls != MISSING), FULL - calls, calls)


def parental_phase(chromosomes: list[np.ndarray]) -> list[np.ndarray]:
    """For each chromosome's calls (markers in map order x lines), the flips that make all count one parent's allele.

    A file that is coded by parent is believed: its phase is known even across gaps, and at markers that were typed
    only in recombinants. Otherwise linkage decides. The parent that is counted is the rarer on that chromosome.
    """
    chains = [_Chain(calls) for calls in chromosomes]
    flips = [chain.follow(0.0) for chain in chains]
    changes = np.concatenate([np.diff(flip[own.anchors])[own.linked[1:]] for own, flip in zip(chains, flips)])
    if changes.sum() <= 0.1 * len(changes):
        flips = [chain.believed() for chain in chains]
    return [flip ^ _counts_commoner(oriented(calls, flip)) for calls, flip in zip(chromosomes, flips)]


def backcross_phase(calls: np.ndarray) -> np.ndarray | None:
    """On an autosome (markers x lines), the flips that count the donor's allele; None if none is heterozygous.

    Every homozygote is the recurrent parent's. Linkage could mislead, where lines were chosen for being recombinant.
    """
    first, heterozygous, last = ((calls == call).sum(axis=1) for call in (0, FULL // 2, FULL))
    if heterozygous.sum() <= np.minimum(first, last).sum():
        return None
    return np.where(first == last, last.sum() > first.sum(), last > first)


class _Chain:
    """The well-typed markers are anchors. Each is compared with a fading average of those before it."""

    def __init__(self, calls: np.ndarray) -> None:
        self.calls, typed = calls, np.count_nonzero(calls != MISSING, axis=1)
        self.anchors = np.flatnonzero(2 * typed >= typed.max())
        centred = self._centred(self.anchors)
        products = centred * np.roll(centred, 1, axis=0)
        self.linked = products.sum(axis=1) ** 2 > _LINKED**2 * (products**2).sum(axis=1)  # with the anchor before

    def _centred(self, markers: np.ndarray) -> np.ndarray:
        calls = self.calls[markers]
        typed = calls != MISSING
        means = (calls * typed).sum(axis=1) / typed.sum(axis=1).clip(1)
        return (calls - means[:, None].astype(np.float32)) * typed

    def follow(self, doubt: float) -> np.ndarray:
        """A marker is flipped where linkage says so by more than `doubt` standard errors."""
        flip, before = np.zeros(len(self.calls), bool), np.zeros(self.calls.shape[1], np.float32)
        for marker, own in zip(self.anchors, self._centred(self.anchors)):
            products = own * before
            flip[marker] = products.sum() < -doubt * np.sqrt(products @ products)
            before = 0.5 * before + (-own if flip[marker] else own)
        others = np.setdiff1d(np.arange(len(flip)), self.anchors)
        nearest = self.anchors[np.searchsorted((self.anchors[1:] + self.anchors[:-1]) / 2, others)]
        flip[others] = flip[nearest] ^ (np.einsum("ij,ij->i", self._centred(others), self._centred(nearest)) < 0)
        return flip

    def believed(self) -> np.ndarray:
        """Only the few anchors that are clearly the wrong way round are flipped."""
        flip, clear = np.zeros(len(self.calls), bool), self.follow(_CLEAR)[self.anchors]
        flip[self.anchors] = clear ^ (clear.mean() > 0.5)
        return flip


def _counts_commoner(calls: np.ndarray) -> bool:
    """A tie goes by the first homozygote, so that nothing depends on which allele the file counts."""
    telling = calls[(calls != MISSING) & (calls != FULL // 2)]
    excess = 2 * int(telling.sum(dtype=np.int64)) - FULL * len(telling)
    return excess > 0 if excess or not len(telling) else bool(telling[0] > FULL // 2)
