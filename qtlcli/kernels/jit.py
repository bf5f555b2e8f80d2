"""The one way to compile a kernel: no GIL, and cached under a key made of every kernel's source."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from qtlcli.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}


# Casts inside kernels. A bare constant as an argument would make numba compile the callee once more for that value.
int32 = cast(Callable[[Any], int], np.int32)
int64 = cast(Callable[[Any], int], np.int64)


def _source_key() -> str:
    # numba checks only a kernel's own file, and would run stale code after a change to one that it calls.
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


_FOLDER = str(cache_folder() / f"kernels-{_source_key()}")


class _Loader:
    """numba's target context, less `refresh`, which imports its whole compiler: a third of a short command's time."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        rtsys.initialize(self._context)  # cached code needs only numba's allocator


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        return super().load_overload(signature, _Loader(context))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full cache costs the next run some time, and must not fail this one
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and keep the result on disk."""
    config: Any = numba.config
    theirs, config.CACHE_DIR = config.CACHE_DIR, _FOLDER
    try:
        compiled: Any = numba.njit(**_OPTIONS)(function)
        compiled._cache = _Cache(function)
    finally:
        config.CACHE_DIR = theirs
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A function that only kernels call. It is cached as part of them."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("qtlcli"):
            self.said = True
            logging.getLogger(__name__).info("Compiling kernels for this machine. This happens once.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
