"""`mirzoo compare`: saved fits side by side."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import mirzoo as mz
from mirzoo.cli.console import plain_messages
from mirzoo.cli.options import Top, fit_file
from mirzoo.cli.results import FIT, write_csv
from mirzoo.errors import InputError


@plain_messages
def compare(
    folders: Annotated[list[Path], Argument(help="Folders that `fit` wrote, or their fit.nc.", metavar="DIR DIR...")],
    top: Top = 0.02,
    csv: Annotated[bool, Option("--csv", help="Print every pair's rank and q-value in each fit, as CSV.")] = False,
) -> None:
    """Set several fits of one study side by side: their calls, their controls and how far their rankings agree."""
    files = [fit_file(folder).absolute() for folder in folders]
    if len({file.resolve() for file in files}) < max(len(files), 2):
        raise InputError("Give two or more different fits, each once, as in: mirzoo compare robust_out stingo_out")
    names = [file.resolve().parent.name if file.name == FIT else file.stem for file in files]
    if len(set(names)) < len(names):
        names = list(map(str, folders))
    fits = dict(zip(names, map(mz.load, files), strict=True))
    result = mz.compare(fits, top=top)
    echo(write_csv(result.ranks) if csv else f"{result}\n", nl=False)
