"""Expression from AnnData, in memory or in an .h5ad file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mirzoo.data.reading.expression.table import Expression
from mirzoo.data.tables.files import parsing
from mirzoo.data.tables.limits import check_size
from mirzoo.errors import InputError, import_extra


def is_anndata(source: object) -> bool:
    return hasattr(source, "obs_names") and hasattr(source, "var_names")


def from_h5ad(path: Path) -> Expression:
    anndata = import_extra("anndata", f"Reading {path}")
    with parsing(path, "AnnData"):
        data = anndata.read_h5ad(path, backed="r")
        try:
            return from_anndata(data, str(path))
        finally:
            data.file.close()


def from_anndata(data: Any, name: str) -> Expression:
    """`X`, with `obs` as what is known of the samples and the text in `var` as the features' other identifiers."""
    check_size(name, data.n_vars, data.n_obs)
    if data.X is None or not data.n_vars or not data.n_obs:
        raise InputError(f"{name} has no values in X. Put them there, as in `adata.X = adata.layers['counts']`.")
    matrix = data.X[:]
    values = np.array(matrix.toarray() if hasattr(matrix, "toarray") else matrix, float).T
    if np.isinf(values).any():
        raise InputError(f"{name} has infinite values in X. If they are logs of 0, add a pseudo-count first.")
    return Expression(
        pd.DataFrame(values, data.var_names.astype("str"), data.obs_names.astype("str"), copy=False).rename_axis(
            index=None, columns=None
        ),
        data.var.select_dtypes(exclude=["floating", "bool"]).astype("str").reset_index(drop=True),
        data.obs.reset_index(drop=True),
    )
