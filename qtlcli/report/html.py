"""`report.html` as one offline file, and its figures as files of their own."""

import base64
import io
import logging
import os
import re
import warnings
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from jinja2 import Environment

from qtlcli import __version__
from qtlcli.cache import cache_folder
from qtlcli.report.document import Figure, Report, ReportTable
from qtlcli.report.style import GREY, INK

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # one in a name would break the whole SVG
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a trait may be called $x$
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "text.color": INK,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays text, and the browser finds glyphs for any script
    "svg.hashsalt": "qtlcli",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": 200,
}


def render(report: Report, notes: list[str], cautions: list[str], inputs: Mapping[str, str]) -> dict[str, bytes]:
    """The page and each figure, by file name."""
    output: dict[str, bytes] = {}
    images = {}
    for figure in (part for chapter in report.chapters for part in chapter.parts if isinstance(part, Figure)):
        stem = _unused_stem(figure.name, output)
        output[f"{stem}.svg"], output[f"{stem}.pdf"] = _draw(figure)
        images[id(figure)] = stem, base64.b64encode(output[f"{stem}.svg"]).decode()
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["table"] = lambda part: isinstance(part, ReportTable)
    template = environment.from_string(files(__package__).joinpath("report.html.jinja").read_text("utf-8"))
    page = template.render(
        report=report,
        notes=notes,
        cautions=cautions,
        inputs=inputs,
        version=__version__,
        image=lambda figure: images[id(figure)],
    )
    return output | {"report.html": page.encode(errors="replace")}


def _unused_stem(name: str, taken: Mapping[str, bytes]) -> str:
    stem = base = "figures/" + re.sub(r"[^a-z0-9]+", "_", name.casefold()).strip("_")[:80]
    copy = 1
    while f"{stem}.svg" in taken:
        copy += 1
        stem = f"{base}_{copy}"
    return stem


def _draw(figure: Figure) -> tuple[bytes, bytes]:
    # Left alone, matplotlib would complain on standard error where there is no home folder.
    if folder := cache_folder():
        os.environ.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    import matplotlib
    from matplotlib.figure import Figure as Canvas

    svg, pdf = io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Canvas(figure.size, layout="constrained")
        figure.draw(canvas)
        canvas.savefig(svg, format="svg", metadata={"Date": None})
        canvas.set_layout_engine("none")  # laying out is most of the cost, and it is done
        canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return _NOT_XML.sub("\ufffd", svg.getvalue().decode()).encode(), pdf.getvalue()
