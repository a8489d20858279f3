"""Whether two fits are of one study."""

import numpy as np
import pandas as pd
import xarray as xr

from mirzoo.data.experiment import Experiment
from mirzoo.diagnostics.tables.contents import change_columns, recorded
from mirzoo.diagnostics.tables.profiles import profiles
from mirzoo.errors import examples

_STUDY_TABLES = {"mrna_expression": "gene values", "mirna_expression": "miRNA values", "change": "time curves"}


def difference(first: xr.DataTree, second: xr.DataTree) -> str | None:
    """How the fits' data differ, as far as both hold them. Which features they cover may differ."""
    if Experiment.of(first).fold_changes != Experiment.of(second).fold_changes:
        return "one has samples, and the other only fold changes"
    if Experiment.of(first).fold_changes:  # with samples, the changes depend on the covariates
        for by, noun in {"gene": "gene", "mirna": "miRNA"}.items():
            tables = (change_columns(fit, by).filter(like="fold_change") for fit in (first, second))
            if len(changed := _changed_rows(*tables)):
                return f"their {noun} fold changes differ for {examples(changed)}"
    for name, meaning in _STUDY_TABLES.items():
        one, other = profiles(first, name), profiles(second, name)
        if one.empty or other.empty:
            continue
        if len(alone := one.columns.symmetric_difference(other.columns)):
            return f"only one of them has the {'times' if name == 'change' else 'samples'} {examples(alone)}"
        # A preset may normalise the values.
        if _has_preset(first) == _has_preset(second) and len(changed := _changed_rows(one, other)):
            return f"their {meaning} differ for {examples(changed)}"
    return None


def _changed_rows(one: pd.DataFrame, other: pd.DataFrame) -> pd.Index:
    one, other = one.align(other, join="inner")
    return one.index[~np.isclose(one, other, 1e-5, 1e-6, equal_nan=True).all(axis=1)]


def _has_preset(fit: xr.DataTree) -> bool:
    return "preset" in recorded(fit, "about", {}).get("options", {})
