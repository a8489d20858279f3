"""Judging whether a table holds logs, counts, linear values or Ct values, and turning it into logs."""

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples

_SCALES = ("auto", "log", "counts", "linear", "ct")
ROWS_FOR_LIBRARY_SIZE = 10
_LARGEST_LOG = 50
CELLS_JUDGED = 2**21


def find_scale(values: pd.DataFrame, scale: str, kind: str, unit: str | None = None, ct_sign: str = "") -> str:
    """`scale`, or for `auto` what the values and the file's `unit` show. `ct_sign` is what in it suggests Ct."""
    if scale not in _SCALES:
        raise InputError(f"{_option(kind)} is {scale!r}. Choose from {', '.join(_SCALES)}.")
    if scale != "auto":
        return scale
    table = values.to_numpy()
    low, high = np.nanmin(table), np.nanmax(table)
    rows = table[:: table.size // CELLS_JUDGED + 1]
    some = rows[~np.isnan(rows)]
    nonzero = some[some != 0]
    whole = np.mean(nonzero % 1 == 0) if len(nonzero) else 1.0

    def unclear(observation: str) -> InputError:
        return InputError(
            f"The scale of the {kind} table is unclear: {observation}. State it with {_option(kind)}: log, counts, "
            "linear, ct."
        )

    if low >= 0 and high <= 1 and whole == 1:  # an indicator of treatment
        return "log"
    if high > _LARGEST_LOG:
        _refuse_two_scales(rows, values.columns, kind)
    if unit and low >= 0 and (high > _LARGEST_LOG or whole == 1):
        return unit
    if high > _LARGEST_LOG and low < 0:
        raise unclear(f"it has {_first(values, table < 0)}, like logs, but also {_first(values, table > _LARGEST_LOG)}")
    if high > _LARGEST_LOG:
        if whole < 1 and np.mean(some > _LARGEST_LOG / 2) < 0.01 and not _spread_grows_with_level(rows):
            raise unclear(f"it looks like logs, except for {_first(values, table > _LARGEST_LOG)}; check that value")
        if _like_ct(nonzero[nonzero < 99]) and np.mean(nonzero >= 99) < 0.5 and len(set(nonzero[nonzero > 45])) == 1:
            raise unclear(f"it looks like qPCR Ct values, with {high:g} for not detected")
        # Estimated counts are whole only in part; so are values rounded to one decimal, but a tenth of the time.
        return "counts" if whole > 0.15 or (low == 0 and _follow_depth(table)) else "linear"
    if ct_sign:
        raise unclear(f"going by {ct_sign} it may hold Ct or ΔCt values, where higher means less (−ΔCt is log)")
    if low < 0:
        return "log"
    totals = _totals(table)
    if np.allclose(totals, 1, rtol=0.01) or np.allclose(totals, 100, rtol=0.001):
        return "linear"
    if whole == 1:
        raise unclear(f"whole numbers up to {high:g} could be low counts or rounded logs")
    if _like_ct(nonzero):
        raise unclear(f"values from {low:.3g} to {high:.3g} could be logs, or qPCR Ct values, where higher means less")
    return "linear" if _spread_grows_with_level(rows) else "log"


def to_log_scale(values: pd.DataFrame, scale: str, kind: str, notes: list[str], judged: bool = False) -> pd.DataFrame:
    """Transform a features × samples table, and say so in `notes`. `judged` is whether `find_scale` chose `scale`."""
    table = values.to_numpy()
    span = f"{np.nanmin(table):.4g} to {np.nanmax(table):.4g}"
    if scale in ("counts", "linear") and np.mean(table < 0) > (0.4 if scale == "linear" else 0):
        raise InputError(
            f"The {kind} table is given as {scale} but has {_first(values, table < 0)}, which has no log. "
            f"Set negative values to 0, or set {_option(kind)} to log."
        )
    if scale == "log":
        done = "not changed"
    elif scale == "ct":
        table, done = _from_ct(table)
    elif scale == "counts" and len(values) < ROWS_FOR_LIBRARY_SIZE:
        table, done = np.log2(table + 1), "log2(x + 1), NOT scaled for library size, which needs the whole table"
    elif scale == "counts":
        sizes = _size_factors(values, kind)
        table = _log2(table / sizes, 1.0)
        done = f"scaled for library size (the largest is {sizes.max() / sizes.min():.1f} times the smallest), then "
        done += "log2(x + 1)"
    else:
        some = table[:: table.size // CELLS_JUDGED + 1]
        typical = np.median(some[some > 0]) if (some > 0).any() else 1.0
        offset = typical / 10 if typical < 1 else 1.0  # adding 1 would flatten fractions
        negative = np.count_nonzero(table < 0)
        table = _log2(np.maximum(table, 0), offset)
        done = f"log2(x + {offset:.3g})" + f", with {negative:,} negative values set to 0" * bool(negative)
    label = {"log": "log values", "linear": "linear values", "counts": "counts", "ct": "Ct values"}[scale]
    notes.append(f"{kind}: {'read' if judged else 'given'} as {label} ({span}); {done}")
    return pd.DataFrame(table, values.index, values.columns, copy=False)


def _refuse_two_scales(rows: np.ndarray, samples: pd.Index, kind: str) -> None:
    """Refuse samples that look like logs beside others that are far larger. A failed library has whole numbers."""
    if len(rows) < ROWS_FOR_LIBRARY_SIZE:
        return
    top = np.fmax.reduce(rows, axis=0)
    logged = (top <= _LARGEST_LOG) & (np.sum(rows % 1 > 0, axis=0) > 0.85 * np.sum(np.abs(rows) > 0, axis=0))
    if not logged.any() or not (linear := top > _LARGEST_LOG).any():
        return
    upper = pd.DataFrame(rows).where(rows != 0).quantile(0.9).to_numpy()
    if (linear := linear & (upper > 3 * upper[logged].max())).sum() > (top > _LARGEST_LOG).sum() / 2:
        raise InputError(
            f"The {kind} table mixes two scales: {logged.sum():,} samples look like logs, with values up to "
            f"{top[logged].max():.3g} ({examples(samples[logged], 5)}), and {linear.sum():,} do not, with values up to "
            f"{top[linear].max():,.0f} ({examples(samples[linear], 5)}). Put all samples on one scale. If they are, "
            f"state it with {_option(kind)}."
        )


def _totals(table: np.ndarray) -> np.ndarray:
    """Of each column's positive values. Unlike `np.nansum`, this does not copy the table."""
    return np.add.reduce(table, axis=0, where=table > 0)


def _follow_depth(table: np.ndarray) -> bool:
    """Counts corrected for length or bias are never whole, but their totals differ, and exceed any rate per million."""
    totals = _totals(table)
    return bool(np.median(totals) > 2e6 and totals.max() > 2 * totals.min() > 0)


def _like_ct(values: np.ndarray) -> bool:
    return bool(len(values) and values.min() > 5 and np.median(values) > 18)


def _spread_grows_with_level(table: np.ndarray) -> bool:
    """The mark of linear values: a row's spread is in proportion to its level, or every row has a long upper tail.

    Only the top quarter of the rows without zeros is judged, since logs behave like that just above their floor.
    """
    rows = table[(table > 0).all(axis=1) & (np.ptp(table, axis=1) > 0)]
    if len(rows) < 10 or rows.shape[1] < 3:
        return False
    rows = rows[np.argsort(np.median(rows, axis=1))[-max(len(rows) // 4, min(len(rows), 10)) :]]
    level, spread = np.median(rows, axis=1), rows.std(axis=1)
    if level[-1] > 2.5 * level[0] and np.polyfit(np.log(level), np.log(spread), 1)[0] > 0.7:
        return True
    skew = np.mean((rows - rows.mean(axis=1, keepdims=True)) ** 3, axis=1) / spread**3
    return bool(np.median(skew) > 0.6 and np.median(spread / level) > 0.35)


def _from_ct(table: np.ndarray) -> tuple[np.ndarray, str]:
    """Machines write 0, 999 or the last cycle, as well as nothing, for a well that never crossed the threshold."""
    undetected = np.isnan(table) | (table >= 99)
    if _like_ct(table[~undetected & (table != 0)]):
        undetected |= table == 0
    highest = table[~undetected].max(initial=-np.inf if (~undetected).any() else 40)
    if last_cycle := next(
        (cycle for cycle in (45, 40) if np.count_nonzero(table == cycle) > max(2, table.size / 200)), 0
    ):
        highest, undetected = last_cycle, undetected | (table >= last_cycle)
    done = f"negated, with {undetected.sum():,} undetected set to Ct {highest:.4g}; not normalised"
    return -np.where(undetected, highest, table), done


def _log2(fresh: np.ndarray, offset: float) -> np.ndarray:
    """In place, since the table may take gigabytes."""
    fresh += offset
    return np.log2(fresh, out=fresh)


def _size_factors(counts: pd.DataFrame, kind: str) -> np.ndarray:
    """Each sample's median ratio to the average sample, which one dominant miRNA cannot sway; totals if sparse."""
    table = counts.to_numpy()
    totals = _totals(table)
    if (totals == 0).any():
        raise InputError(
            f"The {kind} table has no reads in {examples(counts.columns[totals == 0])}. Remove the sample."
        )
    complete = np.flatnonzero(~(table == 0).any(axis=1) & (np.isnan(table).mean(axis=1) <= 0.2))
    sizes = np.log(totals)
    if len(complete) >= ROWS_FOR_LIBRARY_SIZE:
        # The most expressed rows are enough for a very large table, and do not depend on its order.
        level = _totals(table.T)[complete]
        logs = pd.DataFrame(np.log(table[complete[np.argsort(-level)[: max(2000, 2**24 // len(totals))]]]))
        sizes = logs.sub(logs.mean(axis=1), axis=0).median().fillna(0).to_numpy()
    return np.exp(sizes - sizes.mean())


def _option(kind: str) -> str:
    return f"`{kind.lower()}_scale=` (--{kind.lower()}-scale)"


def _first(values: pd.DataFrame, where: np.ndarray) -> str:
    row, column = np.unravel_index(where.argmax(), where.shape)
    return f"{values.iat[row, column]:g} for {values.index[row]!r} in {values.columns[column]!r}"
