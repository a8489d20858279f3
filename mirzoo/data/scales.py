"""Putting expression on the log scale that the models assume."""

from __future__ import annotations

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples

SCALES = ("auto", "log", "counts", "linear", "ct")
_LARGEST_LOG = 50
_ROWS_FOR_LIBRARY_SIZE = 10


def to_log_scale(values: pd.DataFrame, scale: str, kind: str, notes: list[str]) -> pd.DataFrame:
    """Transform a features × samples table from `scale`, and say so in `notes`. `kind` is `mRNA` or `miRNA`."""
    option = f"`{kind.lower()}_scale=` (--{kind.lower()}-scale)"
    if scale not in SCALES:
        raise InputError(f"{option} is {scale!r}. Choose from {', '.join(SCALES)}.")
    verb = "given as"
    if scale == "auto":
        verb, scale = "read as", _guess_scale(values, kind, option)
    if scale in ("counts", "linear") and (values < 0).any(axis=None):
        raise InputError(
            f"The {kind} table is given as {scale} but has {_first(values, values < 0)}, which has no log. "
            f"Set negative values to 0, or set {option} to log."
        )
    span = f"{values.min(axis=None):.4g} to {values.max(axis=None):.4g}"
    if scale == "log":
        done = "not changed"
    elif scale == "ct":
        done = f"negated, with {values.isna().sum(axis=None):,} undetected set to the highest Ct; not normalised"
        values = -values.fillna(values.max(axis=None))
    elif scale == "counts" and len(values) < _ROWS_FOR_LIBRARY_SIZE:
        done = "log2(x + 1), NOT scaled for library size, which needs the whole table"
        values = np.log2(values + 1)
    elif scale == "counts":
        done = "scaled for library size, then log2(x + 1)"
        values = np.log2(values / _size_factors(values, kind) + 1)
    else:
        typical = values[values > 0].median(axis=None)
        offset = typical / 10 if typical < 1 else 1.0  # adding 1 would flatten fractions
        done = f"log2(x + {offset:.3g})"
        values = np.log2(values + offset)
    label = {"log": "log values", "linear": "linear values", "counts": "counts", "ct": "Ct values"}[scale]
    notes.append(f"{kind}: {verb} {label} ({span}); {done}")
    return values


def _guess_scale(table: pd.DataFrame, kind: str, option: str) -> str:
    def unclear(observation: str) -> InputError:
        return InputError(
            f"The scale of the {kind} table is unclear: {observation}. State it with {option}: log, counts, linear, ct."
        )

    values = table.to_numpy()[table.notna().to_numpy()]
    if np.isin(values, [0, 1]).all():  # an indicator of treatment
        return "log"
    low, high = values.min(), values.max()
    whole = np.mean(values[values != 0] % 1 == 0)
    if high > _LARGEST_LOG and low < 0:
        raise unclear(f"it has {_first(table, table < 0)}, like logs, but also {_first(table, table > _LARGEST_LOG)}")
    if high > _LARGEST_LOG:
        if whole < 1 and np.mean(values > _LARGEST_LOG / 2) < 0.01:
            raise unclear(f"it looks like logs, except for {_first(table, table > _LARGEST_LOG)}; check that value")
        return "counts" if whole > 0.15 else "linear"  # estimated counts are whole only in part
    if low < 0:
        return "log"
    if np.allclose(table.sum(), 1, rtol=0.01) or np.allclose(table.sum(), 100, rtol=0.001):
        return "linear"
    if whole == 1:
        raise unclear(f"whole numbers up to {high:g} could be low counts or rounded logs")
    if low > 5 and np.median(values) > 18:
        raise unclear(f"values from {low:.3g} to {high:.3g} could be logs, or qPCR Ct values, where higher means less")
    return "log"


def _size_factors(counts: pd.DataFrame, kind: str) -> pd.Series:
    """Each sample's median ratio to the average sample, which one dominant miRNA cannot sway; totals if sparse."""
    totals = counts.sum()
    if (totals == 0).any():
        raise InputError(f"The {kind} table has no reads in {examples(totals.index[totals == 0])}. Remove the sample.")
    logs = np.log(counts[(counts > 0).all(axis=1)])
    sizes = logs.sub(logs.mean(axis=1), axis=0).median() if len(logs) >= _ROWS_FOR_LIBRARY_SIZE else np.log(totals)
    return np.exp(sizes - sizes.mean())


def _first(values: pd.DataFrame, where: pd.DataFrame) -> str:
    row, column = np.argwhere(where.to_numpy())[0]
    return f"{values.iat[row, column]:g} for {values.index[row]!r} in {values.columns[column]!r}"
