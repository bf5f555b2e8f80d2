"""Find the environments and the design among columns that were given no role. Names only hint; the data decide."""

import re
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from qtlcli.data.plots import Column, PlotTable, combined
from qtlcli.errors import InputError, listing
from qtlcli.trials import patterns
from qtlcli.trials.patterns import levels

OF_ENVIRONMENT = ("environment", "time", "place")
OF_LINES = ("family", "sex", "direction", "genetic")
OF_RECORDS = ("plot", "bookkeeping")
_WHOLE = re.compile(r"-?\d{1,15}(\.0*)?")
_FEW_LEVELS, _MOST_AXES = 12, 10


@dataclass
class Roles:
    """Names of columns. Discovery adds to those that the user gave."""

    traits: list[str]
    environment: list[str] = field(default_factory=list)
    design: list[str] = field(default_factory=list)
    position: tuple[str, str] | None = None
    of_lines: list[str] = field(default_factory=list)  # that group the lines, and are not modelled


class Discovery:
    """`free` are the columns to decide on. `roles.traits` are those that may be traits; labels are taken out of it.

    Where the environment `is_stated`, all else that is found becomes a design factor.
    """

    def __init__(self, table: PlotTable, free: list[str], roles: Roles, is_stated: bool) -> None:
        self.table, self.roles, self.is_stated = table, roles, is_stated
        self.waiting = {name: table.columns[name] for name in free}
        numbers = [table.columns[name].numbers() for name in roles.traits]
        # Where each row holds one trait, the rows of one trait show the layout.
        self.rows = np.flatnonzero(~np.isnan(max(numbers, key=lambda own: (~np.isnan(own)).sum())))
        self.line = table.line.codes[self.rows]
        self.has_replicates = levels(self.line) < len(self.line)

    def run(self) -> None:
        self.roles.design += [name for name, own in self.waiting.items() if self._belies_its_name(own)]
        labels = self._take([name for name, own in self.waiting.items() if not self._may_be_measured(own)])
        labels = self._place([name for name in labels if not self._place_by_name(self.table.columns[name])])
        # A column may show its balance only once the environments are known.
        while assigned := next((name for name in self._coarsest_first(self.waiting) if self._is_assigned(name)), None):
            labels = self._place([*labels, *self._take([assigned])])
        self._find_grid([*labels, *self.waiting])
        self._take([name for name in self.roles.traits if name in self.waiting and self._restates_the_layout(name)])
        groupings = self._coarsest_first([name for name in labels if name not in (self.roles.position or ())])
        if in_doubt := {name: trait for name in groupings if (trait := self._judge_grouping(name))}:
            raise InputError(_question(self.table.origin.files[0], in_doubt))

    def _belies_its_name(self, column: Column) -> bool:
        """Whether each line meets its levels by plan, as with sowing dates or a pathogen's strains."""
        if column.hint not in (*OF_LINES, *OF_RECORDS) or column.name in self.roles.traits:
            return False
        codes = self._codes(column.name)
        if codes.min() < 0 or 4 * levels(codes) > len(codes) or patterns.follows_lines(codes, self.line):
            return False
        places = [self._codes(name) + 1 for name, own in self.table.columns.items() if own.hint in OF_ENVIRONMENT]
        return patterns.is_balanced(codes, self.line, combined(self._environment(), *places))

    def _take(self, names: list[str]) -> list[str]:
        """These are no traits. Returns those that group the plots."""
        for name in names:
            del self.waiting[name]
        self.roles.traits = [name for name in self.roles.traits if name not in names]
        groupings = (name for name in names if self.table.columns[name].hint not in OF_RECORDS)
        return [name for name in groupings if (self._codes(name) >= 0).mean() > 0.5 or self._is_named(name)]

    def _is_named(self, name: str) -> bool:
        return self.table.columns[name].hint in OF_ENVIRONMENT and levels(self._codes(name)) > 0

    def _codes(self, name: str) -> np.ndarray:
        return self.table.columns[name].factor().codes[self.rows]

    def _coarsest_first(self, names: list[str] | dict[str, Column]) -> list[str]:
        return sorted(names, key=lambda name: levels(self._codes(name)))

    def _environment(self) -> np.ndarray:
        return combined(self.table.origin.file[self.rows], *(self._codes(name) + 1 for name in self.roles.environment))

    def _may_be_measured(self, column: Column) -> bool:
        if column.name not in self.roles.traits:
            return False
        if len(self.roles.traits) == 1:
            return True
        named = (*OF_ENVIRONMENT, "design", "row", "column")
        return not (is_whole(column) and (column.hint in named or is_years(column) or self._dates_the_lines(column)))

    def _dates_the_lines(self, column: Column) -> bool:
        """Whether its whole numbers could be years, and are the same in all plots of a line, as no measurement is."""
        numbers, codes = column.numbers()[self.rows], self._codes(column.name)
        years = numbers[codes >= 0]
        is_fixed = 0 < 2 * levels(self.line[codes >= 0]) <= len(years) and patterns.is_nested(self.line, codes)
        return is_fixed and bool(((years >= 1700) & (years <= 2100)).all())

    def _place_by_name(self, column: Column) -> bool:
        """Whether the name, or a column of years, settles it."""
        codes, hint = self._codes(column.name), column.hint
        is_dated = any(own.hint in ("environment", "time") for own in self.table.columns.values())
        if not hint and is_years(column) and not (is_dated and patterns.follows_lines(codes, self.line)):
            hint = "time"  # and not the lines' years of release
        if hint in OF_LINES:
            if column.name not in self.roles.design:
                self.roles.of_lines.append(column.name)
        elif hint in (*OF_ENVIRONMENT, "design") and 2 * levels(codes) <= len(codes) + 2:
            is_design = hint == "design" or self.is_stated
            (self.roles.design if is_design else self.roles.environment).append(column.name)
        else:
            return False
        return True

    def _is_assigned(self, name: str) -> bool:
        """Whether a numeric column follows a plan, as a measurement does not."""
        column, environment = self.table.columns[name], self._environment()
        numbers = column.numbers()[self.rows]
        if len(self.roles.traits) == 1 or not self.has_replicates or np.isnan(numbers).any():
            return False
        codes = np.unique(numbers, return_inverse=True)[1]
        places = [environment, *(combined(environment, self._codes(own) + 1) for own in self.roles.design)]
        if any(1 < levels(place) <= len(codes) / 5 and patterns.is_nested(place, codes) for place in places):
            return True
        if is_whole(column) and patterns.is_even(numbers, environment):
            return True
        repeated = (np.bincount(self.line) > 1) & ~patterns.checks(self.line)
        if repeated.sum() >= 10 and not patterns.spanning(codes, self.line)[repeated].any():
            return is_whole(column) and (1 < levels(codes) <= _FEW_LEVELS or levels(codes) > 0.95 * levels(self.line))
        sizes = np.bincount(combined(environment, codes))
        is_coarse = len(sizes) <= len(codes) / 2 and sizes.std() < 0.7 * sizes.mean()
        return bool(is_coarse) and patterns.is_balanced(codes, self.line, environment)

    def _restates_the_layout(self, name: str) -> bool:
        """Whether one column of the layout fixes its value within each site, as with a centred row number."""
        roles, codes = self.roles, self._codes(name)
        if len(roles.traits) == 1 or levels(codes) < 3:
            return False
        sites = [self._codes(own) + 1 for own in roles.environment] or [np.zeros(len(codes), int)]
        for axis in (*(roles.position or ()), *roles.design):
            for site in (*sites, self._environment()):
                place = np.where(codes < 0, -1, combined(site, self._codes(axis)))
                is_shared = 2 * levels(place) <= (place >= 0).sum() and not patterns.is_nested(place, self.line)
                if is_shared and levels(place) >= 10 and patterns.is_nested(place, codes):
                    return True
        return False

    def _place(self, names: list[str]) -> list[str]:
        """Model the labels that say where a plot was: coarse ones first, but weak ones last. Returns the others."""
        if not names:
            return names
        finest, environment = max(self._trait_values(), key=lambda own: len(np.unique(own))), self._environment()
        effects = {name: patterns.analysis_of_variance(finest, self._codes(name), environment)[0] for name in names}
        strongest = max((effects[name] for name in names if 8 * levels(self._codes(name)) <= len(self.line)), default=0)
        names = sorted(self._coarsest_first(names), key=lambda name: effects[name] < strongest / 4)
        for name in names:
            codes = self._codes(name) + 1
            cells = levels(combined(environment, codes))
            if cells == levels(environment) or 3 * cells > 2 * len(codes):
                continue
            if patterns.follows_lines(codes, self.line):
                is_a_place = 3 * levels(codes) <= levels(self.line) and patterns.is_joined_by_checks(codes, self.line)
            else:
                is_a_place = not self._is_heritable(codes, environment)
            if is_a_place or self.table.columns[name].hint in ("row", "column"):
                is_environment = not self.is_stated and self._is_environment(name, codes, environment)
                (self.roles.environment if is_environment else self.roles.design).append(name)
                return self._place([other for other in names if other != name])
        return names

    def _is_heritable(self, codes: np.ndarray, environment: np.ndarray) -> bool:
        """Whether a line's plots agree beyond chance, as in a colour or a class of disease."""
        if patterns.is_balanced(codes, self.line, environment):
            return False
        is_commonest = patterns.deviations((codes == np.bincount(codes).argmax()).astype(float), environment)
        ratio, p = patterns.analysis_of_variance(is_commonest, self.line, np.zeros(len(codes), int))
        return p < 1e-3 and ratio > 0.2

    def _is_environment(self, name: str, codes: np.ndarray, environment: np.ndarray) -> bool:
        """Else it is a design factor. Either way its effects are removed, so a wrong choice costs little."""
        cell, is_first = combined(environment, codes), not self.roles.environment
        if self.table.columns[name].hint in ("row", "column") or len(cell) < 8 * levels(cell):
            return False
        share = levels(combined(cell, self.line)) / levels(cell) / levels(combined(environment, self.line))
        share *= levels(environment)  # of an environment's lines that one level holds
        ratio = max(patterns.analysis_of_variance(own, codes, environment)[0] for own in self._trait_values())
        return (ratio > 0.25 and (is_first or share > 0.3)) or (is_first and share > 0.3 and levels(cell) > 4)

    def _trait_values(self) -> list[np.ndarray]:
        return [self.table.columns[name].numbers()[self.rows] for name in self.roles.traits]

    def _find_grid(self, undecided: list[str]) -> None:
        """Two columns of whole numbers that give each plot its place are the field's rows and columns.

        Those that are `undecided` so far must also leave few gaps in the field.
        """
        if self.roles.position:
            return
        columns, environment = self.table.columns, self._environment()
        axes = [
            name
            for name, own in columns.items()
            if name in (*self.roles.design, *undecided) and own.hint not in ("design", *OF_RECORDS) and is_whole(own)
            if name in self.roles.design or self._may_be_an_axis(name, environment)
        ]
        axes.sort(key=lambda name: (columns[name].hint not in ("row", "column"), columns[name].hint == "column"))
        for pair in combinations(axes[:_MOST_AXES], 2):
            row, column = map(self._codes, pair)
            is_known, traits = set(pair) <= set(self.roles.design), [n for n in self.roles.traits if n not in pair]
            if traits and patterns.is_grid(row, column, environment, self.line, least_filled=0 if is_known else 0.8):
                self.roles.position, self.roles.traits = pair, traits
                self.roles.design = [name for name in self.roles.design if name not in pair]
                return

    def _may_be_an_axis(self, name: str, environment: np.ndarray) -> bool:
        codes = self._codes(name)
        if codes.min() < 0 or patterns.is_nested(codes, self.line):
            return False
        sizes = np.bincount(combined(environment, codes))
        return 2 * levels(environment) <= len(sizes) <= len(codes) / 2 and bool(sizes.std() < 0.5 * sizes.mean())

    def _judge_grouping(self, name: str) -> str | None:
        """Each line has one level. That may be where it was grown, or what it is; only the first is to be removed.

        Where the data do not tell, returns a trait to which it matters.
        """
        codes, environment = self._codes(name), self._environment()
        if not (levels(environment) < levels(combined(environment, codes)) and 3 * levels(codes) <= levels(self.line)):
            return None
        of_line, carried, is_a_place = np.full(self.line.max() + 1, -1), [], False
        of_line[self.line] = codes
        for trait, values in zip(self.roles.traits, self._trait_values()):
            known = ~np.isnan(values) & (codes >= 0)
            if not known.any():
                continue
            line, within = self.line[known], patterns.deviations(values[known], environment[known])
            by_line = patterns.means(within, line, len(of_line))
            ratio, p = patterns.analysis_of_variance(by_line, of_line, np.zeros(len(of_line), int))
            if ratio > 0.1 and p < 1e-3 / len(self.roles.traits):
                carried.append(trait)
            # Groups of lines react to sites far less differently than years or fields do.
            ratio, p = patterns.analysis_of_variance(within - by_line[line], environment[known], codes[known])
            is_a_place |= ratio > 0.5 and p < 1e-6
        if is_a_place and patterns.follows_lines(codes, self.line):
            (self.roles.design if self.is_stated else self.roles.environment).append(name)
        elif carried and patterns.follows_lines(codes, self.line):
            return carried[0]
        else:
            self.roles.of_lines.append(name)
        return None


def _question(file: str, in_doubt: dict[str, str]) -> str:
    (name, trait), *others = in_doubt.items()
    text = (
        f"{file}: the column {name!r} groups the lines, and {trait!r} differs between the groups. If it says where or "
        f"when they were grown, use --environment {name!r}; if it is a property of the lines, such as their family, "
        f"use --set data.ignore={name!r}."
    )
    if others:
        text += f" The same goes for {listing((repr(own) for own, _ in others), 20)}; repeat the option for each."
    return text


def is_whole(column: Column) -> bool:
    """Whether it holds whole numbers and nothing else."""
    return column.is_numeric and all(map(_WHOLE.fullmatch, column.factor().levels))


def is_years(column: Column) -> bool:
    if not is_whole(column) or len(years := [float(level) for level in column.factor().levels]) > 50:
        return False
    return min(years) >= 1850 and max(years) <= 2100 and max(years) - min(years) < 3 * len(years) + 5
