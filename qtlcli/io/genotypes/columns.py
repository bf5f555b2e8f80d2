"""What genotype files call their columns, best first, without case or punctuation."""

import re
from collections.abc import Iterable

from qtlcli.config.schema import Data
from qtlcli.io.tables import headers
from qtlcli.io.tables.table import plain_name

IDS = (*(name for name in headers.ID if name != "trait"), "samplename", "subjectid", "individualid", "dnaassay")
INDIVIDUALS = ("mouse", "mouseid", "rat", "plant", "plantid", "strain", "ril", "dh", "progeny")
MARKERS = (*headers.MARKER, "probesetid", "assay", "assayid")
PROBESET = re.compile(r"AX[-.]\d+")
ABOUT_MARKERS = {*headers.ABOUT_MARKERS, "allele1", "allele2", "allelea", "alleleb", "a1a2", "refallele", "altallele"}
_GROUPS = (
    *("pop", "population", "subpop", "subpopulation", "group", "subgroup", "cluster", "panel", "cohort", "cross"),
    *("generation", "cycle", "breed", "species", "origin", "country", "region", "herd", "flock", "status", "type"),
    *("plate", "well", "batch", "year", "season", "location", "site", "trial", "env", "environment", "treatment"),
    *("rep", "replicate", "block", "plot", "cage", "litter"),
)
ABOUT_LINES = {
    *headers.ABOUT_LINES,
    *(group + suffix for group in _GROUPS for suffix in ("", "id", "no", "number", "name", "code")),
    *("masterplate", "masterwell", "daughterplate", "daughterwell", "date"),
    *("lat", "lon", "latitude", "longitude", "age", "pgm", "ploidy", "parent1", "parent2", "phenotype", "pheno"),
}


def find_column(names: list[str], wanted: Iterable[str]) -> int | None:
    """Where the first of `wanted` that is present stands among the plain `names`."""
    return next((names.index(name) for name in wanted if name in names), None)


def id_header(name: str, options: Data) -> str:
    """What to call the ids among a genotype file's phenotypes, so that no other column is taken for them."""
    return name if options.id and plain_name(options.id) == plain_name(name) else "id"
