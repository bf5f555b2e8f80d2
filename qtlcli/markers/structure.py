"""What kind of population the lines are, as far as their genotypes show it."""

from dataclasses import dataclass

from qtlcli.data.genotypes import FULL
from qtlcli.markers.cross_type import Autosomes
from qtlcli.markers.genome import Genome

CROSSES = {"dh": "doubled haploids", "bc": "a backcross", "ril": "recombinant inbred lines", "f2": "an F2"}


@dataclass(frozen=True)
class Structure:
    cross: str | None  # a key of CROSSES; None without a cM map, or if the lines are not one cross
    has_subpopulations: bool
    needs_kinship: bool

    @classmethod
    def of(cls, genome: Genome, stated_cross: str | None = None) -> Structure:
        imputer = genome.imputer
        divided = Autosomes.of(genome.genotypes, genome.source, genome.map.chromosomes()).has_subpopulations()
        # Only in one biparental family are all lines equally related. Structure too mild to see still makes loci.
        one_family = imputer.is_cross or (imputer.mean > 0.35 * FULL).mean() > 0.85
        cross = (stated_cross or imputer.cross) if genome.map.unit == "cM" and imputer.step == FULL // 2 else None
        return cls(cross, divided, divided or not one_family)
