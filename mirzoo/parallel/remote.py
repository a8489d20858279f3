"""Work in other processes: how it is sent there, and a pool of them on this machine."""

import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import sleep
from typing import Any, NamedTuple, Self
from uuid import uuid4

import cloudpickle
import loky
import psutil

from mirzoo.errors import InputError
from mirzoo.provenance import versions

_loading, _loaded = threading.Lock(), dict[str, Callable[[Any], Any]]()


def pickled(content: Any) -> bytes:
    try:
        return cloudpickle.dumps(content)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"The work cannot be sent to the executor: {error}. A model function must not hold an open file, a lock "
            "or a connection. Take it out, or run without an executor."
        ) from error


class PickledFunction(NamedTuple):
    """A function with the data that all its tasks share. It is pickled once, and loaded once by each worker."""

    name: str
    versions: str
    content: bytes

    @classmethod
    def of(cls, function: Callable[[Any], Any]) -> Self:
        return cls(uuid4().hex, versions(), pickled(function))

    def load(self) -> Callable[[Any], Any]:
        """This worker's copy, which it keeps until another function comes."""
        with _loading:
            if self.name not in _loaded:
                if self.versions != versions():
                    raise InputError(
                        f"A worker has {versions()}, but this program has {self.versions}. Their results could differ. "
                        "Start the workers in the same environment as the program."
                    )
                _loaded.clear()
                _loaded[self.name] = pickle.loads(self.content)
            return _loaded[self.name]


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
