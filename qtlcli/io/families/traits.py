"""The traits and covariates of a linkage scan: which columns they are, and which are an affection status."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.data.notes import NOTES
from qtlcli.data.symptoms import FamilyTrait
from qtlcli.errors import InputError, listing
from qtlcli.io.families.symptoms import LABEL_NAMES, affection_codes, plain_cells
from qtlcli.io.tables.table import Table, plain_name
from qtlcli.io.tables.tidying import plausible_numbers

_NAMES_A_STATUS = re.compile(r"affect|status|disease|diagnos|^case|^aff|^pheno(type)?$")
_MOST_CATEGORIES = 200


@dataclass(frozen=True)
class Columns:
    """A table beside a pedigree."""

    table: Table
    rows: np.ndarray  # each person's row of the table, or -1
    measurements: list[str]  # the columns that may be traits without being named
    kinds: Mapping[str, str] = field(default_factory=dict)  # T, A or C, if a .dat file says so

    def spread(self, values: np.ndarray) -> np.ndarray:
        return np.append(values, np.nan)[self.rows]


@dataclass(frozen=True)
class TraitChoice:
    statistic: str = "auto"
    affected: str | None = None  # the value of the affected, in any column that has it
    label: str | None = None  # the column that the trees learn
    label_affected: str | None = None  # and the value of the affected in it


def read_traits(columns: Columns, options: Data, choice: TraitChoice) -> dict[str, FamilyTrait]:
    """The named traits, or else those that suit the statistic."""
    table = columns.table
    if named := [table.require(name, "trait") for name in options.traits]:
        traits = {name: _trait(columns, name, choice) for name in named}
    else:
        traits = _default_traits(columns, options, choice)
    if choice.affected and all(own.affected is None for own in traits.values()):
        raise InputError(f"{table.path}: no trait has the affected value, {choice.affected!r}. Name it with --trait.")
    if traits:
        NOTES.info("Traits: %s.", listing(traits, 20))
    return traits


def _default_traits(columns: Columns, options: Data, choice: TraitChoice) -> dict[str, FamilyTrait]:
    table, kinds = columns.table, columns.kinds
    taken = {table.find(name) for name in (*options.covariates, *options.ignore)}
    names = [name for name in columns.measurements if name not in taken]
    usable = [name for name in names if name in kinds or table.is_numeric(name) or _is_worded(columns, name, choice)]
    if text := [name for name in names if name not in usable]:
        NOTES.info("Not scanned, as empty or not numeric: %s.", listing(text, 12))
    traits = {name: _trait(columns, name, choice) for name in usable}
    statuses = [name for name, own in traits.items() if own.affected is not None]
    if choice.statistic == "npl":
        if others := [name for name in traits if name not in statuses]:
            NOTES.info("Not scanned, as npl needs an affection status: %s.", listing(others, 12))
        return {name: traits[name] for name in statuses}
    # A status in words, or one beside a .ped file's traits, is a bonus: it cannot fail the run.
    extra = [name for name in statuses if kinds.get(name) == "A" or not table.is_numeric(name)]
    if len(extra) == len(traits):
        return traits
    if choice.statistic != "auto":
        return {name: own for name, own in traits.items() if name not in extra}
    return {name: FamilyTrait(own.values, own.affected, name in extra) for name, own in traits.items()}


def _is_label(table: Table, name: str, choice: TraitChoice) -> bool:
    return name == (table.find(choice.label) if choice.label else table.find(*LABEL_NAMES))


def _is_called_status(table: Table, name: str, choice: TraitChoice) -> bool:
    return _is_label(table, name, choice) or bool(_NAMES_A_STATUS.search(plain_name(name)))


def _named_value(table: Table, name: str, choice: TraitChoice) -> str | None:
    return choice.affected or (choice.label_affected if _is_label(table, name, choice) else None)


def _is_worded(columns: Columns, name: str, choice: TraitChoice) -> bool:
    table = columns.table
    return (
        _is_called_status(table, name, choice)
        and affection_codes(table, name, _named_value(table, name, choice)) is not None
    )


def _trait(columns: Columns, name: str, choice: TraitChoice) -> FamilyTrait:
    table, kind = columns.table, columns.kinds.get(name)
    if kind == "A":
        values = table.numbers(name)
        if len(odd := np.flatnonzero(~np.isin(values, (1, 2)) & ~np.isnan(values))):
            raise InputError(
                f"{table.place(int(odd[0]), name)}: {values[odd[0]]:g} is no affection status. Write 2 for affected, "
                "1 for unaffected and 0 for unknown, or call the column T."
            )
        return FamilyTrait(columns.spread(values), 1.0 if choice.affected == "1" else 2.0)
    is_status = _is_called_status(table, name, choice)
    codes = affection_codes(table, name, _named_value(table, name, choice))
    if codes and kind == "T" and choice.statistic != "npl":
        codes = None
    if codes and not is_status and not choice.affected and codes.unknown_zeros:
        if choice.statistic in ("he", "score"):
            codes = None
        else:
            NOTES.warning(
                "%r is read as an affection status, with %g affected and 0 unknown. If it is a count or a grade, use "
                "--statistic score.",
                *(name, codes.affected),
            )
    if codes:
        NOTES.info("%r is an affection status: %s.", name, codes.description)
        return FamilyTrait(columns.spread(codes.values), codes.affected)
    if not table.is_numeric(name) and any(table.labels(name)) and kind is None:
        shown = listing(map(repr, sorted(set(table.labels(name)) - {""})), 8)
        raise InputError(f"{table.path}, column {name!r} holds {shown}: name the affected value with --affected.")
    return FamilyTrait(columns.spread(plausible_numbers(table, name)))


def read_covariates(sources: Sequence[Columns], options: Data, people: int) -> np.ndarray:
    """People x columns, with a column for each level of a category, and NaN where unknown."""
    parts = [np.zeros((people, 0))]
    for name in options.covariates:
        columns = next((own for own in sources if own.table.find(name)), sources[0])
        table, column = columns.table, columns.table.require(name, "covariate")
        if table.is_numeric(column) and column not in map(table.find, options.categorical):
            parts.append(columns.spread(plausible_numbers(table, column))[:, None])
            continue
        levels, index = np.unique(["", *plain_cells(table, column)], return_inverse=True)
        if not 1 < len(levels) <= _MOST_CATEGORIES + 1:
            raise InputError(
                f"{table.path}: the covariate {column!r} has {len(levels) - 1} different texts. It needs numbers, or "
                f"from 1 to {_MOST_CATEGORIES} categories."
            )
        level = columns.spread(np.where(index[1:], index[1:], np.nan))[:, None]
        parts.append(np.where(np.isnan(level), np.nan, level == np.arange(1, len(levels))))
    return np.concatenate(parts, axis=1)
