"""A fit's main table, whether it ranks pairs or genes."""

import pandas as pd
import xarray as xr

from mirzoo.diagnostics.tables.edges import edges
from mirzoo.diagnostics.tables.genes import genes
from mirzoo.errors import InputError


def ranking_of(fit: xr.DataTree, role: str = "This fit") -> pd.DataFrame:
    if not {"edges", "genes"} & set(fit.children):
        raise InputError(f"{role} ranks neither pairs nor genes.")
    return edges(fit) if "edges" in fit.children else genes(fit)
