"""From a population's calls to the grid: by genotype probabilities in a cross, and by imputed dosages elsewhere."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.genotypes import FULL, MISSING, Genotypes, heterozygosity
from qtlcli.data.notes import NOTES
from qtlcli.data.population import Population
from qtlcli.errors import counted, listing
from qtlcli.markers.genome import Genome
from qtlcli.markers.grid import Grid, Segment
from qtlcli.markers.parents import backcross_phase, oriented, parental_phase
from qtlcli.markers.probabilities import Chain
from qtlcli.markers.quality import MarkerSums
from qtlcli.markers.structure import Structure
from qtlcli.markers.x_chromosome import XGroup, inferred_males, x_groups, x_names

_TYPING_GAP = 0.15  # share of the markers by which one stratum's lines are better typed than the next's
_LEAST_STRATUM = 10
_SELECTIVE = 3.3  # standard errors


@dataclass(frozen=True)
class _Piece:
    """One chromosome, or the unplaced markers."""

    kind: str  # 'autosome', 'x' or 'unplaced'
    source: np.ndarray
    flip: np.ndarray
    is_marker: np.ndarray
    position: np.ndarray
    terms: np.ndarray
    null: np.ndarray


def lay_out(population: Population, genome: Genome, structure: Structure, *, step: float, error: float) -> Grid:
    """In a cross, with pseudomarkers every `step` cM, and with the share `error` of the calls taken to be wrong."""
    genotypes, cross = population.genotypes, structure.cross
    if cross:
        pieces = [*_cross_pieces(population, cross, step, error), *_unplaced(genome, dominance=cross == "f2")]
    else:
        pieces = [*_panel_pieces(population, genome, structure), *_unplaced(genome, dominance=False)]
    pieces.sort(key=lambda piece: ("autosome", "x", "unplaced").index(piece.kind))
    segments, start = [], 0
    for kind, same in groupby(pieces, lambda piece: piece.kind):
        run = list(same)
        terms = np.concatenate([piece.terms for piece in run], axis=1)
        segments.append(
            Segment(range(start, start + terms.shape[1]), terms, run[0].null, cross == "f2" and kind != "x")
        )
        start += terms.shape[1]
    source, flip, is_marker, position = (
        np.concatenate([getattr(piece, name) for piece in pieces])
        for name in ("source", "flip", "is_marker", "position")
    )
    whole = genotypes.map or GeneticMap.unplaced(genotypes.markers)
    names = [genotypes.markers[row] if real else "" for row, real in zip(source.tolist(), is_marker.tolist())]
    strata = typing_strata(genotypes.calls[source[is_marker]]) if cross else np.zeros(len(genotypes.ids), int)
    return Grid(
        genotypes,
        GeneticMap(names, whole.chromosome[source], position, whole.unit),
        source,
        flip,
        segments,
        cross,
        strata,
    )


def layout_bytes(genome: Genome, structure: Structure, *, step: float) -> float:
    """About how much memory `lay_out` takes. It holds each chromosome twice, as it joins them."""
    markers, lines = genome.genotypes.calls.shape
    if not structure.cross:
        return 2.0 * len(genome.source) * lines
    steps = sum(np.ptp(genome.map.position[rows]) for rows in genome.map.chromosomes().values()) / step
    places = markers + steps * np.exp(-2 / 3 * markers / max(steps, 1))  # a step that is near a marker is left out
    return float((8 * (1 + (structure.cross == "f2")) * places + 2 * markers) * lines)


def typing_strata(calls: np.ndarray) -> np.ndarray:
    """Numbers the lines of `calls` (markers x lines) by how fully they were typed: at clear steps, and in bands where
    that varies widely without any."""
    typed = np.count_nonzero(calls != MISSING, axis=0) / len(calls)
    ordered, cuts, last = np.sort(typed), [], 0
    starts = steps = np.flatnonzero(np.diff(ordered) > _TYPING_GAP) + 1
    for run in np.split(ordered, steps):
        low, high = np.quantile(run, [0.05, 0.95])
        edges = np.linspace(low, high, int((high - low) / _TYPING_GAP) + 1)[1:-1]
        starts = np.union1d(starts, ordered.searchsorted(edges))
    for above in starts.tolist():
        if min(above - last, len(typed) - above) >= _LEAST_STRATUM:
            cuts.append(ordered[above])
            last = above
    return np.searchsorted(cuts, typed, "right")


def is_selective(strata: np.ndarray, values: np.ndarray) -> bool:
    """Whether a trait's values (lines, NaN where missing) are higher, lower or more extreme in some stratum."""
    strata, values = strata[~np.isnan(values)], values[~np.isnan(values)]
    if not strata.any():
        return False
    ranks = np.sort(values).searchsorted(values) / len(values) - 0.5
    scores = np.array([ranks - ranks.mean(), np.abs(ranks) - np.abs(ranks).mean()])
    member = strata == np.unique(strata)[:, None]
    variances = np.outer(scores.var(axis=1), len(values) * member.var(axis=1))
    return bool(((scores @ member.T) ** 2 > _SELECTIVE**2 * variances + 1e-9).any())


def _cross_pieces(population: Population, cross: str, step: float, error: float) -> list[_Piece]:
    genotypes = population.genotypes
    assert genotypes.map is not None
    informative = _informative(genotypes)
    chromosomes = {name: rows[informative[rows]] for name, rows in genotypes.map.chromosomes().items()}
    chromosomes = {name: rows for name, rows in chromosomes.items() if len(rows)}
    flips, pieces = parental_phase([genotypes.calls[rows] for rows in chromosomes.values()]), []
    for (name, rows), flip in zip(chromosomes.items(), flips):
        on_x = name in x_names(chromosomes)
        if cross == "bc" and not on_x and (known := backcross_phase(genotypes.calls[rows])) is not None:
            flip = known
        calls = oriented(genotypes.calls[rows], flip)
        ruled_out = None if genotypes.ruled_out is None else oriented(genotypes.ruled_out[rows], flip)
        chain = Chain.of(genotypes.map.position[rows], calls, ruled_out, step=step, error=error)
        if on_x and cross in ("bc", "f2"):
            groups = x_groups(calls, population.sex, population.direction)
            kind, terms, null = "x", chain.x(groups), _x_null(groups, calls.shape[1])
        else:
            kind, terms, null = "autosome", chain.autosome(cross), np.zeros((calls.shape[1], 0))
        where = rows[chain.nearest], flip[chain.nearest], chain.is_marker, chain.position
        pieces.append(_Piece(kind, *where, terms * np.float32(FULL), null))
    return pieces


def _informative(genotypes: Genotypes) -> np.ndarray:
    """However few lines a marker of a cross was typed in, it counts, unless they show that it does not segregate."""
    sums = MarkerSums.of(genotypes)
    varies = sums.varies if genotypes.ruled_out is None else sums.varies | (genotypes.ruled_out != MISSING).any(axis=1)
    return varies | (sums.called == 0)


def _x_null(groups: list[XGroup], lines: int) -> np.ndarray:
    """Lines x groups: each has a mean of its own under the null hypothesis."""
    if unplaced := lines - sum(int(group.lines.sum()) for group in groups):
        NOTES.warning(
            "X is scanned without %s, whose sex or direction of cross is neither given nor shown by their calls. "
            "Columns `sex` and `pgm` that agree with the calls would bring them in.",
            counted(unplaced, "line"),
        )
    if len(groups) > 1:
        NOTES.info("Loci: on X, lines are compared within %d groups of sex and direction of cross.", len(groups))
    return np.array([group.lines for group in groups], float).reshape(len(groups), lines).T


def _imputed(genome: Genome, kind: str, rows: np.ndarray) -> _Piece:
    markers, imputer = genome.order[rows], genome.imputer
    calls = genome.dosages.imputed(markers)
    np.copyto(calls, np.rint(imputer.mean[markers]).astype(np.uint8)[:, None], where=calls == MISSING)
    where = genome.source[rows], imputer.flip[markers], np.ones(len(rows), bool), genome.map.position[rows]
    return _Piece(kind, *where, calls[None], np.zeros((calls.shape[1], 0)))


def _unplaced(genome: Genome, *, dominance: bool) -> list[_Piece]:
    if not len(rows := np.flatnonzero(~genome.map.placed)):
        return []
    piece = _imputed(genome, "unplaced", rows)
    if dominance:
        calls = genome.genotypes.calls[piece.source]
        heterozygous = np.where(calls == MISSING, FULL // 2, (calls == FULL // 2) * FULL).astype(np.uint8)
        piece = replace(piece, terms=np.stack([piece.terms[0], heterozygous]))
    return [piece]


def _panel_pieces(population: Population, genome: Genome, structure: Structure) -> list[_Piece]:
    genotypes, pieces = population.genotypes, []
    outbred = genotypes.ploidy == 2 and heterozygosity(genotypes.calls) > 0.1
    chromosomes = genome.map.chromosomes()
    x = x_names(chromosomes) if outbred else []
    for name, rows in chromosomes.items():
        piece = _imputed(genome, "x" if name in x else "autosome", rows)
        if piece.kind == "x":
            calls = genotypes.calls[piece.source]
            if not structure.needs_kinship:  # a cross without a genetic map
                groups = x_groups(oriented(calls, parental_phase([calls])[0]), population.sex, population.direction)
                null = _x_null(groups, calls.shape[1])
                piece = replace(piece, terms=piece.terms * null.any(axis=1), null=null)
            elif population.sex is None:
                males = inferred_males(calls, genotypes.calls[genome.source[:: max(1, len(genome.source) // 2000)]])
                if males is None:
                    NOTES.warning(
                        "Loci: X is left out, as no sex is given and its calls do not tell. Add a column `sex`."
                    )
                    piece = replace(piece, terms=piece.terms * 0)
                else:
                    count = counted(males.sum(), "line")
                    NOTES.info("Loci: no sex is given. On X, %s taken as male by their calls.", count)
                    piece = replace(piece, null=males[:, None].astype(float))
        pieces.append(piece)
    return pieces


def note_layout(grid: Grid) -> None:
    """Say which markers the search for loci leaves out, and how it treats selective genotyping."""
    genotypes, unused = grid.genotypes, grid.place_of < 0
    markers, varies = np.array(genotypes.markers, dtype=object), MarkerSums.of(genotypes).varies
    for why, dropped in {"missing in over half the lines": unused & varies, "constant": unused & ~varies}.items():
        if dropped.any():
            NOTES.info("Dropped as %s: %s (%s).", why, counted(int(dropped.sum()), "marker"), listing(markers[dropped]))
    if grid.cross:
        NOTES.info("Loci: genotype probabilities come from %s.", counted(len(grid.markers), "marker"))
    if grid.strata.any():
        sizes = " and ".join(map(str, np.bincount(grid.strata)))
        NOTES.info("Loci: some lines are typed more fully, so permutations stay within groups of %s lines.", sizes)
