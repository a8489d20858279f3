"""The limits on the size of input, and the refusal of what is past them or would not fit in memory."""

from contextlib import suppress
from pathlib import Path

from mirzoo.errors import InputError

MAX_VALUES = 2_000_000_000
MAX_COLUMNS = 250_000
MAX_LINE = 2**24  # characters
MAX_ROWS_HELD = 5_000_000  # of any table or list but predictions and tables with one value a row
_COPIES = 3  # of a table, in memory at once while it is read and transformed
_BYTES_A_NAME = 500  # with the keys by which it is sorted and matched


def check_size(name: str, rows: float, columns: int, held: int = 0, named: bool = False) -> None:
    """Refuse a table of numbers that is past the limits, or too large for the memory that is free.

    `held` is how many copies of it are in memory already. With `named`, each row is a gene or miRNA of its own.
    """
    size = f"{name} has {'at least' if held else 'about'} {rows:,.0f} rows and {columns:,} columns"
    if named:
        check_held(name, int(rows), 0)
    if rows * columns > MAX_VALUES or columns > MAX_COLUMNS:
        raise InputError(
            f"{size}, and the limit is {MAX_VALUES:,} values in {MAX_COLUMNS:,} columns. Keep only the samples "
            "that you need, or sum transcripts to genes."
        )
    check_memory(size, rows * (8 * columns * (_COPIES - held) + _BYTES_A_NAME * named))


def check_held(name: str, rows: int, size: float, most_rows: int = MAX_ROWS_HELD) -> None:
    """Refuse to go on gathering a file, of which so many rows and bytes are in memory."""
    if rows > most_rows:
        raise InputError(
            f"{name} has more than the limit of {most_rows:,} rows. Check that it is the right file, and keep only "
            "the rows of your samples or species."
        )
    check_memory(f"{name} has at least {rows:,} rows", size * _COPIES)


def check_memory(what: str, needed: float) -> None:
    if needed > (free := free_memory()):
        raise InputError(
            f"{what}, which takes {needed / 1e9:.1f} GB of memory to read; {free / 1e9:.1f} GB is free. Keep only "
            "the part that you need, or use a larger machine."
        )


def free_memory() -> float:
    """Bytes that this process may still take."""
    import psutil

    process = psutil.Process()
    free, used = [psutil.virtual_memory().available], process.memory_info()
    with suppress(OSError, ValueError):  # a container's limit, where there is one
        free.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - used.rss)
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:  # as a job scheduler may set
        free.append(limit - used.vms)
    return min(free)
