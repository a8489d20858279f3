"""The one map that all parallel work goes through.

It uses threads. The heavy work is in NumPy and compiled kernels, which release the interpreter, and threads need no
fork (unsafe after JAX or OpenMP), no second import of PyMC and no copies of the data.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController

_FEWEST_EDGES_FOR_THREADS = 10_000  # below it the time goes to the interpreter, which threads only fight over
_worker = threading.local()


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def useful_cores(n_edges: int) -> int:
    """How many cores are worth using on tasks of this size."""
    return available_cores() if n_edges >= _FEWEST_EDGES_FOR_THREADS else 1


def stop_requested() -> bool:
    """In a task: whether Ctrl-C was pressed or another task failed. Long tasks should look, and return."""
    return hasattr(_worker, "stop") and _worker.stop.is_set()


def single_threaded_blas() -> AbstractContextManager[object]:
    """Tasks then share the cores fairly, and sums do not depend on the number of cores."""
    return nullcontext() if hasattr(_worker, "stop") else _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def parallel_map[T, R](function: Callable[[T], R], items: Iterable[T], cores: int | None = None) -> list[R]:
    """`[function(item) for item in items]`. On Ctrl-C, tasks are told to stop and have ended before it is raised."""
    if hasattr(_worker, "stop"):  # inside a task, whose map already has the cores
        results = [function(item) for item in items]
        if stop_requested():
            raise KeyboardInterrupt
        return results

    stop = threading.Event()
    # Even one core gets a thread: Ctrl-C reaches only the main one, so it never lands in the middle of an update.
    executor = ThreadPoolExecutor(cores or available_cores(), initializer=setattr, initargs=(_worker, "stop", stop))
    with single_threaded_blas():
        try:
            return list(executor.map(function, items))
        finally:
            stop.set()
            executor.shutdown(cancel_futures=True)
