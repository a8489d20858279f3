"""When to move long work from threads to processes."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import perf_counter, process_time, sleep
from typing import Any

import loky
import psutil

_SECONDS_TO_JUDGE = 1.0
_SECONDS_TO_START = 5.0  # each process imports PyMC


class Pace:
    """Threads that wait for the interpreter leave cores idle. Processes would not, but they are slow to start."""

    def __init__(self, cores: int) -> None:
        self.cores, self._steps, self._seconds, self._idle = cores, 0, 0.0, 0.0

    @contextmanager
    def timing(self, steps: int) -> Iterator[None]:
        before = _clocks()
        yield
        seconds, busy, free = (now - then for now, then in zip(_clocks(), before, strict=True))
        self._steps += steps
        self._seconds += seconds
        self._idle += min(seconds * self.cores - busy, free) / self.cores  # a core that other programs use is not idle

    def favours_processes(self, steps_left: int) -> bool:
        if self.cores == 1 or self._seconds < _SECONDS_TO_JUDGE:
            return False
        steps = max(steps_left, self._steps // 2)  # a run that has not converged grows by half
        return self._idle / self._steps * steps > _SECONDS_TO_START


def _clocks() -> tuple[float, float, float]:
    """Seconds that have passed, that this process has worked, and that the machine's cores have been free."""
    return perf_counter(), process_time(), psutil.cpu_times().idle


@contextmanager
def process_pool(cores: int) -> Iterator[Any]:
    """Unlike the standard library's, it neither forks, which is unsafe after JAX, nor runs the user's script again."""
    pool = loky.ProcessPoolExecutor(cores, initializer=_follow_parent, initargs=(os.getpid(),))
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """In a worker: leave Ctrl-C to the parent, and end with it even if it is killed."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
