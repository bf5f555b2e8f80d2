"""The Dask side of `--scheduler`."""

import logging
import pickle
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client, KilledWorker, as_completed

from qtlcli import __version__
from qtlcli.errors import InputError, RunError
from qtlcli.lazy import lazy
from qtlcli.runtime.pool import Work, one_blas_thread

log = logging.getLogger(__name__)


class _Shared:
    """What all tasks share. It is itself a task's result, so a lost worker's copy is made again, and the cluster
    forgets it when this client goes, however that ends."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return _Shared, (self._content,)

    def __sizeof__(self) -> int:
        return len(self._content)

    @lazy
    def data(self) -> Any:
        return pickle.loads(self._content)


def _run[Record](work: Work[Record], version: str, shared: _Shared, task: Any) -> Record:
    if version != __version__:
        raise RunError(f"A worker has qtlcli {__version__}, not {version}. Install one version everywhere.")
    one_blas_thread()
    return work(shared.data, task)


def on_cluster[Record](
    work: Work[Record], shared: Any, tasks: Mapping[int, Any], address: str
) -> Iterator[tuple[int, Record]]:
    """Results as they finish. The scheduler reruns the tasks of a worker that is lost."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from None
    with client:
        try:
            if not client.nthreads():
                log.warning("The scheduler at %s has no workers yet. Waiting for `dask worker`.", address)
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # that the graph is large
                data = client.submit(_Shared, pickle.dumps(shared), pure=False)
            futures = {client.submit(_run, work, __version__, data, task, pure=False): n for n, task in tasks.items()}
            for future in as_completed(futures, loop=client.loop):
                yield futures.pop(future), future.result()
        except KilledWorker:
            raise RunError("A task keeps killing its Dask workers. Give them more memory.") from None
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | ConnectionError):
                raise
            raise RunError(
                f"The Dask scheduler at {address} was lost. Start it, and run this again to go on."
            ) from None
