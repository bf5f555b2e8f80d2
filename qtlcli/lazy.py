"""An attribute that is computed once, on first use, however many threads ask for it."""

import threading
from collections.abc import Callable
from typing import Any


class lazy[Value]:
    """`functools.cached_property` has no lock, so each thread would compute it."""

    def __init__(self, method: Callable[[Any], Value]) -> None:
        self._method, self.__doc__ = method, method.__doc__
        self._locks: dict[int, threading.Lock] = {}  # kept here, so that instances can be sent to other processes

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        known, name = instance.__dict__, self._method.__name__
        with self._locks.setdefault(id(instance), threading.Lock()):
            try:
                if name not in known:
                    known[name] = self._method(instance)
            finally:
                self._locks.pop(id(instance), None)
        return known[name]
