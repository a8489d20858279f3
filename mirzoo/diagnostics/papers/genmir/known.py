"""Whether the called pairs hold more known targets than chance would give."""

import pandas as pd
import xarray as xr
from scipy.stats import hypergeom

from mirzoo.data.tables import Source
from mirzoo.diagnostics.evaluation.validated import is_validated
from mirzoo.diagnostics.tables.calls import calls_or_best
from mirzoo.diagnostics.tables.edges import edges
from mirzoo.diagnostics.tables.fdr import CALL_LEVEL
from mirzoo.errors import InputError


def enrichment_p_value(pairs: int, calls: int, known: int, known_calls: int) -> float:
    """The chance that `calls` of the `pairs`, taken at random, hold at least `known_calls` of the `known` ones."""
    if not 0 <= known_calls <= min(known, calls) <= max(known, calls) <= pairs:
        raise InputError(f"{pairs} pairs cannot have {calls} calls and {known} known, with {known_calls} both.")
    return float(hypergeom.sf(known_calls - 1, pairs, known, calls))


def known_targets(
    fit: xr.DataTree | pd.DataFrame, validated: Source, *, fdr: float = CALL_LEVEL, top: int | None = None
) -> pd.Series:
    """Count the `validated` pairs among the calls of a fit, or of a `permutation_test`, and test that count.

    The calls are the pairs with a q-value of at most `fdr`, or else the `top` ones.
    """
    table = fit if isinstance(fit, pd.DataFrame) else edges(fit)
    notes: list[str] = []
    table = table.assign(known=is_validated(table, validated, notes))
    calls = calls_or_best(table, fdr, top)
    counts = {"pairs": len(table), "calls": len(calls)}
    counts |= {"known": int(table["known"].sum()), "known_calls": int(calls["known"].sum())}
    result = pd.Series({**counts, "p_value": enrichment_p_value(**counts)}, dtype=object)
    result.attrs["notes"] = notes
    return result
