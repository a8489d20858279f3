"""Each miRNA's called targets as a gene set, for enrichment tools."""

from __future__ import annotations

import re
from pathlib import Path

import xarray as xr

from mirzoo.diagnostics.exports.shared import exported_pairs
from mirzoo.diagnostics.tables.edges import edges


def write(fit: xr.DataTree, path: Path, fdr: float, top: int | None) -> None:
    description = f"targets at q <= {fdr:g}" if top is None else f"targets among the {top} best-ranked pairs"
    sets = exported_pairs(edges(fit), fdr, top).groupby("mirna", sort=False)["gene"].unique()
    rows = [
        [re.sub(r"[\t\r\n]", " ", str(cell)) for cell in (mirna, description, *genes)] for mirna, genes in sets.items()
    ]
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
