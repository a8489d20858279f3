"""How large a table may be."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from mirzoo.errors import InputError

MAX_VALUES = 2_000_000_000
MAX_COLUMNS = 250_000
_COPIES = 3  # reading and transforming hold up to so many


def check_size(name: str, rows: float, columns: int, held: int = 0) -> None:
    """Refuse a table of numbers that is past the limits, or too large for the memory that is free.

    `held` is how many copies of it are in memory already.
    """
    size = f"{name} has about {rows:,.0f} rows and {columns:,} columns"
    if rows * columns > MAX_VALUES or columns > MAX_COLUMNS:
        raise InputError(
            f"{size}, and the limit is {MAX_VALUES:,} values in {MAX_COLUMNS:,} columns. Keep only the samples "
            "that you need, or sum transcripts to genes."
        )
    check_memory(size, 8 * rows * columns * (_COPIES - held))


def check_memory(what: str, needed: float) -> None:
    if needed > (free := free_memory()):
        raise InputError(
            f"{what}, which takes {needed / 1e9:.1f} GB of memory to read; {free / 1e9:.1f} GB is free. Keep only "
            "the samples that you need, or use a larger machine."
        )


def free_memory() -> float:
    """Bytes that this process may still take."""
    import psutil

    process = psutil.Process()
    free, used = [psutil.virtual_memory().available], process.memory_info()
    with suppress(OSError, ValueError):  # a container's limit, where there is one
        free.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - used.rss)
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:  # a scheduler's
        free.append(limit - used.vms)
    return min(free)
