"""Check that what was read as lines are lines, and as markers, markers."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from qtlcli.data.notes import NOTES
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.genotypes import columns
from qtlcli.io.genotypes.codings import is_missing_call
from qtlcli.io.genotypes.formats.raw import RawCalls
from qtlcli.io.tables.numbers import is_missing
from qtlcli.io.tables.table import plain_name

_ALLELE_COLUMNS = re.compile(r"(.+)[._-][1aA]\t\1[._-][2bB]|(.+)\t\2[._]1")
_ALSO_NAMES = {"ref", "alt", "cm", "bp", "mb", "kb", "lg"}  # too short to rule out as a line's name
_SUMMARIES = {"total", "mean", "average", "missing", "heterozygosity"}
_CONTROL = re.compile(r"(ntc|blank|empty|water|h2o|neg(ative)?(control)?|notemplate(control)?)\d*|")


def without_control_wells(raw: RawCalls) -> RawCalls:
    """Less the wells that held no DNA: those called NTC, and those with a control's name and no calls."""
    if raw.settled:
        return raw
    says_ntc = [code for code, token in enumerate(raw.tokens) if token.upper() == "NTC"]
    uncalled = [code for code, token in enumerate(raw.tokens) if is_missing(token) or is_missing_call(token)]
    is_control = np.zeros(len(raw.ids), bool)
    for line, name in enumerate(map(plain_name, raw.ids)):
        if _CONTROL.fullmatch(name) or raw.codes[0, line] in says_ntc:
            is_control[line] = name == "ntc" or np.isin(raw.codes[:, line], uncalled).all()
    if not is_control.any() or is_control.all():
        return raw
    names = dict.fromkeys(raw.ids[line] or "unnamed" for line in np.flatnonzero(is_control))
    NOTES.info("Passed over: %s (%s).", counted(int(is_control.sum()), "control well"), listing(names))
    kept, line_of = np.flatnonzero(~is_control), raw.line_of
    return replace(
        raw,
        ids=[raw.ids[line] for line in kept],
        codes=raw.codes.take(kept, axis=1),
        line_of=(lambda marker, line: line_of(marker, kept[line])) if line_of else None,
    )


def check_names(path: Path, raw: RawCalls) -> None:
    """Refuse names that are empty or repeated, or that belong to a column of something else."""
    for noun, names, others in (("ids", raw.ids, columns.ABOUT_MARKERS), ("markers", raw.markers, columns.ABOUT_LINES)):
        if "" in names:
            raise InputError(f"{path}: number {names.index('') + 1} of the {noun} has no name. Name it or remove it.")
        if len(set(names)) < len(names):
            repeated = [repr(name) for name, count in Counter(names).items() if count > 1]
            advice = "Rename or remove the copies."
            if raw.line_of and 2 * len(set(names)) <= len(names):
                advice += (
                    " A table of lines by markers must have the names first, and one with a row for each call "
                    "must have the columns marker, sample and call."
                )
            raise InputError(f"{path}: duplicate {noun} {listing(repeated)}. {advice}")
        words = [name for name in names if not name[-1].isdigit()] if raw.line_of and not raw.settled else []
        others = (others | _SUMMARIES) - _ALSO_NAMES
        if strays := [name for name in words if plain_name(name) in others]:
            raise InputError(f"{path}: {strays[0]!r} stands among the {noun}. Remove it, or make it a leading column.")
    pairs = zip(raw.markers[::2], raw.markers[1::2])
    if len(raw.markers) > 5 and all(_ALLELE_COLUMNS.fullmatch(f"{first}\t{second}") for first, second in pairs):
        raise InputError(f"{path} seems to have a column for each allele. Join each pair into one call, such as A/G.")
