"""Connects to a dask cluster, and keeps shared data on it."""

import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from copy import copy
from typing import Any

from mirzoo.errors import InputError, import_extra

_log = logging.getLogger("mirzoo")
_SECONDS_TO_CONNECT = 10


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """A client of the dask scheduler at this address, to pass as `executor`; None if there is no address."""
    if address is None:
        yield None
        return
    distributed = import_extra("distributed", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No dask scheduler answers at {address!r}: {error}. Give the address that `dask scheduler` printed, "
            "such as tcp://HOST:8786, or leave --scheduler out to run here."
        ) from error
    with client:
        try:
            yield client
        except distributed.KilledWorker as error:
            raise InputError(
                "Several workers in a row died on one task, most likely for lack of memory. "
                "Give each worker more (`dask worker --memory-limit`) or fewer threads (--nthreads)."
            ) from error
        except CancelledError as error:
            raise InputError(f"The scheduler at {address} stopped, or gave up the work. Start it again.") from error


def on_cluster(client: Any, value: Any) -> Any:
    """A future of the value. Unlike scattered data, it outlives the workers that hold it."""
    if not client.nthreads():
        _log.warning("The cluster has no worker yet. Waiting for one; Ctrl-C stops.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(copy, value, pure=False)
