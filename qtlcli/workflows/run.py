"""What every command with a results folder does around its own work: lock, resume, report, record, publish."""

import hashlib
import json
import logging
import platform
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import msgspec
import pandas as pd

from qtlcli import __version__
from qtlcli.config import Settings
from qtlcli.config.load import input_paths
from qtlcli.data.notes import Messages, collecting
from qtlcli.errors import raise_failures
from qtlcli.io.results.atomic import Content
from qtlcli.io.results.csv_out import csv_bytes
from qtlcli.io.results.folder import RECORD, ResultsFolder, claim_folder
from qtlcli.io.tables.text import reading
from qtlcli.report.document import Report
from qtlcli.report.markdown import markdown
from qtlcli.runtime.pool import one_blas_thread
from qtlcli.runtime.runner import Runner

log = logging.getLogger(__name__)
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "liblinear-official")
_STREAM = "none: a pipe"  # it can be read only once, so it has no hash, and its run cannot resume
_SAME_RESULTS = {"out": None, "jobs": None, "scheduler": None, "quiet": False, "report": True}


class Run:
    def __init__(self, settings: Settings, folder: ResultsFolder, messages: Messages) -> None:
        self.settings, self.folder, self.messages = settings, folder, messages
        self.started, self.clock = datetime.now(UTC), time.perf_counter()
        self.hashes = {str(path): _sha256(path) for path in folder.inputs}
        self.libraries = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
        deciding = msgspec.structs.replace(settings, **_SAME_RESULTS)
        key = msgspec.json.encode([__version__, folder.command, deciding, self.hashes, self.libraries])
        store = folder.work / hashlib.sha256(key).hexdigest()[:24]
        self.runner = Runner(settings.jobs, settings.scheduler, None if _STREAM in self.hashes.values() else store)

    def finish(
        self, tables: Mapping[str, pd.DataFrame | Content], report: Report, failures: Mapping[str, str] | None = None
    ) -> None:
        """Publish the files and the report. `failures` says why each failed trait failed, and makes the exit 1."""
        failed = [f"{name} failed: {reason}" for name, reason in (failures or {}).items()]
        if self.settings.note:
            report = replace(report, summary=[self.settings.note, *report.summary])
        files = {name: csv_bytes(table) if isinstance(table, pd.DataFrame) else table for name, table in tables.items()}
        files["tables.md"] = markdown(report).encode()
        if self.settings.report:
            from qtlcli.report.html import render

            start = time.perf_counter()
            files |= render(report, self.messages.notes, failed + self.messages.warnings, self.hashes)
            self.runner.timings["Report"] = round(time.perf_counter() - start, 3)
        files[RECORD] = self._record([*files, RECORD], failures or {})
        self.folder.publish(files)
        for line in report.summary:
            log.info("%s", line)
        log.info("Wrote %s", self.folder.path / ("report.html" if self.settings.report else "tables.md"))
        raise_failures(failures or {}, self.folder.path)

    def _record(self, outputs: list[str], failures: Mapping[str, str]) -> bytes:
        record = {
            "version": __version__,
            "command": self.folder.command,
            "arguments": sys.argv[1:],
            "status": "partial" if failures else "ok",
            "failures": dict(failures),
            "warnings": self.messages.warnings,
            "notes": self.messages.notes,
            "started": self.started.isoformat(timespec="seconds"),
            "timings": self.runner.timings | {"total": round(time.perf_counter() - self.clock, 3)},
            "seed": self.settings.seed,
            "settings": msgspec.to_builtins(self.settings),
            "inputs": self.hashes,
            "libraries": self.libraries,
            "outputs": sorted(outputs),
        }
        return json.dumps(record, indent=2).encode() + b"\n"


@contextmanager
def start_run(command: str, settings: Settings, outputs: Iterable[str]) -> Iterator[Run]:
    """Claim the results folder. `outputs` names the files that the command may write, so a clash is found now."""
    path = Path(settings.out or f"results/{command}")
    with claim_folder(path, command, input_paths(settings)) as folder, collecting() as messages, one_blas_thread():
        folder.check([*outputs, "tables.md", "report.html", RECORD])
        yield Run(settings, folder, messages)


def _sha256(path: Path) -> str:
    if path.exists() and not path.is_file():
        return _STREAM
    with reading(path), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
