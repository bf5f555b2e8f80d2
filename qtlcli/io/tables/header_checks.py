"""Whether the row taken as the header is one: not a first individual, and not half of a header of two rows."""

import re
from itertools import pairwise

from qtlcli.config.schema import Data
from qtlcli.errors import InputError
from qtlcli.io.tables import headers
from qtlcli.io.tables.cells import Cells
from qtlcli.io.tables.numbers import has_digits_only, is_missing
from qtlcli.io.tables.text import HEAD

_YEAR = re.compile(r"(19|20)\d\d")


def require_header(cells: Cells, preamble: list[str], options: Data) -> None:
    """Refuse a table with no header, or with one that takes two rows."""
    pairs = [(name, column[:HEAD]) for name, column in zip(cells.header, cells.columns) if name or any(column)]
    names, columns = [name for name, _ in pairs], [column for _, column in pairs]
    has_a_name = any(
        (headers.plain_name(name) in headers.NOT_TRAITS or name == options.id) and name not in column
        for name, column in pairs
    )
    if not has_a_name and _is_data(names, columns, options):
        plink = " (for a PLINK file, FID IID and the traits' names)" if len(names) > 2 else ""
        raise InputError(
            f"{cells.path}: the first row ({', '.join(names[:4])[:80]}) holds values, not names. Add a header "
            f"row{plink}. If that row is the header, call the column of ids `id`."
        )
    if example := _two_rows(names, columns, preamble):
        raise InputError(
            f"{cells.path} has a two-row header, which is not read. Make it one row, with no merged cells and a name "
            f"of its own over each column, such as {example!r}."
        )


def _is_numeric(cells: list[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(has_digits_only, filled)) > len(filled)


def _two_rows(names: list[str], columns: list[list[str]], preamble: list[str]) -> str | None:
    """A name made of both rows, if merged cells have left blanks or repeats in one that the other tells apart."""
    spans = [index for index, name in enumerate(names) if index and (not name or name in names[:index])]
    below = [column[0] for column in columns]
    if not names[0] and headers.plain_name(below[0]) in headers.ID:
        spans = list(range(1, len(names)))
    if not spans:
        return None
    over_numbers = [index for index in spans if below[index] and _is_numeric(columns[index][1:])]
    is_text = over_numbers and not any(has_digits_only(below[i]) or is_missing(below[i]) for i in over_numbers)
    has_no_id = not below[0] or headers.plain_name(below[0]) in (*headers.ID, headers.plain_name(names[0]))
    if over_numbers and (is_text or has_no_id):
        return _joined(names, below, over_numbers[0])
    above = [cell.strip('" ') for cell in re.split(r"[\t;,|]", preamble[-1])] if preamble else []
    if len(above) >= len(names) and any(above[1:]) and names[spans[0]]:
        return _joined(above, names, spans[0])
    return None


def _joined(upper: list[str], lower: list[str], index: int) -> str:
    return f"{next(filter(None, upper[index::-1]), '')} {lower[index]}".strip()


def _is_data(names: list[str], columns: list[list[str]], options: Data) -> bool:
    """Whether the first row is like the rows below it. Years and days can head columns too."""
    if not names[0]:  # R and pandas leave the corner empty
        return False
    numeric = [(name, column) for name, column in zip(names, columns) if _is_numeric(column)]
    if not all(has_digits_only(name) or is_missing(name, options.missing) for name, _ in numeric):
        return False
    labels = [(name, column) for name, column in zip(names, columns) if name and not _is_numeric(column)]
    if any(_shape(name) in map(_shape, column) for name, column in labels):
        return True
    if all(_YEAR.fullmatch(name) and not any(map(_YEAR.fullmatch, column)) for name, column in numeric):
        return False
    times = [int(name) for name, _ in numeric if name.isdecimal() and len(name) < 5]
    return not (len(times) == len(numeric) > 3 and labels and all(a < b for a, b in pairwise(times)))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)
