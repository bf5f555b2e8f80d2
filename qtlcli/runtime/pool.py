"""Run tasks on this machine's threads or on a Dask cluster, through one interface."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import as_completed
from typing import Any

from threadpoolctl import threadpool_limits

from qtlcli.threads import Pool

type Work[Record] = Callable[[Any, Any], Record]  # (what all tasks share, one task) -> its result


def default_jobs() -> int:
    """The cores that this process may use, given its affinity and its cgroup's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def one_blas_thread() -> threadpool_limits:
    """Tasks are the only parallelism. That makes `--jobs` a true bound, and sums the same for any `--jobs`."""
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which can be limited only once it is loaded

    return threadpool_limits(1)


def on_threads[Record](
    work: Work[Record], shared: Any, tasks: Mapping[int, Any], jobs: int
) -> Iterator[tuple[int, Record]]:
    """Results as they finish. Kernels release the GIL, so threads share one copy of the data."""
    pool = Pool(jobs)
    try:
        futures = {pool.submit(work, shared, task): index for index, task in tasks.items()}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
