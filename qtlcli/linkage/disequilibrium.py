"""Find markers that are in linkage equilibrium with each other.

The multipoint calculation takes a founder's alleles as independent. Where they are not, and the founder is untyped,
relatives who merely carry a common haplotype seem to have inherited the same one.
"""

from collections.abc import Sequence

import numpy as np

from qtlcli.linkage.families import Family
from qtlcli.linkage.markers import ScanMarkers

_DISTANCES = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 7, 10])  # cM: the upper ends of the classes of marker pairs
_MOST_NEIGHBOURS = 100
_LEAST_PEOPLE, _MOST_PEOPLE = 8, 1000
_SURE = 4.0  # standard errors, for a class to show disequilibrium
_HARMLESS = 0.01  # a mean r² that inflates sharing too little to matter
_HEAVY = 0.1  # a mean r² at which no two markers are kept, whatever their own
_STRONG = 0.2  # one pair's r² that matters though its neighbours show none


def unrelated_people(families: Sequence[Family], typed: np.ndarray) -> np.ndarray:
    """Typed people of whom no two are related by the pedigree, the older generations first."""
    chosen = typed.copy()
    for family in families:
        free = np.ones(len(family.members), bool)
        for person in sorted(family.among(typed), key=lambda own: (own in family.parents, family.place[own])):
            chosen[person] = free[family.place[person]]
            if chosen[person]:
                free &= family.near_kinship[family.place[person]] < 1 / 32
    return np.flatnonzero(chosen)


def in_equilibrium(markers: ScanMarkers, unrelated: np.ndarray) -> np.ndarray | None:
    """The rows of the markers to keep, or None if the `unrelated` people show no disequilibrium."""
    count, people = len(markers.frequencies), min(len(unrelated), _MOST_PEOPLE)
    if people < _LEAST_PEOPLE or count < 2:
        return None
    dosages, typed = markers.dosages(unrelated[np.linspace(0, len(unrelated) - 1, people).astype(int)])
    dosages -= typed * (dosages.sum(axis=1) / np.maximum(typed.sum(axis=1), 1))[:, None].astype(np.float32)
    lengths = np.linalg.norm(dosages, axis=1)
    dosages /= np.maximum(lengths, 1e-9)[:, None]
    first, second, distance, r2 = _neighbours(markers, dosages)
    varies = (lengths[first] > 0) & (lengths[second] > 0)
    first, second, distance, r2 = first[varies], second[varies], distance[varies], r2[varies]
    # Sampling and population structure correlate even the markers that lie far apart.
    far = np.einsum("ij,ij->i", dosages, np.roll(dosages, count // 2, axis=0)) ** 2
    chance = max(1 / (people - 1), float(far.mean()) if len(markers.bounds) > 3 and count > 100 else 0.0)
    classes = np.searchsorted(_DISTANCES, distance)
    pairs = np.maximum(np.bincount(classes, minlength=len(_DISTANCES)), 1)
    excess = np.bincount(classes, r2 - chance, len(_DISTANCES)) / pairs
    # A chi-square's mean is skewed where the pairs are few.
    shown = (excess > chance * (_SURE * np.sqrt(2 / pairs) + _SURE**2 / pairs)) & (excess > _HARMLESS)
    clash = r2 > max(_STRONG, chance * 2 * np.log(1000 * max(len(r2), 1)))
    if shown.any():
        reach, dense = (np.flatnonzero(own).max(initial=-1) for own in (shown, shown & (excess > _HEAVY)))
        clash |= (classes <= dense) | (r2 > np.where(classes <= reach, 2 * chance, 8 * chance + _HARMLESS))
    return _best_apart(markers.informativeness, first[clash], second[clash]) if clash.any() else None


def _neighbours(markers: ScanMarkers, dosages: np.ndarray) -> tuple[np.ndarray, ...]:
    """The two rows, the distance and the r² of each pair of nearby markers. Rows of `dosages` have length 1."""
    where, parts = markers.alleles.map, []
    for lag in range(1, min(_MOST_NEIGHBOURS + 1, len(dosages))):
        distance = where.position[lag:] - where.position[:-lag]
        rows = np.flatnonzero((where.chromosome[lag:] == where.chromosome[:-lag]) & (distance <= _DISTANCES[-1]))
        parts.append((rows, rows + lag, distance[rows], np.einsum("ij,ij->i", dosages[rows], dosages[rows + lag]) ** 2))
        if not len(rows):
            break
    return tuple(map(np.concatenate, zip(*parts)))


def _best_apart(informativeness: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Markers of which no two clash, the more informative taking precedence."""
    clashes: list[list[int]] = [[] for _ in informativeness]
    for one, other in zip(first.tolist(), second.tolist()):
        clashes[one].append(other)
        clashes[other].append(one)
    keep = np.ones(len(clashes), bool)
    for marker in np.argsort(-informativeness.round(9), kind="stable").tolist():
        if keep[marker]:
            keep[clashes[marker]] = False
    return np.flatnonzero(keep)
