"""Map a function over tasks, keeping each result so that a killed run resumes."""

import logging
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from qtlcli.errors import InputError
from qtlcli.memory import affordable_jobs
from qtlcli.runtime.pool import Arrays, Work, default_jobs, on_threads
from qtlcli.runtime.progress import progress

log = logging.getLogger(__name__)


@dataclass
class Runner:
    jobs: int | None = None
    scheduler: str | None = None
    store: Path | None = None  # named after everything that the results depend on
    timings: dict[str, float] = field(default_factory=dict)

    def check_memory(self, task_bytes: float, advice: str = "Use a larger machine, or fewer markers.") -> int:
        """Refuse tasks that cannot fit even one at a time. Returns how many may run at once."""
        jobs = self.jobs or default_jobs()
        return jobs if self.scheduler else affordable_jobs(jobs, task_bytes, advice)

    def map(self, label: str, work: Work, shared: Any, tasks: Sequence[Any], task_bytes: float = 0) -> list[Arrays]:
        """`work(shared, task)` for every task, in order.

        `work` is a module-level function that returns named arrays of numbers or text. The list of tasks must not
        depend on `jobs`, and `label` must be unique within a run.
        """
        start = time.perf_counter()
        results = {index: saved for index in range(len(tasks)) if (saved := self._load(label, index)) is not None}
        if results:
            log.info("%s: resuming, with %d of %d tasks already done", label, len(results), len(tasks))
        if waiting := {index: task for index, task in enumerate(tasks) if index not in results}:
            for index, result in progress(self._execute(work, shared, waiting, task_bytes), len(waiting), label):
                results[index] = result
                self._save(label, index, result)
        self.timings[label] = round(time.perf_counter() - start, 3)
        return [results[index] for index in range(len(tasks))]

    def _execute(self, work: Work, shared: Any, tasks: Mapping[int, Any], size: float) -> Iterator[tuple[int, Arrays]]:
        if not self.scheduler:
            return on_threads(work, shared, tasks, self.check_memory(size))
        try:
            from qtlcli.runtime.cluster import on_cluster
        except ImportError:
            raise InputError("--scheduler needs Dask. In the qtlcli checkout, run: pip install '.[cluster]'") from None
        return on_cluster(work, shared, tasks, self.scheduler)

    def _file(self, label: str, index: int) -> Path | None:
        return self.store / f"{label.encode().hex()[:200]}-{index}.npz" if self.store else None

    def _load(self, label: str, index: int) -> Arrays | None:
        path = self._file(label, index)
        if path is None or not path.exists():
            return None
        try:
            with np.load(path) as saved:
                return dict(saved)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):  # cut short by a power cut: do it again
            return None

    def _save(self, label: str, index: int, result: Mapping[str, Any]) -> None:
        if path := self._file(label, index):
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path.with_suffix(".part.npz"), **result)
            path.with_suffix(".part.npz").replace(path)
