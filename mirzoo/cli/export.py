"""`mirzoo export`: a saved fit's results for other programs."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import mirzoo as mz
from mirzoo.cli.console import plain_messages, tell
from mirzoo.cli.options import BestPairs, Fdr, Overwrite, SavedFit, fit_file, require_free


@plain_messages
def export(
    folder: SavedFit,
    files: Annotated[list[Path], Argument(help="Names that end in .xlsx, .graphml or .gmt.", metavar="FILE...")],
    fdr: Fdr = 0.1,
    top: BestPairs = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a fit's results for Excel, Cytoscape (GraphML) or enrichment tools (GMT)."""
    from mirzoo.diagnostics.exports.formats import writer_of

    for path in files:  # before any is written
        require_free(path, overwrite)
        writer_of(path)
    fit = mz.load(fit_file(folder))
    for path in dict.fromkeys(files):
        tell(f"Wrote {mz.export(fit, path, fdr=fdr, top=top, overwrite=overwrite)}")
