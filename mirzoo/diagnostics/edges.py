"""The table of candidate pairs."""

from __future__ import annotations

import numpy as np
import pandas as pd
import xarray as xr

COLUMNS = (
    "mirna",
    "gene",
    "score",
    "probability",
    "bayes_fdr",
    "q_value",
    "effect",
    "effect_low",
    "effect_high",
    "prior_probability",
    "log_bayes_factor",
    "mcse",
    "correlation",
)


def edges(fit: xr.DataTree) -> pd.DataFrame:
    """One row a candidate pair, best first."""
    group = fit["edges"].to_dataset()
    table = pd.DataFrame({str(name): v.to_numpy() for name, v in group.variables.items() if v.dims == ("edge",)})
    table = table.drop(columns="edge", errors="ignore").sort_values("score", ascending=False, kind="stable")
    if "probability" in table:
        table["bayes_fdr"] = np.cumsum(1 - table["probability"]) / np.arange(1, len(table) + 1)
    standard = [name for name in COLUMNS if name in table]
    return table[standard + [name for name in table if name not in standard]].reset_index(drop=True)
