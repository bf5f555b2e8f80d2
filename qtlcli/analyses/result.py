"""What an analysis returns, and how that becomes its command's files."""

import io
import json
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import msgspec
import pandas as pd

from qtlcli import __version__
from qtlcli.config import Settings
from qtlcli.data.notes import Messages
from qtlcli.errors import failure_lines, listing
from qtlcli.io.results.atomic import Content, check_target, deliver, encoded
from qtlcli.io.results.csv_out import csv_bytes, read_back
from qtlcli.io.results.folder import RECORD, ResultsFolder, claim_folder
from qtlcli.io.results.long_table import LongTable
from qtlcli.report.document import Report
from qtlcli.report.markdown import markdown

type Output = pd.DataFrame | str | Callable[[], Iterable[bytes]]  # the last is a CSV that is too large to hold
REPORT_FILES = ("tables.md", "report.html", RECORD)


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """Each CSV of the command is an attribute of the same name: `scores` for scores.csv."""

    outputs: dict[str, Output]  # by file name
    messages: Messages
    failures: dict[str, str]  # why each trait failed that did; the others are in the tables
    inputs: list[Path]

    @property
    def notes(self) -> list[str]:
        """How the inputs were understood."""
        return self.messages.notes

    @property
    def warnings(self) -> list[str]:
        return self.messages.warnings

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """All of them, by name."""
        return {name: getattr(self, name) for name in self._names()}

    def _names(self) -> list[str]:
        return [name.removesuffix(".csv") for name in vars(self).get("outputs", ()) if name.endswith(".csv")]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in self._names():
            raise AttributeError(f"This result has no table {name!r}. It has: {listing(self._names(), 20) or 'none'}.")
        output = self.outputs[f"{name}.csv"]
        if isinstance(output, LongTable):
            return output.frame
        return read_back(io.BytesIO(b"".join(output()))) if callable(output) else output

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._names()]

    def __repr__(self) -> str:
        return "\n".join([f"<qtlcli result with the tables: {', '.join(self._names()) or 'none'}>", *self.summary])

    @property
    def summary(self) -> list[str]:
        """The answer, in a few sentences."""
        return []


@dataclass(frozen=True, repr=False, eq=False)
class FileResult(Result):
    """Of a command that writes one file."""

    digits: int = 10

    def write(self, path: str | Path | None) -> None:
        """Write that file, whole or not at all. None is standard output."""
        out, (output,) = None if path is None else str(path), self.outputs.values()
        check_target(out, self.inputs)
        deliver(out, _content(output, self.digits))


@dataclass(frozen=True, repr=False, eq=False)
class FolderResult(Result):
    """Of a command that writes a folder."""

    command: str

    def write(self, folder: str | Path) -> None:
        """Write the same files as the command, in place of its earlier results in that folder."""
        with claim_folder(Path(folder), self.command, self.inputs) as claimed:
            self.publish(claimed)

    def publish(self, folder: ResultsFolder) -> None:
        """The same, in a folder that is claimed already."""
        folder.publish(self._files())

    def _files(self) -> dict[str, Content]:
        return {name: _content(output) for name, output in self.outputs.items()}


@dataclass(frozen=True)
class Provenance:
    settings: Settings
    hashes: dict[str, str]  # of the inputs
    libraries: dict[str, str]
    started: datetime
    timings: dict[str, float]


@dataclass(frozen=True, repr=False, eq=False)
class ReportedResult(FolderResult):
    """Its folder also holds the report and `run.json`."""

    report: Report
    provenance: Provenance

    @property
    def summary(self) -> list[str]:
        return [*filter(None, [self.provenance.settings.note]), *self.report.summary]

    def publish(self, folder: ResultsFolder) -> None:
        start, files, report = time.perf_counter(), self._files(), replace(self.report, summary=self.summary)
        files["tables.md"] = encoded(markdown(report))
        if self.provenance.settings.report:
            from qtlcli.report.html import render

            files |= render(report, self.notes, failure_lines(self.failures) + self.warnings, self.provenance.hashes)
        seconds = round(time.perf_counter() - start, 3)
        folder.publish(files, lambda written: self._record(written, seconds))

    def _record(self, written: dict[str, str], seconds: float) -> bytes:
        source = self.provenance
        record = {
            "version": __version__,
            "command": self.command,
            "arguments": sys.argv[1:],
            "status": "partial" if self.failures else "ok",
            "failures": self.failures,
            "warnings": self.warnings,
            "notes": self.notes,
            "started": source.started.isoformat(timespec="seconds"),
            "timings": source.timings | {"Report": seconds, "total": round(source.timings["total"] + seconds, 3)},
            "seed": source.settings.seed,
            "settings": msgspec.to_builtins(source.settings, enc_hook=str),
            "inputs": source.hashes,
            "libraries": source.libraries,
            "outputs": sorted([*written, RECORD]),
            "sha256": written,
        }
        return json.dumps(record, indent=2).encode() + b"\n"


def _content(output: Output, digits: int = 10) -> Content:
    if isinstance(output, pd.DataFrame):
        return csv_bytes(output, digits)
    return encoded(output) if isinstance(output, str) else output()
