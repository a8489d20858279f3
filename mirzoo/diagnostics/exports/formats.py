"""`export`: picks the format by the name of the file."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path

import xarray as xr

from mirzoo.diagnostics.tables.contents import require_fit
from mirzoo.diagnostics.tables.fdr import CALL_LEVEL
from mirzoo.errors import InputError
from mirzoo.whole_files import whole_file

_WRITERS = {".xlsx": "workbook", ".graphml": "graphml", ".gmt": "gmt"}  # each has `write(fit, path, fdr, top)`


def export(
    fit: xr.DataTree,
    path: str | os.PathLike[str],
    *,
    fdr: float = CALL_LEVEL,
    top: int | None = None,
    overwrite: bool = False,
) -> Path:
    """Write the results in the format that the path's suffix names, and return the path.

    `.xlsx` is a workbook of all tables. `.graphml` is the `network`, for Cytoscape. `.gmt` has each miRNA's targets
    in that network as a gene set, for enrichment tools.

    Parameters
    ----------
    fdr
        The q-value up to which pairs are called.
    top
        Take this many of the best-ranked pairs instead, called or not. In a workbook, the number of pairs listed.
    """
    require_fit(fit)
    writer = import_module(f"{__package__}.{writer_of(Path(path))}")
    with whole_file(path, overwrite, "results.xlsx") as draft:
        writer.write(fit, draft, fdr, top)
    return Path(path)


def writer_of(path: Path) -> str:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot tell which format {path} is meant to be. End its name in {', '.join(_WRITERS)}.")
    return _WRITERS[path.suffix.lower()]
