"""Affection status and symptoms, as people write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from qtlcli.config.families import Adtree
from qtlcli.data.genetic_map import natural_key
from qtlcli.data.notes import NOTES
from qtlcli.data.pedigree import FEMALE, MALE
from qtlcli.data.symptoms import Feature
from qtlcli.errors import InputError, counted, listing
from qtlcli.io.families.pedigree import PeopleTable
from qtlcli.io.tables.table import Table

LABEL_NAMES = ("affected", "affection", "affectionstatus", "label", "status", "disease", "diagnosis", "aff")
_YES = {"yes", "y", "true", "t", "affected", "a", "aff", "case", "present", "positive", "pos", "+"}
_NO = {"no", "n", "false", "f", "unaffected", "u", "unaff", "control", "absent", "negative", "neg", "-", "healthy"}
_UNKNOWN = {"unknown", "x", "-9"}
# (unaffected, affected, unknown). The last is LINKAGE's and PLINK's.
_CODES = (("0", "1", ""), ("-1", "1", "0"), ("1", "2", "0"))
_SEXES = {"m": "male", "f": "female"}
_MOST_CATEGORIES = 20


def _plain(cell: str) -> str:
    """One spelling for Yes and yes, and for 1, +1 and 1.0."""
    number = re.fullmatch(r"\+?(-?\d{1,18})([.,]0*)?", cell.replace("\u2212", "-"))
    return str(int(number[1])) if number else cell.casefold()


def plain_cells(table: Table, column: str) -> list[str]:
    """The cells in plain form, '' where missing. Beside a plus sign, a minus sign is no gap but a 'no'."""
    raw, labels = table.columns[column], table.labels(column)
    plain = {cell: _plain(cell) for cell in set(labels)}
    signs = "+" in plain
    return ["-" if signs and cell == "-" else plain[label] for cell, label in zip(raw, labels)]


def find_label(people: PeopleTable, options: Adtree) -> str:
    column = people.table.require(options.label, "label") if options.label else people.table.find(*LABEL_NAMES)
    if column is None:
        raise InputError(
            f"{people.table.path}: say which column tells who is affected, with --label. "
            f"Choose from {listing(people.measurements, 20)}."
        )
    return column


def read_labels(table: Table, column: str, affected: str | None) -> np.ndarray:
    """1 for affected, 0 for unaffected, and NaN for unlabelled."""
    named = _plain(affected) if affected else None
    cells = ["" if cell in _UNKNOWN and cell != named else cell for cell in plain_cells(table, column)]
    seen = set(cells) - {""}
    yes, no = _sides(seen, named)
    if not yes or not no:
        shown = listing(map(repr, sorted(seen, key=natural_key)), 8) or "nothing"
        problem = "both affected and unaffected people are needed"
        if named and named not in seen:
            problem = f"none is the affected value, {affected!r}"
        elif len(seen) > 1:
            problem = "name the affected value with --affected, and list any that mean unknown under data.missing"
        raise InputError(f"{table.path}, column {column!r} holds {shown}: {problem}.")
    labels = np.array([1 if cell in yes else 0 if cell in no else np.nan for cell in cells])
    NOTES.info(
        "Label %r: %s read as affected (%d), %s as unaffected (%d); %d unlabelled.",
        *(column, listing(sorted(yes)), np.sum(labels == 1), listing(sorted(no)), np.sum(labels == 0)),
        np.isnan(labels).sum(),
    )
    return labels


def _sides(seen: set[str], named: str | None) -> tuple[set[str], set[str]]:
    """The spellings of affected, and of unaffected. Either is empty if that cannot be told."""
    for no, yes, unknown in _CODES:
        if seen - {unknown} == {no, yes}:
            if named in (None, yes):
                return {yes}, {no}
            if named == no:
                return {no}, {yes}
    if named:
        return seen & {named}, seen - {named} if len(seen) == 2 else set()
    return (seen & _YES, seen & _NO) if seen <= _YES | _NO else (set(), set())


@dataclass(frozen=True)
class AffectionCodes:
    values: np.ndarray  # the column's own numbers, or 1 and 0 for words; NaN for unknown
    affected: float
    unknown_zeros: bool  # whether the column has zeros that were taken as unknown
    description: str


def affection_codes(table: Table, column: str, affected: str | None) -> AffectionCodes | None:
    """The column as an affection status, if it can be one. Unlike a label, it needs no unaffected people."""
    named = _plain(affected) if affected else None
    cells = ["" if cell in _UNKNOWN and cell != named else cell for cell in plain_cells(table, column)]
    seen = set(cells) - {""}
    for no, yes, unknown in _CODES:
        if yes in seen and seen <= {no, yes, unknown}:
            numbers = {code: float(code) for code in seen - {unknown}}
            sick = {named if named in numbers else yes}
            break
    else:
        sick = seen & {named} if named in seen else seen & _YES if seen <= _YES | _NO else set()
        if not sick or (table.is_numeric(column) and len(seen) > 3):
            return None
        numbers = {cell: float(cell in sick) for cell in seen}
    values, value = np.array([numbers.get(cell, np.nan) for cell in cells]), numbers[min(sick)]
    description = f"{listing(sorted(sick))} read as affected ({np.sum(values == value)})"
    if np.isnan(values).any():
        description += f"; {np.isnan(values).sum()} of unknown status"
    return AffectionCodes(values, value, "0" in seen and "0" not in numbers, description)


def read_sexes(cells: Iterable[str]) -> np.ndarray:
    """MALE, FEMALE, or 0 for unknown. A column of 0 and 1 could be either way round."""
    plain = [_plain(cell) for cell in cells]
    codes = {"m": MALE, "male": MALE, "f": FEMALE, "female": FEMALE, "2": FEMALE}
    codes |= {"1": MALE} if "2" in plain or "0" not in plain else {}
    return np.array([codes.get(cell, 0) for cell in plain], int)


def read_features(people: PeopleTable, label: str, options: Adtree) -> list[Feature]:
    """The named features, or else sex and every column that plays no other role, in the file's order."""
    table, sex = people.table, people.roles.get("sex", label)
    named = [table.require(name, "feature") for name in options.features]
    categorical = {table.require(name, "categorical") for name in options.categorical}
    if label in named:
        raise InputError(f"{label!r} is the label, so it cannot be a feature too.")
    wanted = (set(named) or {*people.measurements, sex}) - {label}
    features, useless = [], []
    for name in (name for name in table.columns if name in wanted):
        feature = _sex(table, name) if name == sex else _feature(table, name, name in categorical)
        if len(feature.levels) > _MOST_CATEGORIES and name not in (*named, *categorical):
            NOTES.warning("Left out %r, with %d different texts. To use it, name it.", name, len(feature.levels))
        elif np.fmin.reduce(feature.values) < np.fmax.reduce(feature.values):
            features.append(feature)
        else:
            useless.append(name)
    if useless:
        NOTES.info("Left out, as empty or the same for everyone: %s.", listing(useless, 12))
    if not features:
        raise InputError(f"{table.path} has no feature that varies. Add columns of symptoms, or check --feature.")
    kinds = {
        "numeric": [f.name for f in features if not f.levels],
        "categorical": [f"{f.name} ({listing(f.levels)})" for f in features if f.levels],
    }
    read = "; ".join(f"{listing(names, 20)} as {kind}" for kind, names in kinds.items() if names)
    gaps = sum(int(np.isnan(feature.values).sum()) for feature in features)
    NOTES.info("Features: %s. %s.", read, counted(gaps, "missing value"))
    return features


def _feature(table: Table, name: str, categorical: bool) -> Feature:
    if not categorical and table.is_numeric(name):
        return Feature(name, table.numbers(name))
    cells = plain_cells(table, name)
    seen = set(cells) - {"", "unknown"}
    if seen <= _YES | _NO and len(seen & _YES) * len(seen & _NO) and not categorical:
        return _categories(name, ("yes" if cell in _YES else "no" if cell in _NO else "" for cell in cells))
    return _categories(name, cells)


def _sex(table: Table, name: str) -> Feature:
    cells = [_SEXES.get(cell, cell) for cell in plain_cells(table, name)]
    unknown = {*_UNKNOWN, "u", "0"} if {"1", "2"} <= set(cells) else {*_UNKNOWN, "u"}
    return _categories(name, ("" if cell in unknown else cell for cell in cells))


def _categories(name: str, cells: Iterable[str]) -> Feature:
    cells = list(cells)
    levels = tuple(sorted(set(cells) - {""}, key=natural_key))
    code = {level: float(index) for index, level in enumerate(levels)} | {"": np.nan}
    return Feature(name, np.array([code[cell] for cell in cells]), levels)
