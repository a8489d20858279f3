"""The table of genes, for a model or method that judges time curves; and a fit's main table of either kind."""

from __future__ import annotations

import pandas as pd
import xarray as xr

from mirzoo.data.curves import Curves
from mirzoo.data.gene_labels import UNKNOWN
from mirzoo.errors import InputError
from mirzoo.results.calls import bayes_fdr
from mirzoo.results.contents import require_fit, symbols, with_symbols
from mirzoo.results.edges import edges


def genes(fit: xr.DataTree) -> pd.DataFrame:
    """List the genes of a fit of time curves, likeliest direct target first.

    Returns
    -------
    pandas.DataFrame
        One row a gene. `probability` never uses the gene's own `label`, and `score` is its log odds. A model adds a
        95% interval, and `bayes_fdr`, its own FDR for the list down to each row. `lowest_change` is the lowest log2
        fold change, reached at the time `lowest_at`.
    """
    require_fit(fit)
    if "genes" not in fit.children:
        raise InputError(
            "This fit judges miRNA-gene pairs, not single genes: `mirzoo.edges(fit)` is its table. "
            "`mirzoo.models.parker` (the command `curves`) judges genes by their time curves."
        )
    curves = Curves.of(fit)
    table = fit["genes"].to_dataset().drop_vars(["label", "fold"]).to_dataframe()
    table.insert(0, "probability", table.pop("probability"))
    table["label"] = pd.Series(curves.given_label, table.index, "Int64").replace(UNKNOWN, pd.NA)
    table["lowest_change"], table["lowest_at"] = curves.change.min(axis=1), curves.change.idxmin(axis=1)
    table = table.sort_values("score", ascending=False, kind="stable").reset_index()
    if fit.attrs["engine"] != "method":
        table.insert(list(table).index("label"), "bayes_fdr", bayes_fdr(table["probability"].to_numpy()))
    return with_symbols(table, symbols(fit))


def ranking_of(fit: xr.DataTree, role: str = "This fit") -> pd.DataFrame:
    if not {"edges", "genes"} & set(fit.children):
        raise InputError(f"{role} ranks neither pairs nor genes.")
    return edges(fit) if "edges" in fit.children else genes(fit)
