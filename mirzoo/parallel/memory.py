"""Frees the arrays of finished models and chains, which sit in reference cycles."""

import gc

import psutil

_GROWTH = 200 * 2**20
_lowest = 0  # bytes in use, since the last collection


def collect_if_grown() -> None:
    """Python collects by the number of new objects, and so would let a few huge ones pile up."""
    global _lowest
    now = _in_use()
    if _lowest and now > _lowest + _GROWTH:
        import pyarrow

        gc.collect()
        pyarrow.system_memory_pool().release_unused()  # what one thread has freed, others cannot use otherwise
        _lowest = _in_use()
    else:
        _lowest = min(_lowest or now, now)


def _in_use() -> int:
    return psutil.Process().memory_info().rss
