"""From a table's own values to logs under distinct, sorted names, with no gaps."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.names.genes import match_genes
from mirzoo.io.names.mirna_keys import are_precursors
from mirzoo.io.names.mirnas import match_mirnas
from mirzoo.readers.expression.scale import CELLS_JUDGED, ROWS_FOR_LIBRARY_SIZE, find_scale, to_log_scale
from mirzoo.readers.expression.table import Expression

_FEWEST_READS = 5
_FEWEST_DETECTED = 50
_MOST_MISSING_TO_FILL = 0.2
_MOST_COMPONENTS = 10


def prepare(expression: Expression, scale: str, kind: str, asked: list[str] | None, notes: list[str]) -> Expression:
    """The table as a `Study` needs it. Rows that are `asked` about stay, however few their reads."""
    if expression.values.isna().all(axis=None):
        raise InputError(f"The {kind} table has no values for the paired samples. Check that it is complete.")
    expression = expression.in_order()  # first, since large tables are judged by some of their rows
    found = find_scale(expression.values, scale, kind, expression.unit, expression.ct_sign)
    expression = replace(expression, values=to_log_scale(expression.values, found, kind, notes, judged=scale == "auto"))
    if found == "log":
        expression = _without_false_zeros(expression, kind, notes)
    if kind == "miRNA" and are_precursors(expression.values.index.tolist()):
        expression = _sum_copies(drop_repeats(expression, kind, notes), notes)
    if found == "counts":
        match = match_genes if kind == "mRNA" else match_mirnas
        spared = list(match(asked, expression.values.index).spelling.values()) if asked else []
        expression = expression.rows(np.flatnonzero(_has_enough_reads(expression.values, spared, kind, notes)))
    return _fill_missing(drop_repeats(expression, kind, notes), kind, notes)


def _without_false_zeros(expression: Expression, kind: str, notes: list[str]) -> Expression:
    """Treat the zeros of a log table as "not detected" if they lie far below all its other values.

    In log2(x + 1) the values run all the way down to their zeros, which are then left alone. Otherwise a rare zero
    in a row well above the detection limit is a failed measurement, and any other means a level under that limit.
    """
    table = expression.values.to_numpy()
    if not (zeros := table == 0).any():
        return expression
    some = table[:: table.size // CELLS_JUDGED + 1]
    detected = some[np.abs(some) > 0]
    if len(detected) < _FEWEST_DETECTED:
        return expression
    near_zero = np.count_nonzero(detected < max(np.median(detected) / 3, 1.01))
    if near_zero >= min(np.count_nonzero(some == 0) / 2, len(detected) / 100):
        return expression
    limit, values = np.quantile(detected, 0.001), expression.values.mask(zeros)
    is_failure = (values.isna().mean(axis=1) <= _MOST_MISSING_TO_FILL) & (values.median(axis=1) > limit + 1.5)
    under_limit, half = zeros & ~is_failure.to_numpy()[:, None], max(limit - 1, 0)
    counts = {
        "are taken as missing": zeros.sum() - under_limit.sum(),
        f"are in low or often undetected rows, and set to {half:.3g}, just under the other values": under_limit.sum(),
    }
    done = "; ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    notes.append(f"{kind}: {zeros.sum():,} zeros lie far below all other values, so mean 'not detected'; {done}")
    return replace(expression, values=values.mask(under_limit, half))


def _sum_copies(expression: Expression, notes: list[str]) -> Expression:
    """Add up precursors such as `let-7a-1` and `let-7a-2`, whose reads are of one mature miRNA, as `let-7a`."""
    values = expression.values
    stems = values.index.str.replace(r"(?i)((?:mir|let)[-._]\d+[a-z]*)[-._]\d{1,2}$", r"\1", regex=True)
    if not (is_copy := stems.duplicated(keep=False)).any():
        return expression
    offset = float(values.min(axis=None) >= 0)  # as in log2(x + 1)
    totals = (np.exp2(values[is_copy]) - offset).groupby(stems[is_copy]).sum()
    strongest_first = np.argsort(-expression.level(), kind="stable")
    kept = strongest_first[~stems[strongest_first].duplicated()]
    main = values.set_axis(stems.where(is_copy, values.index)).iloc[kept]
    main.loc[totals.index] = np.log2(totals.where(main.loc[totals.index].notna()) + offset)
    notes.append(
        f"miRNA: summed {is_copy.sum():,} precursors, the copies of {len(totals):,} miRNAs: {examples(totals.index)}"
    )
    return replace(expression.rows(kept), values=main).in_order()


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
