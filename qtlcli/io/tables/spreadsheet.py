"""A spreadsheet as lines of tab-separated text, so that every reader takes one."""

from collections.abc import Iterator
from pathlib import Path

from qtlcli.errors import InputError, listing
from qtlcli.io.tables.text import TextLine, reading

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")


def sheet_lines(path: Path, sheet: str | None) -> Iterator[TextLine]:
    """The rows of the named sheet, or else of the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with reading(path), path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a spreadsheet: {error}. Save it again.") from None
    tables = [name for name, content in sheets.items() if content.height > 1 and content.width > 1]
    if not tables:
        raise InputError(f"{path} holds no table.")
    if len(tables) > 1 and sheet not in tables:
        raise InputError(f"{path} has tables on the sheets {listing(tables)}. Name one with --set data.sheet=NAME.")
    content = sheets[sheet if sheet in tables else tables[0]]
    first = content.start[0] + 1 if content.start else 1
    return ((number, "\t".join(map(_text, row))) for number, row in enumerate(content.to_python(), first))


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    text = str(cell).replace("\t", " ").replace("\n", " ").replace("\r", " ")
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
