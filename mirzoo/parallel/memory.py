"""Frees the arrays of finished models and chains, which sit in reference cycles."""

import gc

import psutil

_WORTH_COLLECTING = 200 * 2**20  # bytes
_lowest = 0  # bytes in use, since the last collection


def collect_if_grown() -> None:
    """Collect garbage if memory has grown. Python goes by the number of new objects, so huge ones would pile up."""
    global _lowest
    now = _in_use()
    if _lowest and now > _lowest + _WORTH_COLLECTING:
        _collect()
    else:
        _lowest = min(_lowest or now, now)


def make_room(needed: int) -> None:
    """Free unused memory before this many bytes are allocated at once."""
    if needed > _WORTH_COLLECTING:
        _collect()


def _collect() -> None:
    import pyarrow

    global _lowest
    gc.collect()
    pyarrow.system_memory_pool().release_unused()  # what one thread has freed, others cannot use otherwise
    _lowest = _in_use()


def _in_use() -> int:
    return psutil.Process().memory_info().rss
