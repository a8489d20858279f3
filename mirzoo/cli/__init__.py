"""The `mirzoo` command. It parses arguments and calls the library, which it imports late so that `--help` is quick."""

import gc

from mirzoo.cli.commands import app

__all__ = ["GC_THRESHOLDS", "app", "main"]

# With Python's defaults, the garbage collector takes an eighth of the time, on PyTensor's and PyMC's many objects.
GC_THRESHOLDS = 100_000, 20, 100


def main() -> None:
    gc.set_threshold(*GC_THRESHOLDS)
    try:
        app(windows_expand_args=False)  # the readers expand patterns, which would otherwise become stray arguments
    finally:
        gc.freeze()  # spares a last collection at exit
