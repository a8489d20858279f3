"""The `mirzoo` command. It parses arguments and calls the library, which it imports late so that `--help` is quick."""

from mirzoo.cli.commands import app

__all__ = ["app"]
