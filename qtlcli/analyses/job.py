"""What every analysis runs inside: it collects the notes, runs the tasks, and knows what the result came from."""

import hashlib
import json
import platform
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from qtlcli import __version__
from qtlcli.analyses.result import FileResult, FolderResult, Output, Provenance, ReportedResult
from qtlcli.config import Settings
from qtlcli.config.load import input_files
from qtlcli.data.notes import Messages, collecting
from qtlcli.errors import require_some
from qtlcli.io.genotypes.read import companions
from qtlcli.io.tables.frame import Frame
from qtlcli.io.tables.text import reading
from qtlcli.lazy import lazy
from qtlcli.report.document import Report
from qtlcli.runs import slices
from qtlcli.runtime.pool import one_blas_thread
from qtlcli.runtime.runner import Runner

_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn", "liblinear-official")
_CELLS_AT_ONCE = 1 << 20
_STREAM = "none: a pipe"  # it can be read only once, so it has no hash, and its run cannot resume
_SAME_RESULTS = {"config": None, "out": None, "jobs": None, "scheduler": None, "quiet": False, "report": True}


class Job:
    """With a `work` folder, finished tasks wait there, and a job on the same inputs and settings resumes."""

    def __init__(self, settings: Settings, messages: Messages, work: Path | None) -> None:
        self.settings, self.messages = settings, messages
        self.failures: dict[str, str] = {}  # why each trait failed that did
        self._started, self._clock = datetime.now(UTC), time.perf_counter()
        self.runner = Runner(settings.jobs, settings.scheduler)
        if work and _STREAM not in self._hashes.values():
            deciding = msgspec.to_builtins(msgspec.structs.replace(settings, **_SAME_RESULTS), enc_hook=str)
            key = json.dumps([__version__, deciding, self._hashes, self._libraries]).encode()
            self.runner.store = work / hashlib.sha256(key).hexdigest()[:24]

    @lazy
    def _hashes(self) -> dict[str, str]:
        return {str(source): _sha256(source) for source in _sources(self.settings)}

    @lazy
    def _libraries(self) -> dict[str, str]:
        return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}

    def fail(self, traits: list[str], failures: Mapping[str, str]) -> list[str]:
        """Note why some of these traits failed, and return the others. With none left, the run ends."""
        self.failures |= failures
        require_some(traits, self.failures)
        return [trait for trait in traits if trait not in self.failures]

    def single(self, name: str, output: Output, digits: int = 10) -> FileResult:
        """The result of a command that writes one file."""
        return FileResult({name: output}, self.messages, self.failures, protected_files(self.settings), digits)

    def simulated(self, command: str, outputs: Mapping[str, Output]) -> FolderResult:
        """The result of a command that reads no data."""
        return FolderResult(dict(outputs), self.messages, {}, config_file(self.settings), command)

    def reported(self, command: str, outputs: Mapping[str, Output], report: Report) -> ReportedResult:
        """The result of a command that writes a folder with a report."""
        timings = self.runner.timings | {"total": round(time.perf_counter() - self._clock, 3)}
        provenance = Provenance(self.settings, self._hashes, self._libraries, self._started, timings)
        about = self.messages, self.failures, protected_files(self.settings)
        return ReportedResult(dict(outputs), *about, command, report, provenance)


@contextmanager
def start_job(settings: Settings, work: Path | None = None) -> Iterator[Job]:
    with collecting() as messages, one_blas_thread():
        yield Job(settings, messages, work)


def protected_files(settings: Settings) -> list[Path]:
    """What no output may replace: the data files, and the config."""
    files = [Path(name).absolute() for name in _sources(settings) if not isinstance(name, Frame)]
    return files + config_file(settings)


def config_file(settings: Settings) -> list[Path]:
    return [Path(settings.config).absolute()] if settings.config else []


def _sources(settings: Settings) -> list[str]:
    genotypes = settings.data.genotypes
    beside = companions(Path(genotypes)) if genotypes and not isinstance(genotypes, Frame) else []
    return [*input_files(settings), *map(str, beside)]


def _sha256(source: str) -> str:
    if isinstance(source, Frame):
        return _frame_sha256(source.table)
    path = Path(source)
    if path.exists() and not path.is_file():
        return _STREAM
    with reading(path), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _frame_sha256(table: pd.DataFrame) -> str:
    """Calls take few values, so each part of the table is hashed as those and a short code for each cell."""
    digest, cells = hashlib.sha256(repr([axis.tolist() for axis in table.axes]).encode()), table.to_numpy()
    for rows in slices(len(cells), _CELLS_AT_ONCE // max(cells.shape[1], 1) + 1):
        which, distinct = pd.factorize(cells[rows].ravel())
        digest.update(which.astype(np.min_scalar_type(len(distinct))).tobytes())
        digest.update(pd.util.hash_array(distinct).tobytes())
    return digest.hexdigest()
