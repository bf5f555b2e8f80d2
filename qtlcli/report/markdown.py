"""`tables.md`: a report's summary and tables."""

import re

from qtlcli.report.document import Report, ReportTable


def escape(text: str) -> str:
    """Make text literal in CommonMark and on GitHub."""
    text = " ".join(text.split()).replace("&", "&amp;")
    text = re.sub(r" [<>]=? |[<>]", lambda own: {"<": "&lt;", ">": "&gt;"}.get(own[0], own[0]), text)  # but not a < b
    return re.sub(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", text)


def markdown(report: Report) -> str:
    blocks = [f"# {escape(report.title)}", "\n".join(f"- {escape(line)}" for line in report.summary)]
    for table in (part for chapter in report.chapters for part in chapter.parts if isinstance(part, ReportTable)):
        blocks += [f"## {escape(table.title)}", _grid(table), escape(table.caption)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _grid(table: ReportTable) -> str:
    rows = [[escape(str(cell)) for cell in row] for row in (list(table.rows.columns), *table.cells())]
    widths = [min(40, max(3, *map(len, column))) for column in zip(*rows)]
    right = table.numeric()
    rows.insert(1, ["-" * (width - 1) + (":" if flush else "-") for width, flush in zip(widths, right)])
    padded = ([c.rjust(w) if flush else c.ljust(w) for c, w, flush in zip(row, widths, right)] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)
