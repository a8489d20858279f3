"""The `mirzoo` command. It parses arguments and calls the library, which it imports late so that `--help` is quick."""

import gc

from mirzoo.cli.commands import app

__all__ = ["GC_THRESHOLDS", "app", "main"]

# At Python's own, an eighth of the time goes to searching PyTensor's and PyMC's many objects for cycles.
GC_THRESHOLDS = 100_000, 20, 100


def main() -> None:
    gc.set_threshold(*GC_THRESHOLDS)
    try:
        app()
    finally:
        gc.freeze()  # spares the searches at exit
