"""What a fit holds, whichever model or method made it."""

from __future__ import annotations

import json
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.errors import InputError


def require_fit(fit: object, role: str = "The first argument") -> None:
    if not isinstance(fit, xr.DataTree) or not ("engine" in fit.attrs or "edges" in fit.children):
        raise InputError(
            f"{role} must be a fit, not a {type(fit).__name__}. "
            "Fits come from `mirzoo.fit`, `mirzoo.analyze`, a method or `mirzoo.load`."
        )


def group_of(fit: xr.DataTree, name: str = "constant_data") -> xr.Dataset:
    """The group, which is empty if the fit lacks it."""
    return fit[name].to_dataset() if name in fit.children else xr.Dataset()


def study_data(fit: xr.DataTree) -> xr.Dataset:
    """The fit's data, for the rows of its `edges`. If the model has families, those are their members'."""
    data = group_of(fit)
    if "members" not in fit.children:
        return data
    members = group_of(fit, "members")
    return data.drop_dims(["edge", "mirna"]).assign(members.variables).assign_attrs(members.attrs)


def recorded(fit: xr.DataTree, name: str, otherwise: Any) -> Any:
    """An attribute that is stored as JSON."""
    return json.loads(fit.attrs[name]) if name in fit.attrs else otherwise


def draws(fit: xr.DataTree, name: str) -> xr.DataArray:
    """The draws of a variable, from whichever of `posterior`, `narrow`, `wide` and `complete` has the most of them."""
    groups = [group_of(fit, group) for group in ("posterior", "narrow", "wide", "complete")]
    for group in groups:
        if name in group:
            return group[name]
    names = dict.fromkeys(str(known) for group in groups for known in group)
    raise InputError(f"The fit has no draws of {name!r}. It has: {', '.join(names)}.")


def posterior_mean(fit: xr.DataTree, name: str) -> np.ndarray | None:
    """The variable's mean, its value if it was fixed, or None if the fit has no such variable."""
    if name in (data := group_of(fit)).data_vars:
        return data[name].to_numpy()
    try:
        return np.asarray(draws(fit, name)).mean(axis=(0, 1))
    except InputError:
        return None


def change_columns(fit: xr.DataTree, by: str) -> pd.DataFrame:
    """The fold changes and abundances that the fit holds for each `"gene"` or `"mirna"`; no columns for a cohort."""
    data = study_data(fit)
    names = [name for name in (f"{by}_log_fold_change", f"{by}_abundance") if name in data]
    return pd.DataFrame({name: data[name].to_series() for name in names})


def fingerprint(fit: xr.DataTree) -> int:
    """A number by which files made from a fit can be matched with it."""
    scores = [fit[group]["score"].to_numpy().tobytes() for group in ("edges", "genes") if group in fit.children]
    return crc32(b"".join([*scores, *(name.encode() for name in sorted(fit.children))]))
