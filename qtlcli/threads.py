"""Lets a task hand parts of a long loop to the threads of its pool that have no task left."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np

from qtlcli.runs import slices

_ROWS = 500  # of a product, that one thread works on at a time
_own = threading.local()


class Pool(ThreadPoolExecutor):
    """Its threads know it, so that `spread` finds it."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads, initializer=lambda: setattr(_own, "pool", self))
        self.threads = threads


def on_pool[Value](threads: int, function: Callable[[], Value]) -> Value:
    """The result of a lone task, with that many threads to spread its work on."""
    pool = Pool(threads)
    try:
        return pool.submit(function).result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def spread[Part, Value](function: Callable[[Part], Value], parts: Iterable[Part]) -> list[Value]:
    """`function` of each part, in order. The parts must not depend on the number of threads, nor on each other.

    Offers of work queue behind the pool's tasks, so `--jobs` stays a bound. Outside a pool, this is a plain loop.
    """
    waiting = deque((function, index, part) for index, part in enumerate(parts))
    results: dict[int, Any] = {}
    pool, offers = getattr(_own, "pool", None), []
    with suppress(RuntimeError):  # the pool is shutting down
        for _ in range(min(pool.threads, len(waiting)) - 1) if pool else ():
            offers.append(_own.pool.submit(_work_off, waiting, results))
    try:
        _work_off(waiting, results)
    finally:
        waiting.clear()
        for offer in offers:
            if not offer.cancel():
                offer.result()
    # A cancelled offer stays in the queue, so it must be left holding nothing.
    return [results.pop(index) for index in range(len(results))]


def product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows` @ `matrix`, spread in parts of about equal size."""
    result = np.empty((len(rows), matrix.shape[1]), np.result_type(rows, matrix))
    parts = slices(len(rows), -(-len(rows) // -(-len(rows) // _ROWS))) if len(rows) else []
    spread(lambda own: np.matmul(rows[own], matrix, out=result[own]), parts)
    return result


def _work_off(waiting: deque, results: dict[int, Any]) -> None:
    while True:
        try:
            function, index, part = waiting.popleft()
        except IndexError:
            return
        results[index] = function(part)
