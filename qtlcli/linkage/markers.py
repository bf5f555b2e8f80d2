"""Choose the markers of a scan, and their allele frequencies."""

import re
from bisect import bisect
from dataclasses import dataclass, replace

import numpy as np

from qtlcli.data.alleles import Alleles
from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.linkage.hardy_weinberg import hardy_weinberg
from qtlcli.linkage.ibd import ScanMarkers

LEAST_FOUNDERS = 20
_NOT_AUTOSOMAL = re.compile(r"(chr(om(osome)?)?[_ ]?)?(x|y|xy|z|w|m|mt)", re.IGNORECASE)


@dataclass(frozen=True)
class Screening:
    """What became of each marker in one population."""

    founders: np.ndarray  # how many are typed
    p: np.ndarray  # NaN where not tested
    status: np.ndarray  # 'kept', 'failed' or 'thinned'
    kept: ScanMarkers


def autosomal_order(alleles: Alleles, fathers: np.ndarray, source: object, *, cm_per_mb: float | None) -> Alleles:
    """The placed, autosomal markers, in map order and in cM."""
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
    order = []
    for name, rows in where.chromosomes().items():
        if _NOT_AUTOSOMAL.fullmatch(name) or (name == "23" and _is_hemizygous(alleles.take_markers(rows), fathers)):
            NOTES.warning("Skipped chromosome %s (%s): only autosomes are scanned.", name, counted(len(rows), "marker"))
        else:
            order += sorted(rows.tolist(), key=lambda row: (where.position[row], where.markers[row]))
    if not order:
        raise InputError(f"{source} places none of the markers on an autosome. Check that the marker names agree.")
    if len(order) > 10 and (longest := where.position[order].max()) < 5:
        NOTES.warning("No marker lies beyond %g cM. If the map is in Morgans, multiply it by 100.", longest)
    return replace(alleles, map=where).take_markers(np.array(order))


def _is_hemizygous(alleles: Alleles, fathers: np.ndarray) -> bool:
    # PLINK numbers the human X 23, but cattle have an autosome of that name. Without typed fathers, assume the X.
    males = alleles.take_people(fathers)
    return bool(males.heterozygous().sum() <= 0.02 * males.typed().sum())


def screen(
    alleles: Alleles, founders: np.ndarray, given: np.ndarray | None, name: str, *, hwe: float, min_spacing: float
) -> Screening:
    """Test, then thin, one population's markers. `given` holds frequencies from a file, NaN where it has none."""
    in_founders = alleles.take_people(np.flatnonzero(founders))
    counts, in_everyone = in_founders.counts(), alleles.counts()
    typed = counts.sum(axis=1) // 2
    few = typed < LEAST_FOUNDERS
    if few.any():
        NOTES.warning(
            "%s: fewer than %d founders are typed at %s, so the Hardy-Weinberg test is skipped there%s.",
            *(name, LEAST_FOUNDERS, "every marker" if few.all() else counted(int(few.sum()), "marker")),
            " and allele frequencies are counted in everyone" if given is None else "",
        )
    p = np.where(few, np.nan, hardy_weinberg(in_founders))
    # An allele that only descendants show must still have come from a founder.
    counts = np.where(few[:, None], in_everyone, np.maximum(counts, in_everyone > 0))
    frequencies = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    if given is not None:
        frequencies = np.where(np.isnan(given), frequencies, given)

    failed = p < hwe
    information = (1 - (frequencies**2).sum(axis=1)) * in_everyone.sum(axis=1)
    status = np.where(failed, "failed", "thinned")
    for rows in alleles.map.chromosomes().values():
        rows = rows[~failed[rows]]
        status[rows[thin(alleles.map.position[rows], information[rows], min_spacing)]] = "kept"
    kept = np.flatnonzero(status == "kept")
    NOTES.info(
        "%s: kept %s; %d failed the Hardy-Weinberg test (p < %g), and %d lay within %g cM of a better one.",
        *(name, counted(len(kept), "marker"), failed.sum(), hwe, np.sum(status == "thinned")),
        min_spacing,
    )
    return Screening(typed, p, status, ScanMarkers(alleles.take_markers(kept), frequencies[kept]))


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
