"""Writing the rows of a long table as CSV."""

import numpy as np

from qtlcli.kernels.jit import helper, int64, kernel

DIGITS = 6
WIDEST_NUMBER = DIGITS + 8
_ZERO, _MINUS, _POINT, _E, _PLUS, _COMMA, _NEWLINE = b"0-.e+,\n"


@helper
def _write_number(value: float, powers: np.ndarray, digits: np.ndarray, out: np.ndarray, at: int) -> int:
    """As printf's %.6g does, but nothing for what is not finite. Returns where it ends."""
    if not np.isfinite(value):
        return at
    if abs(value) < 1e-301:
        out[at] = _ZERO
        return at + 1
    if value < 0:
        out[at], at, value = _MINUS, at + 1, -value
    exponent = int64(np.floor(np.log10(value)))
    whole = int64(np.rint(value * powers[len(powers) // 2 + DIGITS - 1 - exponent]))
    if whole >= 10**DIGITS:
        whole, exponent = (whole + 5) // 10, exponent + 1
    count = 0
    for index in range(DIGITS - 1, -1, -1):
        digits[index], whole = whole % 10, whole // 10
        count = count or (index + 1) * (digits[index] > 0)
    plain = -4 <= exponent < DIGITS
    units = exponent if plain else 0  # the digit that the point follows
    for index in range(min(units, 0), max(count, units + 1)):
        if index == units + 1:
            out[at], at = _POINT, at + 1
        out[at], at = _ZERO + (digits[index] if index >= 0 else 0), at + 1
    if not plain:
        size = abs(exponent)
        out[at], out[at + 1], at = _E, _MINUS if exponent < 0 else _PLUS, at + 2
        if size >= 100:
            out[at], at = _ZERO + size // 100, at + 1
        out[at], out[at + 1], at = _ZERO + size // 10 % 10, _ZERO + size % 10, at + 2
    return at


@kernel
def write_rows(
    cells: np.ndarray, is_text: np.ndarray, text: np.ndarray, starts: np.ndarray, powers: np.ndarray, out: np.ndarray
) -> int:
    """Returns how many bytes of `out` are used. `cells` is columns x rows, and `powers` are of ten, centred on 1.

    In a column that `is_text`, a cell holds an index i, and stands for text[starts[i] : starts[i + 1]].
    """
    at, digits = int64(0), np.zeros(DIGITS, np.int64)
    for row in range(cells.shape[1]):
        for column in range(len(cells)):
            if is_text[column]:
                index = int64(cells[column, row])
                for byte in range(starts[index], starts[index + 1]):
                    out[at], at = text[byte], at + 1
            else:
                at = _write_number(cells[column, row], powers, digits, out, at)
            out[at], at = _COMMA, at + 1
        out[at - 1] = _NEWLINE
    return at
