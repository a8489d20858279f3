"""When to move long work from threads to processes."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter, process_time
from typing import Any

_SECONDS_TO_JUDGE = 1.0
_SECONDS_TO_START = 5.0  # each process imports PyMC


class Pace:
    """Threads that wait for the interpreter leave cores idle. Processes would not, but they are slow to start."""

    def __init__(self, cores: int) -> None:
        self.cores, self._steps, self._seconds, self._busy = cores, 0, 0.0, 0.0

    @contextmanager
    def timing(self, steps: int) -> Iterator[None]:
        start, busy = perf_counter(), process_time()
        yield
        self._steps += steps
        self._seconds += perf_counter() - start
        self._busy += process_time() - busy

    def favours_processes(self, steps_left: int) -> bool:
        if self.cores == 1 or self._seconds < _SECONDS_TO_JUDGE:
            return False
        steps = max(steps_left, self._steps // 2)  # a run that has not converged grows by half
        idle = self._seconds - self._busy / self.cores
        return idle / self._steps * steps > _SECONDS_TO_START


@contextmanager
def process_pool(cores: int) -> Iterator[Any]:
    """Unlike the standard library's, it neither forks, which is unsafe after JAX, nor runs the user's script again."""
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(cores, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
