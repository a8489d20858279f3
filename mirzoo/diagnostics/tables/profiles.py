"""The two ends of each pair, and their values in the samples, raw and adjusted."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.linalg import orth

from mirzoo.diagnostics.tables.contents import study_data


def target_names(pairs: pd.DataFrame) -> pd.Series:
    """The `gene` column, with a protein told from the mRNA of its name."""
    names = pairs["gene"].astype(str)
    return names.mask(pairs["target_kind"] == "protein", names + " (protein)") if "target_kind" in pairs else names


def profiles(fit: xr.DataTree, name: str) -> pd.DataFrame:
    """Data such as `mirna_expression` as a table of names × samples. It is empty if the fit holds no such values."""
    if (values := study_data(fit).get(name)) is None or not values.size:
        return pd.DataFrame()
    return pd.DataFrame(values.to_numpy(), *(values[dim].to_numpy().astype(str) for dim in values.dims), copy=False)


def target_profiles(fit: xr.DataTree) -> pd.DataFrame:
    """The values of every target, under its name in `target_names`."""
    genes, pairs = profiles(fit, "mrna_expression"), fit["edges"]
    if "target_kind" not in pairs.variables or genes.empty:
        return genes
    data, is_protein = fit["constant_data"], pairs["target_kind"].to_numpy() == "protein"
    rows, first = np.unique(data["edge_target"].to_numpy()[is_protein], return_index=True)
    names = target_names(pd.DataFrame({"gene": pairs["gene"].to_numpy()[is_protein][first], "target_kind": "protein"}))
    values = data["feature_values"].where(data["feature_measured"] > 0).to_numpy()[rows]
    return pd.concat([genes, pd.DataFrame(values, names, genes.columns)])


class Adjustment(NamedTuple):
    directions: np.ndarray  # orthonormal columns, samples × directions
    weights: np.ndarray  # the part of each that is taken away


def removed_directions(fit: xr.DataTree) -> Adjustment | None:
    """What the model adjusted for besides the mean, if it records anything."""
    if "covariates" not in (data := study_data(fit)).data_vars:
        return None
    directions = data["covariates"].transpose("sample", ...).to_numpy().astype(float)
    centred = directions - directions.mean(axis=0)
    is_more_than_mean = np.linalg.norm(centred, axis=0) > 1e-6 * np.linalg.norm(directions, axis=0)
    if not is_more_than_mean.any():
        return None
    if "covariate_weight" in data:
        return Adjustment(directions, data["covariate_weight"].to_numpy())
    directions = orth(centred[:, is_more_than_mean], rcond=1e-6)
    return Adjustment(directions, np.ones(directions.shape[1]))


def why_not_adjusted(fit: xr.DataTree) -> str:
    """For a fit without `removed_directions`."""
    if fit.attrs.get("covariates") or fit.attrs.get("has_hidden_factors"):
        return "This fit does not record its adjustment, so only the raw values are shown."
    return "Nothing but the mean was adjusted for, so only the raw values are shown."


def adjusted(values: np.ndarray, adjustment: Adjustment | None) -> np.ndarray:
    """Rows less their mean and the adjustment. A missing value stays missing, and counts as the mean."""
    centred = values - np.nanmean(values, axis=-1, keepdims=True)
    if adjustment is None:
        return centred
    return centred - np.nan_to_num(centred) @ adjustment.directions * adjustment.weights @ adjustment.directions.T


def sample_groups(fit: xr.DataTree) -> np.ndarray | None:
    """1 for a treated sample and 0 for a control, if the study has a contrast."""
    data = fit["constant_data"]
    return data["treated"].to_numpy().astype(int) if "treated" in data.data_vars else None
