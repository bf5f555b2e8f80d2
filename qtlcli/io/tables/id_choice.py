"""Which column holds the lines' ids, and whether that is beyond doubt."""

from collections.abc import Collection

from qtlcli.errors import listing
from qtlcli.io.tables import headers
from qtlcli.io.tables.table import Table, plain_name

_SAY_WHICH = "Name the column of ids with --set data.id=COLUMN, or head it `id`."
_PARENTS = {*headers.PEOPLE["father"], *headers.PEOPLE["mother"]}
Choice = tuple[str, str | None]  # the likeliest column, and any reason not to trust it


def choose_id(table: Table, known: Collection[str] = (), joining: bool = False) -> Choice:
    """The column that matches the `known` ids; else the one named like an id; else the only one that could be.

    When `joining` the table to another, row numbers will not do.
    """
    named = [column for name in headers.ID if (column := table.find(name)) is not None]
    # Any column could be called 'trait'; only TASSEL's <Trait> heads the ids.
    named = [column for column in named if plain_name(column) != "trait" or column.startswith("<")]
    if known and (matched := _by_matches(table, named, {name.casefold() for name in known})):
        return matched
    if named:
        return named[0], None
    column, doubt = _by_contents(table)
    if joining and numbers_the_rows(table, column):
        doubt = (
            "the first column only numbers the rows, and row numbers are not joined to another file. "
            "Add a column of ids. If these are the ids, head the column (or name the index) `id`."
        )
    return column, doubt


def numbers_the_rows(table: Table, column: str) -> bool:
    """Whether the column counts the rows, under no name or one such as `Obs`."""
    return plain_name(column) in headers.ROW_NUMBERS and _is_serial(table.columns[column])


def _is_serial(cells: list[str]) -> bool:
    return cells[0] in ("0", "1") and all(cell == str(number) for number, cell in enumerate(cells, int(cells[0])))


def _by_matches(table: Table, named: list[str], known: set[str]) -> Choice | None:
    """Row and plot numbers match numbered lines by chance, so numbers count only where an id is to be expected."""
    first = next(iter(table.columns))
    others = [name for name in table.columns if plain_name(name) not in _PARENTS and not table.is_numeric(name)]
    if not named and _by_contents(table) == (first, None) and not numbers_the_rows(table, first):
        others.append(first)
    elif plain_name(first) not in {*headers.NOT_IDS, *headers.ROW_NUMBERS} and not _is_serial(table.columns[first]):
        cells = set(table.columns[first])
        if len(cells & known) >= 0.8 * len(cells | known):
            others.append(first)
    for candidates in (named, others):
        matches = {name: len(known & {cell.casefold() for cell in set(table.columns[name])}) for name in candidates}
        if not any(matches.values()):
            continue
        best = max(matches, key=matches.__getitem__)
        for rival in (name for name in matches if name != best and 2 * matches[name] > matches[best]):
            pairs = {(a.casefold(), b.casefold()) for a, b in zip(table.columns[best], table.columns[rival])}
            if any(a != b and a in known and b in known for a, b in pairs):
                return best, (
                    f"both {best!r} and {rival!r} match the other file's ids, and they disagree. "
                    "Name the right one with --set data.id=COLUMN."
                )
        return best, None
    return None


def _by_contents(table: Table) -> Choice:
    """With no name to go by, the ids are the first column that has no other role, if no column has a better claim."""
    first = next(iter(table.columns))
    free = [
        name
        for name in table.columns
        if plain_name(name) not in {*headers.NOT_IDS, "trait"} and not numbers_the_rows(table, name)
    ]
    texts = [
        name for name in free if not table.is_numeric(name) and 2 * table.labels(name).count("") < len(table.lines)
    ]
    is_whole = first in free and not any("." in cell or "," in cell for cell in table.columns[first])
    candidates = list(dict.fromkeys([first] * is_whole + texts))
    if not candidates:
        is_unique = not table.is_numeric(first) and len(set(table.columns[first])) == len(table.lines)
        if is_unique or numbers_the_rows(table, first):
            return first, None
        return first, f"no column is clearly the ids. {_SAY_WHICH}"
    distinct = {name: len(set(table.columns[name])) for name in candidates}
    column, most = candidates[0], max(candidates, key=distinct.__getitem__)
    # A year or a site has few values, each in many rows.
    is_coarse = distinct[column] ** 2 < len(table.lines)
    is_outdone = most != column or (table.is_numeric(column) and any(2 * distinct[n] > distinct[column] for n in texts))
    if is_outdone or (is_coarse and column != ""):
        return most, f"no column is clearly the ids ({listing(map(repr, candidates))} could be). {_SAY_WHICH}"
    return column, None
