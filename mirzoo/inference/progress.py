"""Progress on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar(description: str, total: int, show: bool = True) -> Iterator[Callable[..., None]]:
    """Yields `advance(steps=1)`. The bar goes when it is done; a log file gets one line instead."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    if show and not live:
        print(f"{description} ...", file=sys.stderr, flush=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4)
    task = bar.add_task(description, total=total)
    if not (show and live):
        yield lambda steps=1: None
        return
    with bar:
        yield lambda steps=1: bar.advance(task, steps)
