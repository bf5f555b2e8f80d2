"""One population's allele sharing, put together from its pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.pedigree import Pedigree
from qtlcli.kernels.sharing import weigh_pairs
from qtlcli.linkage.families import Family, Pair
from qtlcli.linkage.ibd import IbdModel, PieceIbd
from qtlcli.linkage.markers import interpolate
from qtlcli.linkage.pieces import Piece

_DROPS = 2048  # of genes through each family, for the moments of a sum over its pairs


@dataclass(frozen=True)
class IbdProbabilities:
    pairs: np.ndarray  # pairs x 2, as rows of the pedigree
    values: np.ndarray  # float32, markers x pairs x 2: of no allele IBD, and of both

    def of(self, pairs: Sequence[Pair]) -> np.ndarray:
        """The values of these pairs."""
        column = {(first, second): index for index, (first, second) in enumerate(self.pairs.tolist())}
        return self.values.take([column[pair] for pair in pairs], axis=1)


@dataclass(frozen=True)
class PairSums:
    """Weighted sums, over each family's pairs, of the alleles IBD."""

    families: np.ndarray  # the index of each
    excess: np.ndarray  # markers x families: beyond what the pedigree leads one to expect
    known: np.ndarray  # markers x families: the share of its variance that the markers reveal
    seen: np.ndarray  # the same share, from the squares of the pairs' own excesses
    null: np.ndarray  # families x drops: the excess with no linkage, were inheritance known


@dataclass(frozen=True)
class Sharing:
    map: GeneticMap
    families: list[Family]
    ibd: IbdProbabilities  # every pair of full sibs, a sibship at a time, and then the other relatives
    sib_pairs: int
    prior: np.ndarray  # pairs x 2: the probabilities without markers
    family: np.ndarray  # of each pair; -1 for sibs of whom the genotypes tell nothing
    dropped: np.ndarray  # uint8, pairs x drops: the alleles IBD when genes are dropped through the pedigree
    affected: dict[str, dict[int, tuple[np.ndarray, np.ndarray]]]  # by trait and family: a piece's scores and limits
    entropy: np.ndarray  # families x markers, in bits, summed over pieces
    bits: np.ndarray  # each family's entropy without markers

    @cached_property
    def _drop_variances(self) -> np.ndarray:
        none, both = (np.mean(self.dropped == alleles, axis=1) for alleles in (0, 2))
        return none + both - (both - none) ** 2

    def information(self, families: np.ndarray) -> np.ndarray:
        """At each marker, the share of the entropy of inheritance in these families that the markers remove."""
        return np.clip(1 - self.entropy[families].sum(axis=0, dtype=float) / max(self.bits[families].sum(), 1), 0, 1)

    def sums(self, weights: np.ndarray) -> PairSums:
        """`weights` has one a pair. Families in which all are 0 are left out."""
        means = self.prior[:, 1] - self.prior[:, 0]
        variances = self.prior.sum(axis=1) - means**2
        columns = np.flatnonzero((weights != 0) & (self.family >= 0) & (variances > 0))
        columns = columns[np.argsort(self.family[columns], kind="stable")]
        families, starts = np.unique(self.family[columns], return_index=True)
        out = np.empty((3, len(self.map.markers), len(families)))
        null, own = np.zeros((len(families), self.dropped.shape[1])), weights[columns].astype(float)
        bounds = np.append(starts, len(columns))
        weigh_pairs(self.ibd.values, self.prior, self.dropped, own, bounds, columns, out, null)
        if len(families):
            exact, drawn = (
                np.add.reduceat(own**2 * each[columns], starts) for each in (variances, self._drop_variances)
            )
            out[1:] /= exact
            null *= np.sqrt(exact / np.maximum(drawn, 1e-300))[:, None]  # a piece may lack distant paths of descent
        return PairSums(families, out[0], out[1], out[2], null - null.mean(axis=1, keepdims=True))


def assemble(
    pedigree: Pedigree,
    families: list[Family],
    model: IbdModel,
    done: Sequence[tuple[Piece, PieceIbd]],
    *,
    drop_genes: bool,
    seed: int,
) -> Sharing:
    """Sibs who are in no piece keep Mendel's 1/4, 1/2, 1/4."""
    where = model.markers.alleles.map
    column = {pair: None for sibs in pedigree.sibships() for pair in combinations(sibs, 2)}.keys()
    others = sorted(pair for piece, _ in done for pair in piece.pairs if pair not in column)
    index = {pair: at for at, pair in enumerate([*column, *others])}
    pairs = np.array(list(index), np.int64).reshape(-1, 2)
    values, prior = np.full((len(where.markers), len(pairs), 2), 0.25, np.float32), np.full((len(pairs), 2), 0.25)
    family, bits = np.full(len(pairs), -1), np.zeros(len(families))
    entropy = np.zeros((len(families), len(where.markers)), np.float32)
    affected: dict[str, dict[int, tuple[np.ndarray, np.ndarray]]] = {}
    for piece, result in done:
        own, at = model.markers_for(piece).alleles.map, [index[pair] for pair in piece.pairs]
        values[:, at] = interpolate(result.values, own, where, result.prior)
        prior[at], family[at] = result.prior, piece.family
        entropy[piece.family] += interpolate(result.entropy, own, where, piece.bits)
        bits[piece.family] += piece.bits
        for trait, scores, limits in zip(piece.affected, interpolate(result.scores, own, where, 0).T, result.limits):
            affected.setdefault(trait, {})[piece.family] = scores, limits
    # The pieces of a split family overlap, so it counts for no more than it would whole.
    whole = np.minimum([own.bits for own in families] / np.maximum(bits, 1), 1)
    dropped = _drop_genes(families, pairs, family, np.random.default_rng(seed), _DROPS if drop_genes else 0)
    ibd, weighted = IbdProbabilities(pairs, values), (entropy * whole[:, None].astype(np.float32), bits * whole)
    return Sharing(where, families, ibd, len(column), prior, family, dropped, affected, *weighted)


def _drop_genes(
    families: list[Family], pairs: np.ndarray, family_of: np.ndarray, rng: np.random.Generator, drops: int
) -> np.ndarray:
    dropped = np.zeros((len(pairs), drops), np.uint8)
    for index, family in enumerate(families if drops else ()):
        own = np.flatnonzero(family_of == index)
        meioses = np.unpackbits(rng.integers(0, 256, (len(family.members), 2, drops // 8), np.uint8), axis=2)
        dropped[own] = family.shared(meioses.view(bool), pairs[own])
    return dropped
