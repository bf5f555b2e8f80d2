"""Numbers and missing values as people type them."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

MISSING_SPELLINGS = frozenset(
    {"", ".", "-", "--", "?", "*", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "nd", "n.d.", "missing"}
    | {"\u2013", "\u2014", "#div/0!", "#value!", "-999", "-9999"}
)
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}%?")  # 1,234 or 1.234: a thousand, or one and a bit
_WHOLE = re.compile(r"([\-\u2212]?\d+)([.,]0*)?")
_SPACERS = str.maketrans({" ": None, "\u202f": None, "\u2009": None, "'": None, "\u2019": None, "\u2212": "-"})
_NUMERIC = re.compile(r"[+\-\u2212]?(\d{1,3}([ \u202f\u2009'\u2019]\d{3})+)?[\d.,]*([eE][+-]?\d+)? ?%?")
_PLAIN = re.compile(r"-?\d{1,30}(?:[.,]\d+)?")
_ACCOUNTANTS_NEGATIVE = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")
_FORMS = {
    "point": re.compile(r"[+-]?(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?%?"),
    "comma": re.compile(r"[+-]?(([1-9]\d{0,2}(\.\d{3})+|\d+)(,\d*)?|,\d+)([eE][+-]?\d+)?%?"),
}
_STATE_IT = "could hold a decimal or a thousands mark. Use --set data.decimal=comma or =point."


class Exact(str):
    """The text of a cell that a spreadsheet or DataFrame held as a number, so that no decimal mark applies to it."""

    __slots__ = ()


class BadNumber(ValueError):
    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(f"{cell[:60]!r} {problem}")
        self.cell = cell


def is_missing(cell: str, extra: Sequence[str] = ()) -> bool:
    """Whether the cell is a usual or an `extra` code for missing. A whole number may have zeros for decimals."""
    if whole := _WHOLE.fullmatch(cell):
        code = whole[1].replace("\u2212", "-")
        return code in MISSING_SPELLINGS or code in extra or cell in extra
    return cell.casefold() in MISSING_SPELLINGS or cell in extra


def has_digits_only(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(_PLAIN.fullmatch(cell) or (len(cell) < 400 and _NUMERIC.fullmatch(cell) and _marks(cell)))


def is_meant_as_number(cell: str) -> bool:
    """Whether the cell is a number, or is written as (1.5) or 1.5-, which must be refused and not passed over."""
    return has_digits_only(cell) or bool(_ACCOUNTANTS_NEGATIVE.fullmatch(cell))


def _marks(cell: str) -> list[str]:
    text = cell.translate(_SPACERS)
    return [mark for mark, form in _FORMS.items() if form.fullmatch(text)]


def marks_shown(cells: Iterable[str]) -> dict[str, str]:
    """Each decimal mark that these cells show beyond doubt, with the first cell that does."""
    shown: dict[str, str] = {}
    for cell in dict.fromkeys(cell for cell in cells if type(cell) is not Exact):
        if len(marks := _marks(cell)) == 1:
            shown.setdefault(marks[0], cell)
    return shown


def parse_column(cells: list[str], stated: str | None, table_marks: Callable[[], Collection[str]]) -> np.ndarray:
    """Floats, with NaN for ''. The column has one decimal mark: the one it shows, else `stated`, else its table's."""
    texts = list(dict.fromkeys(cell for cell in cells if cell and type(cell) is not Exact))
    marks = {mark for cell in texts for mark in ".," if mark in cell}
    is_plain = len(marks) < 2 and all(map(_PLAIN.fullmatch, texts))
    if is_plain and (not marks or any(marks & {*cell} and not AMBIGUOUS.fullmatch(cell) for cell in texts)):
        values = np.array([float(cell.replace(",", ".") or "nan") for cell in cells])
    else:
        if odd := next((cell for cell in texts if not has_digits_only(cell)), None):
            raise BadNumber(odd, "is not a number. Correct it, empty it, or list it under data.missing.")
        percentages = [cell for cell in texts if cell.endswith("%")]
        if percentages and (len(percentages) < len(texts) or Exact in map(type, cells)):
            raise BadNumber(percentages[0], "is a percentage among plain numbers. Write the whole column one way.")
        mark = _decimal_mark(texts, stated, table_marks)
        plain = _SPACERS | str.maketrans(
            {".": None, ",": ".", "%": None} if mark == "comma" else {",": None, "%": None}
        )
        parsed = {"": np.nan} | {cell: float(cell.translate(plain)) for cell in texts}
        values = np.array([float(cell) if type(cell) is Exact else parsed[cell] for cell in cells])
    if (huge := np.abs(values) > 1e100).any():
        raise BadNumber(cells[huge.argmax()], "is too large to be a measurement. Correct it.")
    return values


def _decimal_mark(texts: list[str], stated: str | None, table_marks: Callable[[], Collection[str]]) -> str:
    marked = [cell for cell in texts if "." in cell or "," in cell]
    shown = marks_shown(marked)
    if len(shown) > 1:
        (mark, cell), (other_mark, other) = shown.items()
        raise BadNumber(other, f"needs a decimal {other_mark}, and {cell!r} a {mark}. Write the whole column one way.")
    if shown or stated or not marked:
        return next(iter(shown), stated or "point")
    if len(marks := table_marks()) == 1:
        return next(iter(marks))
    if marks or any("," in cell for cell in marked):
        raise BadNumber(next((cell for cell in marked if "," in cell), marked[0]), _STATE_IT)
    # Beside 870 and 950, 1.020 may well be a thousand and twenty.
    wholes = [int(cell) for cell in texts if len(cell) <= 3 and cell.isdecimal()]
    if max(wholes, default=0) > 10 * max(abs(float(cell.translate(_SPACERS).rstrip("%"))) for cell in marked):
        raise BadNumber(marked[0], _STATE_IT)
    return "point"
