"""The called pairs as a networkx graph, and as GraphML for Cytoscape."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.diagnostics.exports.shared import exported_pairs, legible
from mirzoo.diagnostics.tables.edges import edges
from mirzoo.diagnostics.tables.fdr import CALL_LEVEL
from mirzoo.diagnostics.tables.mirnas import mirna_table
from mirzoo.diagnostics.tables.profiles import target_names

if TYPE_CHECKING:
    import networkx as nx


def network(fit: xr.DataTree, fdr: float = CALL_LEVEL, top: int | None = None) -> nx.DiGraph:
    """The calls at this q-value, or the `top` best-ranked pairs, as a directed graph from miRNAs to their targets.

    Edges have the edge table's columns. Nodes have a `label` and a `kind`, and miRNAs their own table's columns.
    """
    import networkx as nx

    table = edges(fit)
    pairs = exported_pairs(table, fdr, top)
    targets = target_names(pairs)
    targets = targets.mask(targets.isin(pairs["mirna"]), targets + " (gene)")
    graph = nx.DiGraph()
    for row in mirna_table(fit, table).loc[lambda rows: rows["mirna"].isin(pairs["mirna"])].to_dict("records"):
        name = row.pop("mirna")
        graph.add_node(name, **_known(row) | {"label": name, "kind": "miRNA"})
    for target, row in zip(targets, pairs.to_dict("records"), strict=True):
        mirna, gene = row.pop("mirna"), row.pop("gene")
        graph.add_node(target, label=gene, kind=row.get("target_kind", "mRNA"))
        graph.add_edge(mirna, target, **_known(row))
    return graph


def _known(row: dict[str, object]) -> dict[str, object]:
    """Without the missing and infinite numbers, which Cytoscape cannot read."""
    return {name: value for name, value in row.items() if not (pd.isna(value) or value in (np.inf, -np.inf))}


def write(fit: xr.DataTree, path: Path, fdr: float, top: int | None) -> None:
    import networkx as nx

    nx.write_graphml(network(fit, fdr, top), path)
    path.write_text(legible(path.read_text(encoding="utf-8")), encoding="utf-8")
