"""The null model at every place, for traits that have the same lines: covariates, weights and kinship."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass

import numpy as np

from qtlcli.kernels.lapack import LARGEST_EIGENPROBLEM
from qtlcli.lazy import lazy
from qtlcli.markers.grid import Grid, Segment
from qtlcli.mixed.fixed import orthonormal_basis, residuals
from qtlcli.mixed.gls import ReducedRotation, Rotation
from qtlcli.runs import as_slice
from qtlcli.threads import spread

_LEAST_CARRIERS = 5  # lines' worth of the minor allele. With fewer, one outlier makes a locus
_FEW_LINES = 500
_ONE_LOCUS = 0.05  # share of a chromosome
LEADING = 800  # directions of the kinship from which, in connected families, a chromosome is taken out exactly


def has_low_rank(lines: int, markers: int) -> bool:
    """Whether the kinship is best worked with as markers x markers. Otherwise it is a matrix of lines x lines."""
    return lines > max(4 * markers / 3, _FEW_LINES) or lines > LARGEST_EIGENPROBLEM >= markers


def shares_gram(lines: int, all_lines: int) -> bool:
    """Whether a trait has so many of the lines that their inner products are best cut from those of all."""
    return 2 * lines > all_lines


@dataclass(frozen=True, eq=False)
class Block:
    """Places that have the same null model."""

    span: range
    rotation: Rotation
    terms: np.ndarray  # float32, terms x places x directions
    design: np.ndarray  # columns x directions: the mean, the covariates, and on X the groups
    dominance: bool


class Background:
    def __init__(
        self,
        whole: Grid,
        lines: np.ndarray,
        covariates: np.ndarray,
        *,
        kinship: str,
        min_maf: float,
        related: bool,
        families: bool = False,
        weights: np.ndarray | None = None,
    ) -> None:
        """For these `lines` of the grid: `related` unless they are one family, and perhaps connected `families`.

        `covariates` (lines x rank) are orthonormal. `kinship` is none, loco or all. `weights` (lines) are relative
        residual precisions with mean 1.
        """
        self.grid, self.covariates, self.kinship, self.weights = whole.take(lines), covariates, kinship, weights
        self.lines, self.resolution, grid = len(lines), whole.resolution, self.grid
        least = max(min_maf, min(_LEAST_CARRIERS / self.lines, 0.05) if min_maf else 0)
        self.testable = np.minimum(grid.frequency, 1 - grid.frequency) >= least
        self.to_permute = self.testable & whole.distinct
        self._whole, self._rows, self.related, self._families = whole, lines, related, families
        self.low_rank, by_chromosome = (
            has_low_rank(self.lines, len(grid.markers)),
            kinship == "loco" and grid.chromosomes[1:],
        )
        if by_chromosome and not self.low_rank:
            # The two matrices are centred on different lines, which the rotation's own centring undoes.
            rotations = spread(
                lambda span: Rotation(self.lines, gram=self.gram() - grid.gram(span), weights=weights), grid.chromosomes
            )
            self.blocks = list(map(self._block, grid.chromosomes, rotations))
        else:
            rotation = self._rotation() if kinship == "all" or by_chromosome else Rotation(self.lines, weights=weights)
            self.blocks = [self._block(segment.span, rotation) for segment in grid.segments]
            if by_chromosome and rotation.basis:
                self.blocks = self._without_own_chromosomes(len(rotation.basis.vectors))
        self._columns: dict[tuple[Rotation, int], np.ndarray] = {}

    def _rotation(self) -> Rotation:
        """For the kinship from all markers."""
        if self.low_rank:
            return Rotation(self.lines, markers=self.grid.dosages(self.grid.markers), weights=self.weights)
        return Rotation(self.lines, gram=self.gram(), weights=self.weights)

    def leaving_chromosomes_out(self) -> Background:
        """From one with kinship from all markers, its like for loco, at a small part of the cost."""
        result = copy(self)
        result.kinship, result.blocks = "loco", self._without_own_chromosomes(LEADING)
        return result

    def _without_own_chromosomes(self, turning: int) -> list[Block]:
        def without(span: range) -> Block:
            whole = self.block_of(span.start)
            terms = whole.terms[:, as_slice(span, whole.span.start)]
            own = ReducedRotation(whole.rotation, terms[0, self.grid.is_marker[as_slice(span)]], turning)
            return Block(span, own, own.from_parent(terms), own.from_parent(whole.design), whole.dominance)

        return spread(without, self.grid.chromosomes)

    def gram(self) -> np.ndarray:
        """Lines x lines: a copy of their inner products over all markers, yet to be centred on these lines."""
        if not shares_gram(self.lines, len(self._whole.strata)):
            return self.grid.whole_gram.copy()
        return self._whole.whole_gram[np.ix_(self._rows, self._rows)]

    def stands_apart(self, place: int, loci: list[int]) -> bool:
        """Whether it is too far from all of them to be a proxy of the same untyped variant.

        In connected families each family may have its own proxy, wherever its parents happen to differ.
        """
        span, position = self.grid.chromosome_of(place), self.grid.places.position
        least = max(2 * self.resolution, self._families * _ONE_LOCUS * (position[span[-1]] - position[span[0]]))
        return not any(abs(position[other] - position[place]) < least for other in loci if other in span)

    def null_design(self, segment: Segment) -> np.ndarray:
        """Columns x lines, each of length 1 or 0."""
        return _unit_rows(np.vstack([np.ones(self.lines), self.covariates.T, segment.null.T]))

    def null_basis(self, segment: Segment) -> np.ndarray:
        """Lines x rank: the same, made orthonormal."""
        return orthonormal_basis(self.null_design(segment).T)

    @lazy
    def dosages(self) -> np.ndarray:
        """Markers x lines, float32: what the null model leaves of the markers' dosages."""
        markers = self.grid.markers
        x = self.grid.dosages(markers)
        for segment in self.grid.segments:
            null = self.null_basis(segment).astype(np.float32)
            for rows in map(
                as_slice, self.grid.parts(range(*markers.searchsorted([segment.span.start, segment.span.stop])))
            ):
                x[rows] = residuals(x[rows], null)
        return x

    def _block(self, span: range, rotation: Rotation) -> Block:
        segment = self.grid.segment_of(span.start)
        terms = np.empty((len(segment.terms), len(span), self.lines), np.float32)

        def fill(part: range) -> None:
            terms[:, as_slice(part, span.start)] = rotation.rotate(segment.shares(part))

        spread(fill, self.grid.parts(span))
        return Block(span, rotation, terms, rotation.rotate(self.null_design(segment)), segment.dominance)

    def block_of(self, place: int) -> Block:
        return next(block for block in self.blocks if place < block.span.stop)

    def locus_design(self, place: int) -> np.ndarray:
        """Columns x lines: what a locus adds to a model. One on X brings its null model along."""
        segment = self.grid.segment_of(place)
        return _unit_rows(np.vstack([segment.shares(range(place, place + 1))[:, 0], segment.null.T]))

    def design(self, block: Block, loci: Iterable[int]) -> np.ndarray:
        """Columns x directions: the block's null model with these loci in it."""
        return np.concatenate([block.design, *(self._rotated_locus(block.rotation, place) for place in loci)])

    def _rotated_locus(self, rotation: Rotation, place: int) -> np.ndarray:
        if (rotation, place) not in self._columns:
            if rotation.parent is rotation:
                self._columns[rotation, place] = rotation.rotate(self.locus_design(place))
            else:
                self._columns[rotation, place] = rotation.from_parent(self._rotated_locus(rotation.parent, place))
        return self._columns[rotation, place]

    @lazy
    def information(self) -> np.ndarray:
        """Places x strata: the share of the dosage's sum of squares that lies in each stratum's lines."""
        member = np.eye(self.grid.strata.max() + 1, dtype=np.float32)[self.grid.strata]
        parts = []
        for segment in self.grid.segments:
            null = self.null_basis(segment).astype(np.float32)
            for part in self.grid.parts(segment.span):
                parts.append(residuals(segment.shares(part, slice(1))[0], null) ** 2 @ member + 1e-12)
        squares = np.concatenate(parts)
        return squares / squares.sum(axis=1, keepdims=True)


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows / np.where(lengths > 1e-4, lengths, np.inf)[:, None]
