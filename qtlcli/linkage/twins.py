"""One phenotype for each set of identical twins."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.symptoms import FamilyTrait


@dataclass(frozen=True)
class Phenotypes:
    trait: FamilyTrait
    covariates: np.ndarray  # people x columns: those of whoever gave each value
    discordant: set[int]  # the kept twins whose co-twin has another value


def merge_twins(trait: FamilyTrait, covariates: np.ndarray, twins: Mapping[int, int]) -> Phenotypes:
    """`twins` has the kept twin of each who is left out. The kept one takes the best record of the set.

    A record with all its covariates comes first, then an affected one, then the kept twin's own.
    """
    if not twins:
        return Phenotypes(trait, covariates, set())
    sets: dict[int, list[int]] = {}
    for twin, kept in sorted(twins.items()):
        sets.setdefault(kept, [kept]).append(twin)
    values, source, discordant = trait.values, np.arange(len(trait.values)), set()
    for kept, rows in sets.items():
        if known := [row for row in rows if not np.isnan(values[row])]:
            source[kept] = min(known, key=lambda row: (np.isnan(covariates[row]).any(), values[row] != trait.affected))
            if np.ptp(values[known]):
                discordant.add(kept)
    merged = values[source]
    merged[list(twins)] = np.nan
    return Phenotypes(replace(trait, values=merged), covariates[source], discordant)
