"""From a table's own values to logs under distinct, sorted names, with no gaps."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.names.genes import match_genes
from mirzoo.io.names.mirnas import match_mirnas
from mirzoo.readers.expression.scale import ROWS_FOR_LIBRARY_SIZE, find_scale, to_log_scale
from mirzoo.readers.expression.table import Expression

_FEWEST_READS = 5
_MOST_MISSING_TO_FILL = 0.2
_MOST_COMPONENTS = 10


def prepare(expression: Expression, scale: str, kind: str, asked: list[str] | None, notes: list[str]) -> Expression:
    """The table as a `Study` needs it. Rows that are `asked` about stay, however few their reads."""
    if expression.values.isna().all(axis=None):
        raise InputError(f"The {kind} table has no values for the paired samples. Check that it is complete.")
    expression = expression.in_order()  # first, since large tables are judged by some of their rows
    found = find_scale(expression.values, scale, kind, expression.unit, expression.ct_sign)
    expression = replace(expression, values=to_log_scale(expression.values, found, kind, notes, judged=scale == "auto"))
    if found == "counts":
        match = match_genes if kind == "mRNA" else match_mirnas
        spared = list(match(asked, expression.values.index).spelling.values()) if asked else []
        expression = expression.rows(np.flatnonzero(_has_enough_reads(expression.values, spared, kind, notes)))
    return _fill_missing(drop_repeats(expression, kind, notes), kind, notes)


def _has_enough_reads(logs: pd.DataFrame, asked: Collection[str], kind: str, notes: list[str]) -> np.ndarray:
    """Which rows of scaled, logged counts to keep. A row that is nearly all zeros follows depth, not biology."""
    samples = max(2, math.ceil(logs.shape[1] / 10))
    enough = (logs.to_numpy() >= np.log2(_FEWEST_READS + 1)).sum(axis=1) >= samples
    if len(logs) < ROWS_FOR_LIBRARY_SIZE or not enough.any():
        return np.ones(len(logs), bool)
    enough |= logs.index.isin(asked)
    if len(low := logs.index[~enough]):
        notes.append(
            f"{kind}: left out {len(low):,} of {len(logs):,} rows that reach {_FEWEST_READS} scaled reads in fewer "
            f"than {samples} samples: {examples(low)}"
        )
    return enough


def drop_repeats(expression: Expression, kind: str, notes: list[str]) -> Expression:
    """Of rows that share a name, keep the most expressed. Sums would count a miRNA once per precursor."""
    names = expression.values.index
    if names.is_unique:
        return expression
    strongest_first = np.argsort(-expression.level(), kind="stable")
    kept = np.sort(strongest_first[~names[strongest_first].duplicated()])
    repeated = names[names.duplicated()].unique()
    notes.append(
        f"{kind}: {len(repeated):,} names are repeated; kept the row of each with the highest mean and left out "
        f"{len(names) - len(kept):,}: {examples(repeated)}"
    )
    return expression.rows(kept)


def drop_empty_samples(expression: Expression, kind: str, notes: list[str]) -> Expression:
    """Leave out samples that lack over half of the features measured in most samples."""
    gaps = np.isnan(expression.values.to_numpy())
    usual = gaps[gaps.mean(axis=1) <= 0.5]
    empty = 2 * usual.sum(axis=0) > len(usual)
    if empty.any():
        names = examples(expression.values.columns[empty])
        notes.append(f"{kind}: left out {empty.sum()} samples with most of their values missing: {names}")
    return expression.columns(np.flatnonzero(~empty))


def _fill_missing(expression: Expression, kind: str, notes: list[str]) -> Expression:
    """Fill a row's few gaps, and leave out rows with more.

    A gene's gaps get its mean, which adds nothing to a correlation. If a miRNA's did too, two rows that lack the same
    samples would both stand out there once a batch or a hidden factor is taken away, and so seem related. A miRNA's
    gaps therefore follow the other miRNAs, and no gene has a say in them.
    """
    missing = np.isnan(expression.values.to_numpy()).mean(axis=1)
    sparse = missing > _MOST_MISSING_TO_FILL
    reason = f"missing in over {_MOST_MISSING_TO_FILL:.0%} of the samples"
    if sparse.all():
        raise InputError(f"Every row of the {kind} table is {reason}. Leave out the emptiest samples.")
    if sparse.any():
        notes.append(f"{kind}: left out {sparse.sum():,} rows {reason}: {examples(expression.values.index[sparse])}")
        expression, missing = expression.rows(np.flatnonzero(~sparse)), missing[~sparse]
    if not missing.any():
        return expression
    table = expression.values
    values = table.to_numpy(copy=True)
    rows = values[missing > 0]
    gaps = np.isnan(rows)
    components = min(len(values) // 2, values.shape[1] // 4, _MOST_COMPONENTS) if kind == "miRNA" else 0
    notes.append(
        f"{kind}: filled {gaps.sum():,} missing values in {len(rows):,} rows with "
        f"{'what the other miRNAs suggest' if components else 'the mean of the row'}: "
        f"{examples(table.index[missing > 0])}"
    )
    guess = _from_components(values, components)[missing > 0] if components else np.nanmean(rows, axis=1)[:, None]
    # Clipping also keeps a constant row constant in spite of rounding.
    guess = guess.clip(np.nanmin(rows, axis=1, keepdims=True), np.nanmax(rows, axis=1, keepdims=True))
    values[missing > 0] = np.where(gaps, guess, rows)
    return replace(expression, values=pd.DataFrame(values, table.index, table.columns, copy=False))


def _from_components(values: np.ndarray, count: int) -> np.ndarray:
    """Each row's ridge regression on the table's leading components, fitted where the row has values."""
    seen = ~np.isnan(values)
    mean, scale = np.nanmean(values, axis=1, keepdims=True), np.nanstd(values, axis=1, keepdims=True) + 1e-12
    known = np.nan_to_num((values - mean) / scale)
    guess = np.zeros_like(known)
    for _ in range(5):
        filled = np.where(seen, known, guess)[:: len(values) // 1000 + 1]
        _, size, axes = np.linalg.svd(filled - filled.mean(axis=1, keepdims=True), full_matrices=False)
        design = np.vstack([np.ones(values.shape[1]), size[:count, None] * axes[:count] / np.sqrt(len(filled))]).T
        gram = (seen @ (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)).reshape(
            -1, count + 1, count + 1
        )
        ridge = np.diag([0, *[0.3] * count])
        guess = np.linalg.solve(gram + ridge, (known @ design)[..., None])[..., 0] @ design.T
    return mean + scale * guess
