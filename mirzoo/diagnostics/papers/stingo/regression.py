"""The regression that a fit is of, recovered from its data."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from mirzoo.data.linear_algebra import centred, residuals, standardized
from mirzoo.diagnostics.tables.profiles import removed_directions
from mirzoo.errors import InputError

_GENES_COMPARED = 500  # to tell how the model prepared the tables


class Regression(NamedTuple):
    """The tables as the model saw them, less any covariates."""

    y: np.ndarray  # gene × sample
    x: list[np.ndarray]  # miRNA × sample: for all samples, then for each later time
    gene: np.ndarray  # of each edge
    mirna: np.ndarray


def regression_in(fit: xr.DataTree) -> Regression | None:
    """None unless the fit is of a regression of each gene on its miRNAs, with an indicator and an effect a pair."""
    if not {"complete", "observed_data", "edges"} <= set(fit.children) or "probability" not in fit["edges"]:
        return None
    data, observed, effect = fit["constant_data"], fit["observed_data"].data_vars, fit["complete"].get("effect")
    if effect is None or effect.dims[2:] != ("edge",) or list(observed) != ["mrna"]:
        return None
    if set(observed["mrna"].dims) != {"gene", "sample"} or observed["mrna"].dtype.kind != "f":
        return None
    y = observed["mrna"].transpose("gene", "sample").to_numpy()
    rows = slice(None, None, 1 + len(y) // _GENES_COMPARED)
    genes = _preparations(data["mrna_expression"].to_numpy()[rows])
    mirnas = _preparations(data["mirna_expression"].to_numpy())
    x = next((table for candidate, table in zip(genes, mirnas, strict=True) if np.allclose(candidate, y[rows])), None)
    if x is None:
        return None
    tables = [y, x]
    if "later" in fit.children:
        if not {"at_time", "later_centring"} <= set(data.data_vars):
            return None
        later = x * data["at_time"].to_numpy()[1:, None]
        tables += list(later - data["later_centring"].item() * later.mean(axis=2, keepdims=True))
    if (removed := removed_directions(fit)) is not None:
        tables = [residuals(table, removed.directions) for table in tables]
    return Regression(tables[0], tables[1:], data["edge_gene"].to_numpy(), data["edge_mirna"].to_numpy())


def _preparations(table: np.ndarray) -> list[np.ndarray]:
    return [centred(table), standardized(table), table]


def require_regression(fit: xr.DataTree) -> Regression:
    found = regression_in(fit) if isinstance(fit, xr.DataTree) else None
    if found is None:
        raise InputError("This analysis needs a sampled fit of `mirzoo.models.stingo`, or of an edited copy of it.")
    return found
