"""The one map that all parallel work goes through: on threads, or on an executor's workers.

Threads are the default. The heavy work is in NumPy and compiled kernels, which release the interpreter, and threads
need no fork (unsafe after JAX or OpenMP), no second import of PyMC and no copies of the data.
"""

import logging
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import Any

import loky
from threadpoolctl import ThreadpoolController

from mirzoo.errors import InputError
from mirzoo.parallel.cluster import on_cluster
from mirzoo.parallel.memory import collect_if_grown
from mirzoo.parallel.remote import PickledFunction, pickled

type Executor = Any  # of `concurrent.futures`, or a dask `Client`

_log = logging.getLogger("mirzoo")
_FEWEST_EDGES_FOR_THREADS = 10_000  # below it the time goes to the interpreter, which threads only fight over
_task = threading.local()


def available_cores() -> int:
    """Inside a task there is one, since its map has shared out the others."""
    return 1 if hasattr(_task, "stop") else loky.cpu_count()


def useful_cores(n_edges: int) -> int:
    """How many cores are worth using on tasks of this size."""
    return available_cores() if n_edges >= _FEWEST_EDGES_FOR_THREADS else 1


def stop_requested() -> bool:
    """In a task: whether Ctrl-C was pressed or another task failed. Long tasks should look, and return."""
    return hasattr(_task, "stop") and _task.stop.is_set()


def parallel_map[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    cores: int | None = None,
    executor: Executor | None = None,
    on_done: Callable[[], None] | None = None,
) -> list[R]:
    """`[function(item) for item in items]`, with `on_done()` called here after each. See `Workers`."""
    return Workers(function, cores, executor).map(items, on_done)


class Workers[T, R]:
    """Applies one function to items, on `cores` threads or on the executor.

    The function should hold the data that all items share, and must not change them: it is pickled once, and each of
    the executor's workers keeps a copy. A task must give the same result when it is repeated.
    """

    def __init__(self, function: Callable[[T], R], cores: int | None = None, executor: Executor | None = None) -> None:
        self._function, self._cores = function, cores or available_cores()
        self._threads = executor if isinstance(executor, ThreadPoolExecutor) else None
        self._remote = None if executor is self._threads else _Remote(function, executor)

    @property
    def are_remote(self) -> bool:
        return self._remote is not None

    def map(self, items: Iterable[T], on_done: Callable[[], None] | None = None) -> list[R]:
        """On Ctrl-C, tasks on threads are told to stop and have ended before it is raised."""
        waiting, results = dict(enumerate(items)), dict[int, R]()

        def keep(position: int, result: R) -> None:
            results[position] = result
            del waiting[position]
            if on_done:
                on_done()

        if self._remote:
            try:
                self._remote.run(waiting, keep)
            except BrokenExecutor:  # a process pool does not outlive any of its workers
                _log.warning("A worker died and took its pool with it. The rest of the work runs here.")
                self._remote = None
        if waiting:
            self._run_here(waiting, keep)
        return [results[position] for position in range(len(results))]

    def _run_here(self, items: Mapping[int, T], keep: Callable[[int, R], None]) -> None:
        if hasattr(_task, "stop"):  # inside a task, whose map already has the cores
            for position, item in list(items.items()):
                keep(position, self._function(item))
            if stop_requested():
                raise KeyboardInterrupt
            return
        # Even one core gets a thread: Ctrl-C reaches only the main one, so it never lands in the middle of an update.
        stop, futures = threading.Event(), dict[Future[R], int]()
        pool = nullcontext(self._threads) if self._threads else ThreadPoolExecutor(self._cores)
        with single_threaded_blas(), pool as threads:
            try:
                _collect(lambda item: threads.submit(_as_task, stop, self._function, item), items, keep, futures)
            finally:
                stop.set()
                wait([future for future in futures if not future.cancelled()])


class _Remote:
    def __init__(self, function: Callable[[Any], Any], executor: Executor) -> None:
        if not hasattr(executor, "submit"):
            raise InputError(
                f"`executor` must be a concurrent.futures executor or a dask Client, not {executor!r}. "
                "For a scheduler's address, pass `dask.distributed.Client(address)`."
            )
        shared = PickledFunction.of(function)
        if hasattr(executor, "get_executor"):  # dask hands a result to each worker once, and makes a lost one again
            shared, executor = on_cluster(executor, shared), executor.get_executor(pure=False)
        self._submit = partial(executor.submit, _remote_task, shared)

    def run(self, items: Mapping[int, Any], keep: Callable[[int, Any], None]) -> None:
        _collect(lambda item: self._submit(pickled(item)), items, lambda at, sent: keep(at, pickle.loads(sent)), {})


def _collect(
    submit: Callable[[Any], Future[Any]],
    items: Mapping[int, Any],
    keep: Callable[[int, Any], None],
    futures: dict[Future[Any], int],
) -> None:
    """If this raises, `futures` holds the tasks that were left: cancelled, or already running."""
    try:
        futures.update((submit(item), position) for position, item in items.items())
        for future in as_completed(futures):
            keep(futures.pop(future), future.result())
    finally:
        for future in futures:
            future.cancel()


def _remote_task(shared: PickledFunction, item: bytes) -> bytes:
    function = shared.load()
    with single_threaded_blas():
        return pickled(_as_task(threading.Event(), function, pickle.loads(item)))


def _as_task[T, R](stop: threading.Event, function: Callable[[T], R], item: T) -> R:
    _task.stop = stop
    try:
        return function(item)
    finally:
        del _task.stop
        collect_if_grown()


_blas_lock, _blas_limits = threading.Lock(), list[Any]()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Tasks then share the cores fairly, and sums do not depend on the number of cores.

    The limit holds for the whole process, so it is undone only when the last thread leaves.
    """
    with _blas_lock:
        _blas_limits.append(None if _blas_limits else _thread_pools().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            if limit := _blas_limits.pop():
                limit.restore_original_limits()


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController()
