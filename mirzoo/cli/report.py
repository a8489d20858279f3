"""`mirzoo report`: a saved fit's report, with what later commands have left beside it."""

from pathlib import Path
from typing import Annotated

from typer import Option

import mirzoo as mz
from mirzoo.cli.console import plain_messages, tell
from mirzoo.cli.options import Overwrite, SavedFit, fit_file, require_free
from mirzoo.errors import InputError


@plain_messages
def report(
    folder: SavedFit,
    out: Annotated[Path | None, Option(help="By default, report.html beside the fit.", metavar="FILE")] = None,
    title: Annotated[str | None, Option(help="The study's name, for the top of the page.", metavar="TEXT")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a fit's report again, with the sensitivity and evaluation results in its folder."""
    source = fit_file(folder)
    out = out or source.parent / "report.html"
    if out.suffix.lower() not in {".html", ".htm"}:
        raise InputError(f"--out {out} must be a file whose name ends in .html.")
    fit = mz.load(source)

    from mirzoo.diagnostics.report.folder import evaluations_in, sensitivity_in
    from mirzoo.diagnostics.report.seal import is_report_of

    require_free(out, overwrite or is_report_of(fit, out))
    later = {"sensitivity": sensitivity_in(source.parent), "evaluation": evaluations_in(source.parent, fit)}
    tell(f"Wrote {mz.report(fit, out, title=title, overwrite=overwrite, **later)}")
