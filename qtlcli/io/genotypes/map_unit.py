"""Whether positions under a plain header, such as `pos`, are centimorgans or megabases."""

import re
from pathlib import Path

import numpy as np

from qtlcli.data.genetic_map import GeneticMap, recombination
from qtlcli.data.genotypes import MISSING
from qtlcli.errors import InputError

_PHYSICAL_FILE = re.compile(r"(?<![a-z])(pmap|physical(map)?|map[-_.]?mbp?|mbp?[-_.]?map)(?![a-z])")
_GENETIC_FILE = re.compile(r"(?<![a-z])(gmap|genetic|linkage|cm)(map)?(?![a-z])")
_NUMBER = re.compile(r"(?<![\d.])\d{5,10}(?![\d.])")
_SAMPLE = 400  # markers
_SHORTEST_CM = 50  # a whole chromosome has a crossover in every meiosis


def is_in_megabases(path: Path, places: GeneticMap) -> bool:
    """Whether the markers' names or the file's name show that these positions are base pairs / 1e6."""
    rows = np.flatnonzero(places.placed)
    some = rows[:: len(rows) // _SAMPLE + 1]
    named = [
        any(abs(int(number) / 1e6 - places.position[row]) <= 0.05 for number in _NUMBER.findall(places.markers[row]))
        for row in some
        if places.position[row] > 1
    ]
    if 2 * sum(named) > max(len(named), 4):
        return True
    name = path.name.casefold()
    return bool(_PHYSICAL_FILE.search(name) and not _GENETIC_FILE.search(name))


def looks_like_megabases(path: Path, places: GeneticMap) -> bool:
    """Whether they have just six decimals, as base pairs / 1e6 do. So do centimorgans that were printed by `%f`."""
    bases = 1e6 * places.position[places.placed]
    if len(bases) < 10 or _GENETIC_FILE.search(path.name.casefold()) or _starts_at_zero(places):
        return False
    # R/qtl's jitter of tied markers also has six, but its last three are nearly all zeros.
    whole = np.rint(bases)
    return bool(np.allclose(bases, whole, 0, 1e-3) and np.median(whole % 10) > 0 and np.median(whole % 1000) > 100)


def confirm_centimorgans(path: object, places: GeneticMap, calls: np.ndarray) -> None:
    """Refuse a map that was only assumed to be in cM, if linkage among the `calls` (markers x lines) rules that out.

    A map that starts at 0 was estimated, and may just be stretched by errors.
    """
    chromosomes = list(places.chromosomes().values())
    if len(chromosomes) < 2 or _starts_at_zero(places):
        return
    order, longest = np.concatenate(chromosomes), float(np.nanmax(places.position))
    rows, reach = order[:: len(order) // _SAMPLE + 1], min(_SHORTEST_CM, longest / 2)
    squares, apart = _r_squared(calls[rows, :2000]), np.abs(places.position[rows, None] - places.position[rows])
    is_linked = places.chromosome[rows, None] == places.chromosome[rows]
    if (pairs := is_linked & (np.abs(apart - reach) < reach / 4)).sum() < 20:
        return
    seen = np.sqrt(max(squares[pairs].mean() - squares[~is_linked].mean(), 0))
    most, least = (1 - 2 * recombination(apart[pairs], selfed).mean() for selfed in (False, True))
    chance = max(4 / np.sqrt(calls.shape[1] * len(chromosomes)), 0.15)
    is_too_short = longest < _SHORTEST_CM and len(chromosomes) >= 5 and len(order) >= 20 * len(chromosomes)
    if seen > most + chance or (is_too_short and seen < least - chance):
        raise InputError(
            f"{path}: the positions have no unit, and do not behave like cM: markers {reach:.0f} apart correlate at "
            f"{seen:.2f}, where a cross would give {least:.2f} to {most:.2f}. Say which they are: "
            "--set data.map_unit=Mb or --set data.map_unit=cM."
        )


def _starts_at_zero(places: GeneticMap) -> bool:
    starts = [places.position[rows[0]] for rows in places.chromosomes().values()]
    return 3 * starts.count(0) >= len(starts)


def _r_squared(calls: np.ndarray) -> np.ndarray:
    """Markers x markers, each pair among the lines that have both calls."""
    known = calls != MISSING
    mean = (calls * known).sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True).clip(1)
    centred = np.where(known, calls - mean, 0)
    squares = centred**2 @ known.T
    return (centred @ centred.T) ** 2 / (squares * squares.T + 1e-12)
