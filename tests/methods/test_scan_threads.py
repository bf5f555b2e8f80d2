"""Idle threads help a task, and change none of its results."""

import threading

import numpy as np
import pytest

from qtlcli.markers.gram import sum_of_products
from qtlcli.mixed.gls import Rotation
from qtlcli.runtime.pool import on_threads, one_blas_thread
from qtlcli.threads import spread


def in_a_task(function, jobs):
    return next(on_threads(lambda *_: function(), None, {0: None}, jobs))[1]


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_task_gets_as_many_threads_as_there_are_jobs(jobs):
    together = threading.Barrier(jobs, timeout=20)

    def part(number):
        together.wait()
        return spread(abs, [-number, -1]), threading.get_ident()

    results, threads = zip(*in_a_task(lambda: spread(part, range(6)), jobs))
    assert list(results) == [[number, 1] for number in range(6)] and len(set(threads)) == jobs


def test_an_error_on_a_helping_thread_reaches_the_task():
    together = threading.Barrier(2, timeout=20)

    def task():
        own = threading.get_ident()
        return spread(lambda _: (together.wait(), 1 / (threading.get_ident() == own)), range(2))

    with pytest.raises(ZeroDivisionError):
        in_a_task(task, 2)


def test_products_in_parts_are_right_and_the_same_on_any_number_of_threads():
    x = np.random.default_rng(0).normal(size=(60, 1100)).astype(np.float32)
    rotation = Rotation(60, gram=x @ x.T)
    with one_blas_thread():
        one, three = (
            in_a_task(lambda: (sum_of_products([x[:25], x[25:]], 1100), rotation.rotate(x.T)), jobs) for jobs in (1, 3)
        )
    for alone, helped, expected in zip(one, three, (x.T @ x, x.T @ rotation.basis.vectors.T)):
        np.testing.assert_array_equal(alone, helped)
        np.testing.assert_allclose(alone, expected, atol=1e-4)
