"""What a fit holds, whichever model or method made it."""

from __future__ import annotations

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.errors import InputError
from mirzoo.inference import draws


def posterior_mean(fit: xr.DataTree, name: str) -> np.ndarray | None:
    """The variable's mean, its value if it was fixed, or None if the fit has no such variable."""
    if "constant_data" in fit.children and name in fit["constant_data"].data_vars:
        return fit["constant_data"][name].to_numpy()
    try:
        return np.asarray(draws(fit, name)).mean(axis=(0, 1))
    except InputError:
        return None


def change_columns(fit: xr.DataTree, by: str) -> pd.DataFrame:
    """The fold changes and abundances that the fit holds for each `"gene"` or `"mirna"`; no columns for a cohort."""
    data = fit.children.get("constant_data", xr.DataTree())
    names = [name for name in (f"{by}_log_fold_change", f"{by}_abundance") if name in data]
    return pd.DataFrame({name: data[name].to_series() for name in names})
