"""Exact multipoint probabilities that relatives share 0, 1 or 2 alleles identical by descent (IBD)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qtlcli.data.genetic_map import recombination
from qtlcli.kernels.inheritance import ENTROPY, IMPOSSIBLE, MISCALLED, SURPRISE, multipoint
from qtlcli.kernels.sharing import sharing_scores
from qtlcli.linkage.families import Family
from qtlcli.linkage.markers import ScanMarkers
from qtlcli.linkage.pieces import Piece

_LEAST_THETA = 1e-8  # markers at one position may still show a crossover between them
_VECTORS_PER_BATCH = 1 << 14
_FEW_BITS = 8  # up to here, allowing for error at every marker is quicker than first finding where it matters
_SURPRISING = 0.3  # a larger piece allows for error where the other markers make the calls under 1 / this as likely
_GLARING = 10  # times the number of chances: a surprise that is an error, even in data that show no other
_GLARING_RATE = 0.01

Layout = tuple[int, int, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class IbdModel:
    """What all pieces of a population have in common."""

    markers: ScanMarkers
    error: float | None = 0.0  # the share of calls that are random; None if there is no sign of any
    independent: ScanMarkers | None = None  # for pieces with untyped founders, if some markers are in disequilibrium
    pieces: int = 1
    by_pairs: bool = False  # whether the affected are scored by S_pairs, not S_all

    def markers_for(self, piece: Piece) -> ScanMarkers:
        if self.independent and has_untyped_founder(piece.tree, self.markers.well_typed):
            return self.independent
        return self.markers


@dataclass(frozen=True)
class PieceIbd:
    """At the markers that the model has for the piece."""

    values: np.ndarray  # float32, markers x pairs x 2: the probabilities of no allele IBD, and of both
    prior: np.ndarray  # pairs x 2: the same without markers
    scores: np.ndarray  # markers x traits: the mean sharing score of the affected, in its standard deviations
    limits: np.ndarray  # traits x 2: the least and the most that it can be
    entropy: np.ndarray  # in bits, of the inheritance at each marker
    impossible: np.ndarray  # the markers with a Mendelian error
    unlikely: np.ndarray  # and those where a call is more likely wrong than right


@dataclass(frozen=True)
class BatchIbd:
    pieces: list[PieceIbd]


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


def scratch_size(markers: ScanMarkers, bits: int) -> int:
    """The most vectors that one chromosome can allow. Pages that are never touched cost nothing."""
    return (int(np.diff(markers.bounds).max()) << bits) + 1


def has_untyped_founder(tree: Family, typed: np.ndarray) -> bool:
    return any(person >= len(typed) or not typed[person] for person in tree.members if person not in tree.parents)


def batch_ibd(model: IbdModel, pieces: Sequence[Piece]) -> BatchIbd:
    """By Lander and Green's algorithm."""
    bits = max(piece.bits for piece in pieces)
    size, states = scratch_size(model.markers, bits), 1 << bits
    space = (
        np.empty(size, np.int32),
        np.empty((3, size)),
        np.empty((5, states)),
        np.empty((4, states), np.int32),
        np.zeros((states, 2)),
    )
    return BatchIbd([_piece_ibd(model, piece, space) for piece in pieces])


def _piece_ibd(model: IbdModel, piece: Piece, space: tuple) -> PieceIbd:
    markers = model.markers_for(piece)
    tree, count = piece.tree, len(markers.frequencies)
    people, layout = _lay_out(tree)
    meioses = (np.arange(1 << piece.bits, dtype=np.int32) & people[:, 2:4, None].astype(np.int32)) > 0
    shared = tree.shared(meioses, piece.pairs)
    prior = np.column_stack([np.count_nonzero(shared == alleles, axis=1) for alleles in (0, 2)]) / shared.shape[1]
    scores = np.empty((1 << piece.bits, len(piece.affected)))
    for column, affected in enumerate(piece.affected.values()):
        scores[:, column] = _standard_scores(tree, people, meioses, tree.places(affected), model.by_pairs)
    calls = markers.alleles.calls.take(tree.members, axis=1, mode="clip")
    calls[:, np.array(tree.members) >= markers.alleles.calls.shape[1]] = 0
    thetas = np.maximum(recombination(np.abs(np.diff(markers.alleles.map.position, prepend=0.0))), _LEAST_THETA)
    tables = people, layout, np.ascontiguousarray(shared.T), scores, calls, markers.frequencies
    values, means = np.empty((count, len(shared), 2), np.float32), np.empty((count, scores.shape[1]))
    checks = np.empty((4, count))

    def run(errors: np.ndarray, doubt: float = np.inf) -> None:
        multipoint(*tables, errors, float(doubt), thetas, markers.bounds, space, values, means, checks)

    if model.error == 0 or (model.error and piece.bits <= _FEW_BITS):
        run(np.full(count, float(model.error)))
    else:
        least = _SURPRISING if model.error else _GLARING * count * model.pieces
        run(np.zeros(count), min(least**2, least**0.5))
        if (doubted := checks[SURPRISE] > least).any():
            run(doubted * (model.error or _GLARING_RATE))
    limits = np.column_stack([scores.min(axis=0), scores.max(axis=0)])
    flagged = np.flatnonzero(checks[IMPOSSIBLE]), np.flatnonzero(checks[MISCALLED] > 0.5)
    return PieceIbd(values, prior, means, limits, checks[ENTROPY].astype(np.float32), *flagged)


def _standard_scores(
    tree: Family, people: np.ndarray, meioses: np.ndarray, affected: np.ndarray, by_pairs: bool
) -> np.ndarray:
    """Each vector's sharing score, with mean 0 and variance 1; or zeros, if all are the same."""
    matters = np.isin(np.arange(len(people)), affected)
    for person in range(len(people) - 1, -1, -1):
        if matters[person] and people[person, 0] >= 0:
            matters[people[person, :2]] = True
    vectors = np.arange(meioses.shape[2])
    alike = vectors & people[matters, 2:4].sum()  # the meioses that lead to nobody affected change nothing
    distinct = np.flatnonzero(alike == vectors)
    own, scores = np.empty(len(distinct)), np.zeros(len(vectors))
    sharing_scores(tree.genes(meioses.take(distinct, axis=2)), affected, by_pairs, own)
    if np.ptp(own) > 1e-9 * own.max():
        scores[distinct] = (own - own.mean()) / own.std()
    return scores[alike]


def _lay_out(tree: Family) -> tuple[np.ndarray, Layout]:
    """Give the meioses their bits, a parent at a time, so that the low and high parts come out about equal."""
    people = np.zeros((len(tree.members), 5), np.int64)
    people[:, :2] = tree.couples
    meioses: dict[int, list[tuple[int, int]]] = {}
    for child, couple in tree.parents.items():
        for side, parent in enumerate(couple):
            meioses.setdefault(parent, []).append((tree.place[child], 2 + side))
    parts: list[list[tuple[int, int]]] = [[], []]
    flips: list[list[int]] = [[], []]
    for parent, own in sorted(meioses.items(), key=lambda item: -len(item[1])):
        people[tree.place[parent], 4] = len(own)
        part = int(len(parts[1]) < len(parts[0]))
        is_founder = parent not in tree.parents
        masks = [1 << len(parts[part]) + bit for bit in range(len(own) - is_founder)]
        flips[part] += [*masks, sum(masks)] if is_founder and masks else masks
        parts[part] += own[is_founder:]
    for bit, cell in enumerate(parts[0] + parts[1]):
        people[cell] = 1 << bit
    return people, (len(parts[0]), len(parts[1]), np.array(flips[0], np.int64), np.array(flips[1], np.int64))
