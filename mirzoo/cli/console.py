"""How commands speak: plain text, warnings in one line, and bad input without a traceback."""

import io
import re
import shlex
import sys
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

import typer
from typer.core import TyperGroup

from mirzoo.errors import InputError, examples
from mirzoo.io.whole_files import MOVED_IN
from mirzoo.provenance import without_folders

BAD_INPUT, INTERRUPTED = 2, 130

_arguments: ContextVar[tuple[str, ...]] = ContextVar("arguments")


class RememberingGroup(TyperGroup):
    """Keeps the arguments as they were typed, for `typed_command`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _arguments.set(tuple(args))
        return super().parse_args(ctx, args)


def typed_command() -> str:
    """The command that is running, quoted for a shell."""
    return shlex.join(["mirzoo", *map(typer.format_filename, _arguments.get())])


def recorded_command() -> str:
    """`typed_command` for results, which are shared: it names no folder outside the working one."""
    return shlex.join(["mirzoo", *map(without_folders, map(typer.format_filename, _arguments.get()))])


def tell(message: str) -> None:
    """Print to standard error, which keeps standard output for results."""
    typer.echo(message, err=True)


def warn_unused(option: str, when: str) -> None:
    tell(f"Warning: {option} has no effect {when}.")


def plain_messages(command: Callable[..., None]) -> Callable[..., None]:
    """Print each warning once, and turn errors that the user can act on into a message and an exit status."""

    @wraps(command)
    def guarded(**options: Any) -> None:
        shown: set[str] = set()
        MOVED_IN.set([])

        def show(message: Warning | str, *_: object, **__: object) -> None:
            if str(message) not in shown:
                shown.add(str(message))
                tell(f"Warning: {message}")

        if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not end the run
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = show
                command(**options)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            tell("Error: " + re.sub(r"^\[Errno \w+\] ", "", str(error)))
            raise typer.Exit(BAD_INPUT) from error
        except KeyboardInterrupt as interrupt:
            saved = examples(sorted(path.name for path in MOVED_IN.get() if path.exists()), 20)
            tell(
                f"Interrupted, but these files had been saved whole: {saved}."
                if saved
                else "Interrupted. Nothing was saved."
            )
            raise typer.Exit(INTERRUPTED) from interrupt

    return guarded
