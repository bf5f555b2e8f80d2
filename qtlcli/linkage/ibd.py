"""Exact multipoint probabilities that sibs share 0, 1 or 2 alleles identical by descent (IBD)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from qtlcli.data.alleles import Alleles
from qtlcli.data.pedigree import Pedigree
from qtlcli.kernels.inheritance import pair_ibd
from qtlcli.linkage.pieces import Piece

_LEAST_THETA = 1e-8  # markers at one position may still show a crossover between them
_VECTORS_PER_BATCH = 1 << 14


@dataclass(frozen=True)
class ScanMarkers:
    """One population's markers, in map order."""

    alleles: Alleles
    frequencies: np.ndarray  # shaped like the alleles' labels

    @property
    def bounds(self) -> np.ndarray:
        """Where each chromosome starts, and where the last one ends."""
        names = self.alleles.map.chromosome
        return np.concatenate([[0], np.flatnonzero(names[1:] != names[:-1]) + 1, [len(names)]])

    def scratch_size(self, bits: int) -> int:
        """The most vectors that one chromosome can allow. Pages that are never touched cost nothing."""
        return (int(np.diff(self.bounds).max()) << bits) + 1


@dataclass(frozen=True)
class IbdProbabilities:
    pairs: np.ndarray  # pairs x 2, as rows of the pedigree: every pair of full sibs, a sibship at a time
    values: np.ndarray  # float32, markers x pairs x 2: of no allele IBD, and of both


@dataclass(frozen=True)
class BatchIbd:
    values: np.ndarray  # as above, for the pairs of some pieces
    impossible: np.ndarray  # pieces x markers: where the calls hold a Mendelian error


def batches(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Pieces in groups that are worth a task each, the slowest first."""
    groups: list[list[Piece]] = []
    room = 0
    for piece in sorted(pieces, key=lambda piece: -piece.bits):
        if room <= 0:
            groups.append([])
            room = _VECTORS_PER_BATCH
        groups[-1].append(piece)
        room -= max(1 << piece.bits, 256)
    return groups


def batch_ibd(markers: ScanMarkers, pieces: Sequence[Piece]) -> BatchIbd:
    """By Lander and Green's algorithm."""
    calls, bounds = markers.alleles.calls, markers.bounds
    distance = np.abs(np.diff(markers.alleles.map.position, prepend=0.0))
    thetas = np.maximum(-0.5 * np.expm1(-distance / 50), _LEAST_THETA)  # Haldane
    bits = max(piece.bits for piece in pieces)
    size = markers.scratch_size(bits)
    scratch = (
        np.empty(size, np.int32),
        np.empty((2, size)),
        np.zeros((5, 1 << bits)),
        np.empty((4, 1 << bits), np.int32),
    )
    values, impossible = [], np.zeros((len(pieces), len(calls)), bool)
    for piece, flags in zip(pieces, impossible):
        members = piece.members()
        place = {person: index for index, person in enumerate(members)}
        people, layout = _lay_out(piece, place)
        own = calls.take(members, axis=1, mode="clip")
        own[:, np.array(members) >= calls.shape[1]] = 0
        pairs = np.array([(place[first], place[second]) for first, second in piece.pairs])
        values.append(np.empty((len(calls), len(pairs), 2), np.float32))
        pair_ibd(people, layout, pairs, own, markers.frequencies, thetas, bounds, *scratch, values[-1], flags)
    return BatchIbd(np.concatenate(values, axis=1), impossible)


def _lay_out(piece: Piece, place: Mapping[int, int]) -> tuple[np.ndarray, tuple[int, int, np.ndarray, np.ndarray]]:
    """Give the meioses their bits, a parent at a time, so that the low and high parts come out about equal."""
    people = np.zeros((len(place), 4), np.int64)
    people[:, :2] = -1
    meioses: dict[int, list[tuple[int, int]]] = {}
    for child, couple in piece.parents.items():
        for side, parent in enumerate(couple):
            people[place[child], side] = place[parent]
            meioses.setdefault(parent, []).append((place[child], 2 + side))
    parts: list[list[tuple[int, int]]] = [[], []]
    flips: list[list[int]] = [[], []]
    for parent, own in sorted(meioses.items(), key=lambda item: -len(item[1])):
        part = int(len(parts[1]) < len(parts[0]))
        is_founder = parent not in piece.parents
        masks = [1 << len(parts[part]) + bit for bit in range(len(own) - is_founder)]
        flips[part] += [*masks, sum(masks)] if is_founder and masks else masks
        parts[part] += own[is_founder:]
    for bit, cell in enumerate(parts[0] + parts[1]):
        people[cell] = 1 << bit
    return people, (len(parts[0]), len(parts[1]), np.array(flips[0], np.int64), np.array(flips[1], np.int64))


def assemble(pedigree: Pedigree, groups: Sequence[Sequence[Piece]], results: Sequence[BatchIbd]) -> IbdProbabilities:
    """Put the batches together. A pair that is in none keeps Mendel's 1/4, 1/2, 1/4."""
    pairs = [pair for sibs in pedigree.sibships() for pair in combinations(sibs, 2)]
    column = {pair: index for index, pair in enumerate(pairs)}
    values = np.full((len(results[0].values), len(pairs), 2), 0.25, np.float32)
    for pieces, result in zip(groups, results):
        values[:, [column[pair] for piece in pieces for pair in piece.pairs]] = result.values
    return IbdProbabilities(np.array(pairs), values)
