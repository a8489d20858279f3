"""Genes that are repressed by at least one of several families that the data cannot tell apart."""

from __future__ import annotations

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.diagnostics.tables.calls import called
from mirzoo.diagnostics.tables.contents import group_of
from mirzoo.diagnostics.tables.edges import edges, require_pairs
from mirzoo.diagnostics.tables.fdr import bayes_fdr


def groups(fit: xr.DataTree) -> pd.DataFrame:
    """One row a group, best first: `gene`, `mirnas` (likeliest first), and the `probability` that at least one is real.

    The miRNAs are of different `families`. Groups with a probability below a half are left out, as are genes with a
    clear regulator or a call, which `edges` has. Once controls have run there is a `q_value`. Only `robust` finds
    groups.
    """
    require_pairs(fit)
    return group_table(fit, edges(fit))


def group_table(fit: xr.DataTree, pairs: pd.DataFrame) -> pd.DataFrame:
    """`groups`, from the fit's table of pairs."""
    stored = group_of(fit, "groups")
    columns = {str(name): values.to_numpy() for name, values in stored.items()}
    table = pd.DataFrame(columns or dict.fromkeys(["gene", "mirnas", "families", "probability"], np.empty(0)))
    table = table.astype({"gene": "str", "mirnas": "str"})
    if "bayes_fdr" in table:  # a converted fit has its table whole
        return table
    table = table[["gene", "mirnas", "probability", "families"]]
    table = table[~table["gene"].isin(called(pairs)["gene"])].sort_values("probability", ascending=False, kind="stable")
    table.insert(3, "bayes_fdr", bayes_fdr(table["probability"].to_numpy()))
    if "controls" in fit.children and table.empty:
        table.insert(4, "q_value", np.empty(0))
    elif "controls" in fit.children:
        # The controls judge the model's probabilities, so a group is held to what they say of equally likely pairs.
        by_rank = fit["controls"]["fdr"].drop_sel(estimate="mirrored", errors="ignore").to_numpy()
        as_likely = np.searchsorted(-np.sort(pairs["probability"])[::-1], -table["probability"], "right")
        false = by_rank.max(axis=0)[(as_likely - 1).clip(0)] * as_likely.clip(1)
        rates = np.maximum(table["bayes_fdr"], false / (as_likely + np.arange(1, len(table) + 1)))
        table.insert(4, "q_value", np.minimum.accumulate(rates.to_numpy()[::-1])[::-1].clip(max=1))
    return table.reset_index(drop=True)
