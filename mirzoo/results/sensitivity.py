"""The tables of a result of `sensitivity`."""

import itertools
import json

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.results.calls import CALL_LEVEL
from mirzoo.results.contents import with_symbols

ROW_LABELS = ("mirna", "gene", "target_kind")  # what tells rows apart


def strength_in(result: xr.Dataset | pd.DataFrame) -> str:
    """The name of what the pairs are ranked by."""
    return "probability" if "probability" in result else "score"


def row_labels(result: xr.Dataset) -> dict[str, np.ndarray]:
    """The columns that name each pair or, for time curves, each gene."""
    if "edge" not in result.dims:
        return {"gene": result["gene"].to_numpy()}
    return {name: result[f"edge_{name}"].to_numpy() for name in ROW_LABELS if f"edge_{name}" in result.coords}


def settings(result: xr.Dataset) -> list[str]:
    """A label for each fit, such as `eta=-3, left_out=pita`, in the order of the flattened grid."""
    dims = result["n_calls"].dims
    values = itertools.product(*(result[dim].values for dim in dims))
    return [
        ", ".join(f"{dim}={v if isinstance(v, str) else format(v, 'g')}" for dim, v in zip(dims, each, strict=True))
        for each in values
    ]


def surviving_calls(result: xr.Dataset, fdr: float = CALL_LEVEL) -> pd.DataFrame:
    """Say which calls survive every fit of a result of `sensitivity`.

    Returns
    -------
    pandas.DataFrame
        The pairs or genes that any fit calls at this FDR, survivors first. `lost_under` names the other fits.
    """
    names = np.array(settings(result), object)
    measure = strength_in(result)
    strength, rates = (result[name].to_numpy().reshape(len(names), -1) for name in (measure, "fdr"))
    ever = (rates <= fdr).any(axis=0)
    strength, rates = strength[:, ever], rates[:, ever]
    table = pd.DataFrame(
        {
            **{name: labels[ever] for name, labels in row_labels(result).items()},
            "survives": (rates <= fdr).all(axis=0),
            "called_in": (rates <= fdr).sum(axis=0),
            f"lowest_{measure}": strength.min(axis=0),
            f"highest_{measure}": strength.max(axis=0),
            f"largest_{result.attrs['fdr']}": rates.max(axis=0),
            "lost_under": ["; ".join(names[lost]) for lost in (rates > fdr).T],
        }
    )
    table = with_symbols(table, json.loads(result.attrs.get("symbols", "{}")))
    return table.sort_values(["called_in", f"lowest_{measure}"], ascending=False, kind="stable", ignore_index=True)
