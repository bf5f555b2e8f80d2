"""Choose the markers of a scan, and their allele frequencies."""

from bisect import bisect
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qtlcli.data.alleles import Alleles
from qtlcli.data.genetic_map import GeneticMap
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.linkage.hardy_weinberg import hardy_weinberg
from qtlcli.linkage.notes import PopulationNotes
from qtlcli.linkage.sex_chromosomes import sex_chromosomes

LEAST_FOUNDERS = 20
_LEAST_SHARE = 0.25


@dataclass(frozen=True)
class ScanMarkers:
    """One population's markers, in map order."""

    alleles: Alleles
    frequencies: np.ndarray  # shaped like the alleles' labels

    @cached_property
    def bounds(self) -> np.ndarray:
        return chromosome_bounds(self.alleles.map)

    @cached_property
    def well_typed(self) -> np.ndarray:
        """Who has nearly all the calls that the best typed person has."""
        calls = np.count_nonzero(self.alleles.calls[..., 0], axis=0)
        return calls > 0.8 * calls.max()

    @cached_property
    def informativeness(self) -> np.ndarray:
        return _informativeness(self.frequencies, self.alleles.counts())

    def take(self, rows: np.ndarray) -> ScanMarkers:
        return ScanMarkers(self.alleles.take_markers(rows), self.frequencies[rows])

    def without(self, people: list[int]) -> ScanMarkers:
        """With these people's calls blanked."""
        calls = self.alleles.calls.copy()
        calls[:, people] = 0
        return ScanMarkers(replace(self.alleles, calls=calls), self.frequencies)

    def dosages(self, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Markers x these people: copies of the commonest allele, and whether there is a call."""
        calls = self.alleles.calls.take(people, axis=1)
        commonest = 1 + self.frequencies[:, 1:].argmax(axis=1)[:, None].astype(np.uint8)
        return (calls[..., 0] == commonest).astype(np.float32) + (calls[..., 1] == commonest), calls[..., 0] > 0


def chromosome_bounds(where: GeneticMap) -> np.ndarray:
    """Where each chromosome of an ordered map starts, and where the last one ends."""
    names = where.chromosome
    return np.concatenate([[0], np.flatnonzero(names[1:] != names[:-1]) + 1, [len(names)]])


def interpolate(values: np.ndarray, source: GeneticMap, target: GeneticMap, default: float | np.ndarray) -> np.ndarray:
    """Carry `values`, markers x anything, to other markers. A chromosome that has none gets the `default`."""
    if source.markers == target.markers:
        return values
    out, known = np.empty((len(target.markers), *values.shape[1:]), values.dtype), source.chromosomes()
    for name, rows in target.chromosomes().items():
        if name not in known:
            out[rows] = default
            continue
        index = np.interp(target.position[rows], source.position[known[name]], known[name])
        left = index.astype(int)
        share = (index - left).astype(values.dtype).reshape(-1, *[1] * (values.ndim - 1))
        out[rows] = values[left] * (1 - share) + values[np.ceil(index).astype(int)] * share
    return out


@dataclass(frozen=True)
class Screening:
    """What became of each marker in one population."""

    founders: np.ndarray  # how many are typed
    p: np.ndarray  # NaN where not tested
    status: np.ndarray  # 'kept', 'failed' or 'thinned'
    kept: ScanMarkers


def autosomal_order(alleles: Alleles, sex: np.ndarray, source: object, *, cm_per_mb: float | None) -> Alleles:
    """The placed, autosomal markers, in map order and in cM. `sex` is 1 for a male, 2 for a female, or 0."""
    where = alleles.map
    if where.unit == "bp":
        if cm_per_mb is None:
            raise InputError(
                f"{source} gives base pairs, and linkage needs cM. Give a genetic map with --map, or accept an even "
                "rate of recombination with --set linkage.cm_per_mb=1 (about right for humans)."
            )
        NOTES.warning("Positions were converted from base pairs at %g cM per Mb.", cm_per_mb)
        where = replace(where, position=where.position * cm_per_mb / 1e6, unit="cM")
    if unplaced := [marker for marker, placed in zip(where.markers, where.placed) if not placed]:
        NOTES.warning("Left out %s with no place on the map: %s.", counted(len(unplaced), "marker"), listing(unplaced))
    order, skipped = [], sex_chromosomes(alleles, sex)
    for name, rows in where.chromosomes().items():
        if name in skipped:
            size = counted(len(rows), "marker")
            NOTES.warning("Skipped chromosome %s (%s): only autosomes are scanned%s.", name, size, skipped[name])
        else:
            order += sorted(rows.tolist(), key=lambda row: (where.position[row], where.markers[row]))
    if not order and skipped:
        raise InputError(f"{source} places markers only on sex chromosomes ({listing(skipped)}), and on no autosome.")
    if not order:
        raise InputError(f"{source} places none of the markers on an autosome. Check that the marker names agree.")
    if len(order) > 10 and (longest := where.position[order].max()) < 5:
        NOTES.warning("No marker lies beyond %g cM. If the map is in Morgans, multiply it by 100.", longest)
    return replace(alleles, map=where).take_markers(np.array(order))


def screen(
    alleles: Alleles,
    founders: np.ndarray,
    given: np.ndarray | None,
    notes: PopulationNotes,
    *,
    hwe: float,
    min_spacing: float,
) -> Screening:
    """Test, then thin, one population's markers. `given` holds frequencies from a file, NaN where it has none."""
    in_founders = alleles.take_people(np.flatnonzero(founders))
    counts, in_everyone = in_founders.counts(), alleles.counts()
    typed = counts.sum(axis=1) // 2
    few = typed < LEAST_FOUNDERS
    if few.any():
        notes.warning(
            "the Hardy-Weinberg test is skipped%s: it needs %d typed founders, and %s.%s",
            "" if few.all() else f" at {counted(int(few.sum()), 'marker')}",
            LEAST_FOUNDERS,
            f"has at most {typed[few].max()}" if typed[few].any() else "has none",
            " Allele frequencies are counted in everyone instead." if given is None else "",
        )
    p = np.where(few, np.nan, hardy_weinberg(in_founders))
    # Frequencies from a small share of the founders would be noisy just where the many untyped ones depend on them.
    scarce = few | (typed < _LEAST_SHARE * founders.sum())
    # An allele that only descendants show must still have come from a founder.
    counts = np.where(scarce[:, None], in_everyone, np.maximum(counts, in_everyone > 0))
    frequencies = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    if given is not None:
        frequencies = np.where(np.isnan(given), frequencies, given)

    failed = p < hwe
    information = _informativeness(frequencies, in_everyone)
    status = np.where(failed, "failed", "thinned")
    for rows in alleles.map.chromosomes().values():
        rows = rows[~failed[rows]]
        status[rows[thin(alleles.map.position[rows], information[rows], min_spacing)]] = "kept"
    kept = np.flatnonzero(status == "kept")
    notes.info(
        "kept %s; %d failed the Hardy-Weinberg test (p < %g), and %d lay within %g cM of a better one.",
        *(counted(len(kept), "marker"), failed.sum(), hwe, np.sum(status == "thinned")),
        min_spacing,
    )
    return Screening(typed, p, status, ScanMarkers(alleles.take_markers(kept), frequencies[kept]))


def _informativeness(frequencies: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return (1 - (frequencies**2).sum(axis=1)) * counts.sum(axis=1)


def thin(position: np.ndarray, information: np.ndarray, spacing: float) -> np.ndarray:
    """Which markers to keep so that none are closer than `spacing`, the more informative taking precedence."""
    keep, taken = np.zeros(len(position), bool), [-np.inf, np.inf]
    for index in np.argsort(-information.round(9), kind="stable").tolist():
        here = float(position[index])
        after = bisect(taken, here)
        if min(here - taken[after - 1], taken[after] - here) >= spacing - 1e-9:
            keep[index] = True
            taken.insert(after, here)
    return keep
