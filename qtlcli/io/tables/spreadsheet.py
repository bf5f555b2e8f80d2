"""The rows of a workbook's sheet, in which numbers stay numbers."""

import io
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import numpy as np

from qtlcli.config.schema import Data
from qtlcli.errors import InputError, listing, suggest
from qtlcli.io.tables.numbers import AMBIGUOUS, Exact
from qtlcli.io.tables.text import HEAD, Delimited, Row, clean, header_index, reading

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
Role = Literal["genotypes", "phenotypes", "map", "covariates", "aliases", "folds", "pairs"]


def cell_text(cell: object) -> str:
    """A typed cell as text that loses nothing. A whole number has no decimals, since it may be an id."""
    if isinstance(cell, float | np.floating | Decimal):
        number = float(cell)
        if number.is_integer():
            return str(int(number))
        return Exact(repr(number))
    text = str(cell)
    return clean(text if text.isprintable() else " ".join(text.replace("\t", " ").splitlines()))


def open_sheet(path: Path, options: Data, role: Role) -> Delimited:
    """The sheet of the input that plays `role`, read as far as its header."""
    rows = (row for row in _sheet_rows(path, options, role) if any(row[1]))
    head = list(islice(rows, HEAD))
    if not head:
        raise InputError(f"{path} holds no table.")
    start = header_index([cells for _, cells in head])
    return typed_source(path, chain(head[start:], rows), options, ["\t".join(cells) for _, cells in head[:start]])


def typed_source(path: Path, rows: Iterator[Row], options: Data, preamble: list[str]) -> Delimited:
    """A header and its typed rows, which are also offered as tab-separated lines so that every reader takes them."""

    def as_text(cell: str) -> str:
        if options.decimal == "comma" and type(cell) is Exact and AMBIGUOUS.fullmatch(cell):
            return cell + "0"
        return '"' + cell.replace('"', '""') + '"' if '"' in cell else cell

    header = [str(name) for name in next(rows)[1]]
    head = list(islice(rows, HEAD))
    rows = chain(head, rows)
    lines = ((number, "\t".join(map(as_text, cells))) for number, cells in rows)
    return Delimited(path, "\t", header, preamble, [cells for _, cells in head], lines, rows)


def _sheet_rows(path: Path, options: Data, role: Role) -> Iterator[Row]:
    from python_calamine import CalamineWorkbook

    with reading(path, BaseException):  # a panic in calamine is no Exception
        stream = io.BytesIO(path.read_bytes())
        # calamine stops at a sheet's last cell, short of the checksum that would show a changed digit.
        if zipfile.is_zipfile(stream) and (part := zipfile.ZipFile(stream).testzip()):
            raise zipfile.BadZipFile(f"bad checksum in {part}")
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        names = _named_sheet(path, book.sheet_names, options, role) or book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        tables = [name for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1]
        if not tables:
            raise InputError(f"{path} holds no table on {listing(map(repr, names))}.")
        if len(tables) > 1:
            raise InputError(
                f"{path} has tables on the sheets {listing(tables, 12)}. Name that of the {role} with "
                f"--set data.{role}_sheet=NAME."
            )
        sheet = sheets[tables[0]]
        first = sheet.start[0] + 1 if sheet.start else 1
        return ((number, list(map(cell_text, row))) for number, row in enumerate(sheet.to_python(), first))


def _named_sheet(path: Path, sheets: list[str], options: Data, role: Role) -> list[str]:
    """The input's own sheet; else `data.sheet`, which speaks for every workbook that has such a sheet; else none."""
    own = getattr(options, f"{role}_sheet")
    wanted = clean(own or options.sheet or "").casefold()
    found = [name for name in sheets if clean(name).casefold() == wanted][:1]
    if own and not found:
        raise InputError(f"{path} has no sheet {own!r}, which data.{role}_sheet names. {suggest(own, sheets)}")
    inputs = {"genotypes": [options.genotypes], "phenotypes": options.phenotypes, "map": [options.map]}
    sharing = [
        name
        for name, given in inputs.items()
        if not getattr(options, f"{name}_sheet") and any(own and Path(own).resolve() == path.resolve() for own in given)
    ]
    if found and role in sharing and len(sharing) > 1 and len(sheets) > 1:
        raise InputError(
            f"{path} is given as the {' and the '.join(sharing)}, but data.sheet names only one of {listing(sheets)}. "
            "Use " + " ".join(f"--set data.{name}_sheet=NAME" for name in sharing) + "."
        )
    return found
