"""A fit's results for other programs: a networkx graph, GraphML, GMT gene sets and an Excel workbook."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.diagnostics.exports.workbook import legible, write_workbook
from mirzoo.diagnostics.tables.calls import best, called
from mirzoo.diagnostics.tables.edges import edges
from mirzoo.diagnostics.tables.fdr import CALL_LEVEL
from mirzoo.diagnostics.tables.mirnas import mirnas
from mirzoo.diagnostics.tables.profiles import target_names
from mirzoo.errors import InputError
from mirzoo.whole_files import whole_file

if TYPE_CHECKING:
    import networkx as nx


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
    if not isinstance(fit, xr.DataTree) or "engine" not in fit.attrs:
        raise InputError("Only a result of mirzoo.fit, analyze or load can be exported: call export(fit, path).")
    write = writer_of(Path(path))
    with whole_file(path, overwrite, "results.xlsx") as draft:
        write(fit, draft, fdr, top)
    return Path(path)


def writer_of(path: Path) -> Callable[[xr.DataTree, Path, float, int | None], None]:
    writers = {".xlsx": write_workbook, ".graphml": _write_graphml, ".gmt": _write_gmt}
    if path.suffix.lower() not in writers:
        raise InputError(f"Cannot tell which format {path} is meant to be. End its name in {', '.join(writers)}.")
    return writers[path.suffix.lower()]


def network(fit: xr.DataTree, fdr: float = CALL_LEVEL, top: int | None = None) -> nx.DiGraph:
    """The calls at this q-value, or the `top` best-ranked pairs, as a directed graph from miRNAs to their targets.

    Edges have the edge table's columns. Nodes have a `label` and a `kind`, and miRNAs their own table's columns.
    """
    import networkx as nx

    pairs = _chosen(fit, fdr, top)
    targets = target_names(pairs)
    targets = targets.mask(targets.isin(pairs["mirna"]), targets + " (gene)")
    graph = nx.DiGraph()
    for row in mirnas(fit).loc[lambda table: table["mirna"].isin(pairs["mirna"])].to_dict("records"):
        name = row.pop("mirna")
        graph.add_node(name, **_known(row) | {"label": name, "kind": "miRNA"})
    for target, row in zip(targets, pairs.to_dict("records"), strict=True):
        mirna, gene = row.pop("mirna"), row.pop("gene")
        graph.add_node(target, label=gene, kind=row.get("target_kind", "mRNA"))
        graph.add_edge(mirna, target, **_known(row))
    return graph


def _chosen(fit: xr.DataTree, fdr: float, top: int | None) -> pd.DataFrame:
    pairs = edges(fit)
    if top is not None:
        return best(pairs, top)
    if "q_value" not in pairs:
        raise InputError(
            "This fit ran no controls, so it has no calls. Give `top` (--top) to take the best-ranked pairs, "
            "or fit with `analyze`."
        )
    if (calls := called(pairs, fdr)).empty:
        warnings.warn(f"No pair is called at q ≤ {fdr:g}. `top` (--top) takes the best-ranked ones.", stacklevel=3)
    return calls


def _known(row: dict[str, object]) -> dict[str, object]:
    """Without the missing and infinite numbers, which Cytoscape cannot read."""
    return {name: value for name, value in row.items() if not (pd.isna(value) or value in (np.inf, -np.inf))}


def _write_graphml(fit: xr.DataTree, path: Path, fdr: float, top: int | None) -> None:
    import networkx as nx

    nx.write_graphml(network(fit, fdr, top), path)
    path.write_text(legible(path.read_text(encoding="utf-8")), encoding="utf-8")


def _write_gmt(fit: xr.DataTree, path: Path, fdr: float, top: int | None) -> None:
    description = f"targets at q <= {fdr:g}" if top is None else f"targets among the {top} best-ranked pairs"
    sets = _chosen(fit, fdr, top).groupby("mirna", sort=False)["gene"].unique()
    rows = [
        [re.sub(r"[\t\r\n]", " ", str(cell)) for cell in (mirna, description, *genes)] for mirna, genes in sets.items()
    ]
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
