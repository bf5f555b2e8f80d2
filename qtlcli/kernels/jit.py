"""The one way to compile a kernel: no GIL, and cached by every kernel's source and by the processor.

numba is imported at the first call, so a command that runs no kernel does not wait for it.
"""

import hashlib
import logging
import shutil
import threading
from collections.abc import Callable
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any, cast

import numpy as np

from qtlcli.cache import cache_folder

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
_CONFIGURING = threading.Lock()
_UNREGISTERED: list[Callable[..., Any]] = []  # helpers that numba does not know yet

# Casts inside kernels. A bare constant as an argument would make numba compile the callee once more for that value.
int32 = cast(Callable[[Any], int], np.int32)
int64 = cast(Callable[[Any], int], np.int64)


@cache
def _kernel_folder() -> Path | None:
    import numba
    from llvmlite import binding

    # numba checks only a kernel's own file, and would run stale code after a change to one that it calls. It takes no
    # lock between machines either, so nodes that share a home could swap code that their processors cannot run.
    machine = numba.__version__, binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    digest = hashlib.sha256(repr(machine).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    folder = cache_folder()
    return folder and folder / f"kernels-{digest.hexdigest()[:16]}"


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("Compiling kernels for this machine. This happens once.")


class _Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._compiled: Any = None
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        # Kernels raise nothing themselves, so an error is from the cache: first a damaged one, and then a full one.
        for _ in range(2):
            try:
                return (self._compiled or self._compile(cached=True))(*arguments)
            except MemoryError:
                raise
            except Exception:
                self._compiled = None
                if folder := self._folder():
                    shutil.rmtree(folder, ignore_errors=True)
        return self._compile(cached=False)(*arguments)

    def _folder(self) -> Path | None:
        parent = _kernel_folder()
        return parent and parent / self._function.__name__

    def _compile(self, cached: bool) -> Any:
        import numba.extending

        config: Any = numba.config
        folder = self._folder() if cached else None
        with _CONFIGURING:
            while _UNREGISTERED:
                numba.extending.register_jitable(forceinline=True, **_OPTIONS)(_UNREGISTERED.pop())
            if self._compiled is None:
                if not (folder and folder.exists()):
                    _announce()
                theirs, config.CACHE_DIR = config.CACHE_DIR, str(folder)
                try:
                    self._compiled = numba.njit(cache=bool(folder), **_OPTIONS)(self._function)
                finally:
                    config.CACHE_DIR = theirs
            return self._compiled


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on its first call from Python, and keep the result on disk."""
    return cast(Function, _Kernel(function))


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A function that only kernels call. It is cached as part of them."""
    _UNREGISTERED.append(function)
    return function
