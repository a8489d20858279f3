"""How kernels are compiled. No other module uses numba directly, or any of its undocumented options."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event

_kernels: set[Any] = set()


def compiled(function: Callable[..., Any], *, allocates: bool = True, **options: Any) -> Any:
    """The function as a numba kernel that releases the interpreter, and is cached on disk where that is possible.

    The cache watches only the kernel's own file, so keep a kernel together with all that it calls. A kernel that
    `allocates` no array is spared numba's counting of references, which can cost more than its arithmetic.
    """
    options |= {"nogil": True, "error_model": "numpy"} | ({} if allocates else {"_nrt": False})
    try:
        kernel = numba.njit(function, cache=True, **options)
    except RuntimeError:  # no writable cache folder
        kernel = numba.njit(function, **options)
    _kernels.add(kernel)
    return kernel


@cache  # once a process
def _explain_the_wait(is_kept: bool) -> None:
    later = "Later runs reuse the result." if is_kept else "To keep the result, set NUMBA_CACHE_DIR to a folder."
    logging.getLogger("mirzoo").warning(f"Compiling for this computer, which can take half a minute. {later}")


class _Compiling(event.Listener):
    """numba sends this event only for code that is not in its cache."""

    def on_start(self, started: event.Event) -> None:
        if (kernel := started.data["dispatcher"]) in _kernels:
            _explain_the_wait(kernel.stats.cache_path is not None)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Compiling())
