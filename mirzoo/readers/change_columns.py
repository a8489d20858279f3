"""Which columns of a differential-expression table hold the fold changes and tests of one contrast."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from mirzoo.errors import InputError, examples
from mirzoo.io.names.kinds import SUMMARY
from mirzoo.io.tables.cells import Table, header_key, is_number

# Headings, best first, in lower case and without punctuation.
_CHANGE = re.compile(r"(.*?)((?:avg)?log2?(?:foldchanges?|fc|ratio)|(?:linear)?foldchange|^l?fc$)(.*)")
_P_VALUE = ("pvalue", "pval", "p", "pvals", "rawp", "rawpvalue")
_ADJUSTED = (
    *("padj", "fdr", "adjpval", "adjpvalue", "qvalue", "qval", "svalue"),
    *("fdrpval", "fdrpvalue", "pvaladj", "pvalsadj", "padjust", "adjustedpvalue"),
)
_ERROR = ("lfcse", "stderr", "seb", "se")
_LOG_ABUNDANCE = ("logcpm", "aveexpr", "meanobs")
_MEAN_COUNT = ("basemean", "value1", "value2")
_STATISTICS = (
    *(*_P_VALUE, *_ADJUSTED, *_ERROR, *_LOG_ABUNDANCE, *_MEAN_COUNT, "t", "b", "f", "lr", "stat", "teststat"),
    *("varobs", "techvar", "sigmasq", "smoothsigmasq", "finalsigmasq"),
)
_NAMES_CONTRAST = ("contrast", "comparison", "coef", "coefficient", "term", "sample1", "sample2")
_DESEQ2 = ("name", "baseMean", "log2FoldChange", "lfcSE", "stat", "pvalue", "padj")


class ChangeColumns(NamedTuple):
    """The columns of one contrast; None for those that the table lacks. `unit` is `log2`, `ln` or `linear`."""

    change: int
    unit: str
    p: int | None
    error: int | None
    t: int | None
    log_abundance: int | None
    mean_counts: list[int]

    @property
    def is_tested(self) -> bool:
        return (self.p, self.error, self.t) != (None, None, None)


def holds_changes(table: Table) -> bool:
    """Whether the header is that of a differential-expression table, not of one with a column a sample."""
    keys = set(map(header_key, table.header.values()))
    raw, adjusted = not keys.isdisjoint(_P_VALUE[:2]), not keys.isdisjoint(_ADJUSTED)
    if (raw and adjusted) or ((raw or adjusted) and not keys.isdisjoint(_LOG_ABUNDANCE + _MEAN_COUNT)):
        return True
    changes = [found for key in keys if (found := _CHANGE.fullmatch(key))]
    # A table of log ratios may have a sample called `mimic_logFC`, but then has no tests.
    return any(
        raw or adjusted or (found[0] == found[2] and "log" in found[0]) or not keys.isdisjoint(_tagged(_P_VALUE, found))
        for found in changes
    )


def choose_contrast(table: Table, wanted: Iterable[str]) -> ChangeColumns:
    """The contrast whose fold changes are in a `wanted` column, or else the only one."""
    _refuse_stacked_contrasts(table)
    chosen = table.find_all(dict.fromkeys(map(header_key, wanted)))
    found = [
        _contrast(table, column)
        for column, title in table.header.items()
        if column in chosen or (not chosen and _is_change(table, header_key(title)))
    ]
    tested = [one for one in found if one.is_tested or chosen]
    tested = [one for one in tested if one.unit != "linear"] or tested
    titles = [table.header[one.change] for one in tested or found]
    if len(tested) > 1:
        raise InputError(
            f"{table.name} has {len(tested)} columns of fold changes: {examples(titles, 10)}. Name the one of your "
            f"contrast with `change_columns=` (--change-column {titles[0]!r})."
        )
    if tested and tested[0].is_tested:
        return tested[0]
    if not found or (not chosen and table.find(_P_VALUE) is not None):
        raise InputError(
            f"{table.name} looks like a differential-expression table, but has no single column of fold changes "
            f"(log2FoldChange or logFC) among {examples(table.header.values(), 10)}. Export the test of one contrast, "
            "or name its column with `change_columns=` (--change-column)."
        )
    raise InputError(
        f"{table.name} has fold changes ({examples(titles)}) but no column of unadjusted p-values (pvalue, PValue or "
        "P.Value) or of standard errors, so large changes cannot be told from noisy ones. Export all its columns."
    )


def statistic_columns(table: Table) -> list[int]:
    """The columns that hold the results of a test, for any contrast."""
    keys = {column: header_key(title) for column, title in table.header.items()}
    changes = [found for key in keys.values() if (found := _CHANGE.fullmatch(key))]
    known = {*_STATISTICS, *(key for found in changes for key in [found[0], *_tagged(_STATISTICS, found)])}
    return [column for column, key in keys.items() if key in known]


def without_statistics(table: Table) -> Table | None:
    """The table less the results of its tests, if it also has samples; otherwise None."""
    dropped = statistic_columns(table)
    header = {column: title for column, title in table.header.items() if column not in dropped}
    samples = [column for column, title in header.items() if table.holds_numbers(column) and not SUMMARY.match(title)]
    if len(samples) < 4:
        return None
    note = f"{table.label}: read its samples, and not its tests: {examples((table.header[one] for one in dropped), 6)}"
    return replace(table, header=header, cells=table.cells[list(header)], notes=[*table.notes, note])


def is_bare_deseq2(rows: list[list[str]]) -> bool:
    """Whether these are DESeq2's seven columns with no header, as Galaxy writes them: `stat` gives the p-value."""
    if len(rows[0]) < len(_DESEQ2) or any(rows[0][len(_DESEQ2) :]) or not is_number(rows[0][1]):
        return False
    try:
        tests = [
            [float(cell.replace(",", ".").replace("−", "-")) for cell in row[3:6]]
            for row in rows
            if len(row) > 5 and all(map(is_number, row[1:6]))
        ]
    except ValueError:  # thousands separators
        return False
    fits = [error > 0 and abs(math.erfc(abs(stat) / 2**0.5) - p) < 0.01 and stat != 0 for error, stat, p in tests]
    return any(0 < p < 1 for _, _, p in tests) and sum(fits) > 0.8 * len(fits)


def with_deseq2_header(table: Table) -> Table:
    """A table that has no header, with DESeq2's if it is one of DESeq2."""
    start = replace(table, cells=table.cells.iloc[:200])
    if len(table.header) != len(_DESEQ2) or not is_bare_deseq2(
        [list(row) for row in zip(*map(start.text, table.header), strict=True)]
    ):
        return table
    table.notes.append(f"{table.label}: has no header, and the columns of DESeq2")
    return replace(table, header=dict(zip(table.header, _DESEQ2, strict=True)), has_header=True)


def _is_change(table: Table, key: str) -> bool:
    return _CHANGE.fullmatch(key) is not None or (key == "b" and table.find(["seb"]) is not None)  # sleuth


def _tagged(keys: Iterable[str], change: re.Match[str]) -> list[str]:
    """These headings with the contrast's name that the fold change has, as in `KO_pvalue` beside `KO_logFC`."""
    return [change[1] + key + change[3] for key in keys]


def _contrast(table: Table, column: int) -> ChangeColumns:
    key = header_key(table.header[column])
    table.find([key])  # refuses a repeated heading
    found = _CHANGE.fullmatch(key)

    def own(keys: Iterable[str]) -> list[str]:
        return _tagged(keys, found) if found else list(keys)

    unit = "ln" if key == "b" else "linear" if found and not re.search("log|lfc", key) else "log2"
    p, error, t = (table.find(own(keys)) for keys in (_P_VALUE, _ERROR, ["t"]))
    log_abundance = table.find([*own(_LOG_ABUNDANCE), *_LOG_ABUNDANCE])
    counts = table.find_all(own(_MEAN_COUNT)) or table.find_all(_MEAN_COUNT)
    return ChangeColumns(column, unit, p, None if unit == "linear" else error, t, log_abundance, counts)


def _refuse_stacked_contrasts(table: Table) -> None:
    for column in table.find_all(_NAMES_CONTRAST):
        if not table.holds_numbers(column) and 1 < len(labels := table.text(column).unique()) < len(table.cells) / 2:
            raise InputError(
                f"{table.name} holds several contrasts, one below the other: its column {table.header[column]!r} has "
                f"{examples(labels)}. Keep the rows of one contrast."
            )
