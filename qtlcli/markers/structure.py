"""What kind of population the lines are, as far as their genotypes show it."""

from dataclasses import dataclass

import numpy as np

from qtlcli.data.genetic_map import GeneticMap, recombination
from qtlcli.data.genotypes import FULL, MISSING
from qtlcli.markers.genome import Genome
from qtlcli.markers.x_chromosome import x_names

CROSSES = {"dh": "doubled haploids", "bc": "a backcross", "ril": "recombinant inbred lines", "f2": "an F2"}


@dataclass(frozen=True)
class Structure:
    cross: str | None  # a key of CROSSES; None without a cM map, or if the lines are not one cross
    has_subpopulations: bool
    needs_kinship: bool

    @classmethod
    def of(cls, genome: Genome, stated_cross: str | None = None) -> "Structure":
        imputer, divided = genome.imputer, _has_subpopulations(genome)
        # Only in one biparental family are all lines equally related. Structure too mild to see still makes loci.
        one_family = imputer.is_cross or (imputer.mean > 0.35 * FULL).mean() > 0.85
        # Many families with one parent in common can follow the map as well as one cross does.
        cross = None if divided and not stated_cross else _cross_type(genome, stated_cross)
        return cls(cross, divided, divided or not one_family)


def _autosomal_sample(genome: Genome, size: int) -> np.ndarray:
    """Evenly spaced markers. X would mislead: its males look inbred, and its sexes like subpopulations."""
    on_x = np.isin(genome.map.chromosome, x_names(np.unique(genome.map.chromosome)))
    markers = np.flatnonzero(~on_x | on_x.all())
    return markers[np.unique(np.linspace(0, len(markers) - 1, size).astype(int))]


def _has_subpopulations(genome: Genome) -> bool:
    """Whether markers on different chromosomes are correlated, as they are among families or subpopulations."""
    sample = _autosomal_sample(genome, 400)
    unit = genome.unit_rows(sample)
    apart = genome.chromosome[sample, None] != genome.chromosome[sample]
    if (genome.map.unit == "cM" and not apart.any()) or len(sample) < 20:
        return False
    # Markers that are typed in the same few lines are more correlated by chance.
    known = (genome.dosages.imputed(genome.order[sample]) != MISSING).astype(np.float32)
    known /= known.sum(axis=1, keepdims=True)
    squares = (unit @ unit.T) ** 2 / (known @ known.T).clip(1e-12)
    pairs = apart if apart.any() else ~np.eye(len(sample), dtype=bool)
    return bool(np.median(squares[pairs]) > 1.75 * 0.455)  # the median of chi-squared is 0.455


def _cross_type(genome: Genome, stated: str | None) -> str | None:
    imputer = genome.imputer
    if genome.map.unit != "cM" or imputer.step != FULL // 2:
        return None
    if stated or not imputer.is_cross:
        return stated
    sample = _autosomal_sample(genome, 500)
    calls = genome.dosages.imputed(genome.order[sample], snap=True)
    if (calls == FULL // 2).mean() > 0.25:
        return "f2" if (calls == FULL).mean() > 0.05 else "bc"
    # Selfing gives more meioses, so a RIL shows more recombination than its map says.
    first = sample[:-1]
    ahead = np.minimum(first + max(1, int(len(imputer) * 8 / max(_length(genome.map), 1))), len(imputer) - 1)
    linked = (genome.chromosome[first] == genome.chromosome[ahead]) & genome.map.placed[first]
    first, ahead = first[linked], ahead[linked]
    observed = np.abs(np.einsum("ij,ij->i", genome.unit_rows(first), genome.unit_rows(ahead)))
    distance = genome.map.position[ahead] - genome.map.position[first]
    return min(("dh", "ril"), key=lambda kind: abs((1 - 2 * recombination(distance, kind == "ril") - observed).sum()))


def _length(genetic_map: GeneticMap) -> float:
    return sum(float(np.ptp(genetic_map.position[rows])) for rows in genetic_map.chromosomes().values())
