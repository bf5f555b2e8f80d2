"""Map a function over tasks, keeping each result so that a killed run resumes."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_type_hints

from qtlcli.errors import InputError
from qtlcli.memory import affordable_jobs
from qtlcli.runtime.checkpoints import Checkpoints
from qtlcli.runtime.pool import Work, default_jobs, on_threads
from qtlcli.runtime.progress import progress

log = logging.getLogger(__name__)


@dataclass
class Runner:
    jobs: int | None = None
    scheduler: str | None = None
    store: Path | None = None  # named after everything that the results depend on
    timings: dict[str, float] = field(default_factory=dict)

    @property
    def threads(self) -> int:
        return self.jobs or default_jobs()

    def check_memory(self, task_bytes: float, advice: str = "Use a larger machine, or fewer markers.") -> int:
        """Refuse tasks that cannot fit even one at a time. Returns how many may run at once."""
        return self.threads if self.scheduler else affordable_jobs(self.threads, task_bytes, advice)

    @contextmanager
    def stage(self, label: str) -> Iterator[None]:
        """Announces and times work that is no list of tasks."""
        log.info("%s: started", label)
        start = time.perf_counter()
        yield
        self.timings[label] = round(time.perf_counter() - start, 3)

    def map[Record](
        self, label: str, work: Work[Record], shared: Any, tasks: Sequence[Any], task_bytes: float = 0
    ) -> list[Record]:
        """`work(shared, task)` for every task, in order.

        `work` is a module-level function whose annotation names the record that it returns. The list of tasks must
        not depend on `jobs`, and `label` must be unique within a run.
        """
        start, saved = time.perf_counter(), self._checkpoints(label, work)
        results = saved.load(len(tasks)) if saved else {}
        if results:
            log.info("%s: resuming, with %d of %d tasks already done", label, len(results), len(tasks))
        if waiting := {index: task for index, task in enumerate(tasks) if index not in results}:
            for index, result in progress(self._execute(work, shared, waiting, task_bytes), len(waiting), label):
                results[index] = result
                if saved:
                    saved.save(index, result)
        self.timings[label] = round(time.perf_counter() - start, 3)
        return [results[index] for index in range(len(tasks))]

    def _execute[Record](
        self, work: Work[Record], shared: Any, tasks: Mapping[int, Any], size: float
    ) -> Iterator[tuple[int, Record]]:
        if not self.scheduler:
            return on_threads(work, shared, tasks, self.check_memory(size))
        try:
            from qtlcli.runtime.cluster import on_cluster
        except ImportError:
            raise InputError("--scheduler needs Dask. In the qtlcli checkout, run: pip install '.[cluster]'") from None
        return on_cluster(work, shared, tasks, self.scheduler)

    def _checkpoints[Record](self, label: str, work: Work[Record]) -> Checkpoints[Record] | None:
        if not self.store:
            return None
        return Checkpoints(self.store / label.encode().hex()[:200], get_type_hints(work)["return"])
