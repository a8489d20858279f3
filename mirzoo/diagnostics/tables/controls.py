"""What the negative controls found, a row each."""

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.errors import InputError

READINGS = {
    "negated": "miRNA values turned upside down; calls are co-expression",
    "shuffled": "miRNA samples permuted; calls are chance",
    "dealt": "fold changes dealt out again among similar genes; calls are chance",
    "decoy": "each miRNA given another's candidates; calls do not depend on the sequence",
}


def control_table(result: xr.DataTree | xr.Dataset) -> pd.DataFrame:
    """A row for the real data and for each control, from a fit or `controls`: mean `calls`, `runs` and a `note`.

    A classification of genes has `auc` in place of `calls`.
    """
    if isinstance(result, xr.DataTree):
        if "controls" not in result.children:
            raise InputError("This fit holds no controls. `analyze` makes a fit that does.")
        result = result["controls"].to_dataset()
    if "real_calls" not in result:
        return _of_labels(result)
    rows = []
    for name, reading in {"real": f"calls at {result.attrs['counted_at']}", **READINGS}.items():
        if (calls := result.get(f"{name}_calls")) is not None:
            rows.append((name, float(calls.mean()), calls.size, reading))
        elif why := result.attrs.get(f"{name}_skipped"):
            rows.append((name, np.nan, 0, f"does not apply: {why}"))
    return pd.DataFrame(rows, columns=["control", "calls", "runs", "note"])


def _of_labels(controls: xr.Dataset) -> pd.DataFrame:
    """The rows `real` and `shuffled`: mean `auc`, `runs` and a `note`."""
    if reason := controls.attrs.get("labels_skipped"):
        rows = [(name, np.nan, 0, f"does not apply: {reason}") for name in ("real", "shuffled")]
    else:
        real, shuffled = controls["real_auc"].item(), controls["shuffled_auc"].to_numpy()
        rows = [
            ("real", real, 1, "AUC on held-out labels"),
            (
                "shuffled",
                shuffled.mean(),
                len(shuffled),
                f"labels permuted; {np.sum(shuffled >= real)} runs did as well",
            ),
        ]
    return pd.DataFrame(rows, columns=["control", "auc", "runs", "note"])
