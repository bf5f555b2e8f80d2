"""The Dask side of `--scheduler`."""

import logging
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from distributed import Client, WorkerPlugin, as_completed, get_worker

from qtlcli import __version__
from qtlcli.errors import InputError, RunError
from qtlcli.runtime.pool import Arrays, Work, one_blas_thread

log = logging.getLogger(__name__)


class _Shared(WorkerPlugin):
    """Reaches each worker once, late joiners too. Scattered data would be lost with the worker that held it."""

    def __init__(self, data: Any) -> None:
        self.data, self.version = data, __version__


def _run(work: Work, name: str, task: Any) -> Arrays:
    shared: Any = get_worker().plugins[name]
    if shared.version != __version__:
        raise RunError(f"A worker has qtlcli {__version__}, not {shared.version}. Install one version everywhere.")
    one_blas_thread()
    return work(shared.data, task)


def on_cluster(work: Work, shared: Any, tasks: Mapping[int, Any], address: str) -> Iterator[tuple[int, Arrays]]:
    """Results as they finish. The scheduler reruns the tasks of a worker that is lost."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from None
    name = f"qtlcli-{uuid.uuid4().hex}"
    with client:
        if not client.nthreads():
            log.warning("The scheduler at %s has no workers yet. Waiting for `dask worker`.", address)
        client.register_plugin(_Shared(shared), name=name)
        try:
            futures = {client.submit(_run, work, name, task, pure=False): index for index, task in tasks.items()}
            for future in as_completed(futures, loop=client.loop):
                yield futures.pop(future), future.result()
        finally:
            client.unregister_worker_plugin(name)
