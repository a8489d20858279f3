"""Frees the arrays of finished models and chains, which sit in reference cycles."""

import gc

import psutil

_MUCH = 200 * 2**20
_lowest = 0  # bytes in use, since the last collection


def collect_if_grown() -> None:
    """Python collects by the number of new objects, and so would let a few huge ones pile up."""
    global _lowest
    now = _in_use()
    if _lowest and now > _lowest + _MUCH:
        _collect()
    else:
        _lowest = min(_lowest or now, now)


def make_room(needed: int) -> None:
    """Before taking this many bytes at once, so that they do not come on top of what is no longer used."""
    if needed > _MUCH:
        _collect()


def _collect() -> None:
    import pyarrow

    global _lowest
    gc.collect()
    pyarrow.system_memory_pool().release_unused()  # what one thread has freed, others cannot use otherwise
    _lowest = _in_use()


def _in_use() -> int:
    return psutil.Process().memory_info().rss
