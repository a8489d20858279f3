"""Running work on several cores or machines, with the same result as on one."""

from mirzoo.parallel.cluster import connect
from mirzoo.parallel.workers import (
    Executor,
    Workers,
    available_cores,
    parallel_map,
    single_threaded_blas,
    stop_requested,
    useful_cores,
)

__all__ = [
    "Executor",
    "Workers",
    "available_cores",
    "connect",
    "parallel_map",
    "single_threaded_blas",
    "stop_requested",
    "useful_cores",
]
