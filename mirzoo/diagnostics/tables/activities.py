"""The table of the families' activities in each sample."""

import pandas as pd
import xarray as xr

from mirzoo.diagnostics.tables.contents import require_fit
from mirzoo.errors import InputError


def activities(fit: xr.DataTree) -> pd.DataFrame:
    """Families × samples, most active family first: how strongly each represses its targets in each sample.

    A value is how far the family's average predicted target lies below its mean over all samples, on the log scale,
    after the covariates. It comes from the targets alone, so it can be set against the miRNAs' measured levels. For a
    family that is not active it is mostly noise.
    """
    require_fit(fit)
    if "activities" not in fit.children:
        raise InputError(
            "This fit has no activities. They come from the default model, `robust`, given expression in samples and "
            "predictions that leave some genes without a site."
        )
    table = fit["activities"]["activity"].to_pandas()
    score = fit["mirnas"].to_dataset().to_dataframe().groupby("family")["score"].first()
    table = table.loc[score[table.index].sort_values(ascending=False, kind="stable").index]
    return table.rename(index=str, columns=str).rename_axis(columns=None)
