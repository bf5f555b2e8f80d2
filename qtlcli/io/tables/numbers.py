"""Numbers and gaps as people type them."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

MISSING_SPELLINGS = frozenset(
    {"", ".", "-", "--", "?", "*", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "nd", "n.d.", "missing"}
    | {"\u2013", "\u2014", "#div/0!", "#value!"}
)
_SENTINEL = re.compile(r"-9999?([.,]0*)?")
_SPACERS = str.maketrans({" ": None, "\u202f": None, "'": None, "\u2019": None, "\u2212": "-"})
_NUMERIC = re.compile(r"[+\-\u2212]?(\d{1,3}([ \u202f'\u2019]\d{3})+)?[\d.,]*(?<![^\d.,])([eE][+-]?\d+)?%?")
_PLAIN = re.compile(r"-?\d{1,30}(\.\d+)?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}%?")  # 1,234 or 1.234: a thousand, or one and a bit
_FORMS = {
    "point": re.compile(r"[+-]?(([1-9]\d{0,2}(,\d{3})+|\d+)\.?\d*|\.\d+)([eE][+-]?\d+)?%?"),
    "comma": re.compile(r"[+-]?(([1-9]\d{0,2}(\.\d{3})+|\d+),?\d*|,\d+)([eE][+-]?\d+)?%?"),
}


class BadNumber(ValueError):
    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(f"{cell!r} {problem}")
        self.cell = cell


def is_missing(cell: str, extra: Sequence[str] = ()) -> bool:
    return cell.casefold() in MISSING_SPELLINGS or cell in extra or bool(_SENTINEL.fullmatch(cell))


def has_digits_only(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(_PLAIN.fullmatch(cell) or (_NUMERIC.fullmatch(cell) and _marks(cell.translate(_SPACERS))))


def _marks(cell: str) -> list[str]:
    return [mark for mark, form in _FORMS.items() if form.fullmatch(cell)]


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells show beyond doubt: 'point', 'comma', 'both' or None."""
    shown = {marks[0] for cell in set(cells) if len(marks := _marks(cell)) == 1}
    return "both" if len(shown) > 1 else next(iter(shown), None)


def parse_column(cells: list[str], stated: str | None, table_mark: Callable[[], str | None]) -> np.ndarray:
    """Floats, with NaN for ''. A cell that could be read two ways follows its column, then its table."""
    if all(_PLAIN.fullmatch(cell) and not _EITHER.fullmatch(cell) for cell in set(cells) if cell):
        return np.array([float(cell or "nan") for cell in cells])
    plain = {cell: cell.translate(_SPACERS) for cell in dict.fromkeys(cells) if cell}
    for cell in plain:
        if not has_digits_only(cell):
            raise BadNumber(cell, "is not a number. Correct it, empty it, or list it under data.missing.")
    doubtful = any(_EITHER.fullmatch(text) for text in plain.values())
    mark = stated or (doubtful and (decimal_mark(plain.values()) or table_mark())) or None
    values = {"": np.nan} | {cell: _parse(cell, text, mark) for cell, text in plain.items()}
    if len({cell.endswith("%") for cell in plain}) > 1:
        odd = next(cell for cell in plain if cell.endswith("%"))
        raise BadNumber(odd, "is a percentage among plain numbers. Write the whole column one way.")
    return np.array([values[cell] for cell in cells])


def _parse(cell: str, text: str, mark: str | None) -> float:
    if not _EITHER.fullmatch(text):
        mark = _marks(text)[0]
    elif mark == "both" or (mark is None and "," in text):
        raise BadNumber(cell, "could hold a decimal or a thousands mark. Use --set data.decimal=comma or =point.")
    text = text.replace(".", "").replace(",", ".") if mark == "comma" else text.replace(",", "")
    value = float(text.rstrip("%"))
    if abs(value) > 1e100:
        raise BadNumber(cell, "is too large to be a measurement. Correct it.")
    return value
