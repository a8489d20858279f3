"""Reading differential-expression tables, such as those of DESeq2, edgeR, limma, sleuth and Cuffdiff."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from mirzoo.data.changes import z_from_p
from mirzoo.errors import InputError, examples
from mirzoo.io.tables.cells import Table
from mirzoo.readers.change_columns import (
    ChangeColumns,
    choose_contrast,
    holds_changes,
    statistic_columns,
    without_statistics,
)
from mirzoo.readers.expression.table import Expression, nothing_about

FEWEST_GENES = 100
_LARGEST_CHANGE = 1e300  # Cuffdiff writes the largest float for infinity
_WHOLE_TABLE = (
    "Targets are judged against all the other genes, changed or not, so export every row: results(dds) in DESeq2, "
    "topTags(test, n=Inf) in edgeR, topTable(fit, coef, n=Inf) in limma."
)


def find_changes_or_samples(opened: dict[str, Any], **about_samples: object) -> bool:
    """Whether the opened `mRNA` and `miRNA` sources are to be read as fold changes, and not as samples.

    A table that has both is read as samples, and replaced in `opened`, if the other table or an option needs them.
    """
    changes = [kind for kind, table in opened.items() if isinstance(table, Table) and holds_changes(table)]
    given = [f"--{name}" for name, value in about_samples.items() if value is not None]
    if not changes or (len(changes) == len(opened) and not given):
        return bool(changes)
    samples = {kind: without_statistics(opened[kind]) for kind in changes}
    if all(samples.values()):
        opened |= samples
        return False
    if len(changes) < len(opened):
        raise InputError(
            f"The {changes[0]} table holds fold changes, and the {'miRNA' if changes == ['mRNA'] else 'mRNA'} table "
            "one column a sample. Give two differential-expression tables, or two expression tables."
        )
    raise InputError(f"Differential-expression tables have no samples, so {' and '.join(given)} cannot be used.")


def read_changes(table: Table, kind: str, wanted: Iterable[str], notes: list[str]) -> Expression:
    """The columns `log_fold_change, z, error, abundance` in place of samples. `kind` is `mRNA` or `miRNA`."""
    table = table.whole()
    columns = choose_contrast(table, wanted)
    change, reading = _log2_changes(table, columns)
    infinite = change.abs() > _LARGEST_CHANGE
    change = change.mask(infinite)
    to_log2 = 1 / np.log(2) if columns.unit == "ln" else 1
    t = _numbers(table, columns.t).replace(0, np.nan)
    error = (_numbers(table, columns.error) * to_log2).fillna((change / t).abs())
    p = _p_values(table, columns.p) if columns.p is not None else 2 * ndtr(-(change / error).abs())
    if (status := table.find(["status"])) is not None:  # Cuffdiff gives these a p-value of 1
        p = p.mask(table.text(status).str.upper().isin(["NOTEST", "LOWDATA", "HIDATA", "FAIL"]))
    counts = pd.DataFrame({column: table.numbers(column) for column in columns.mean_counts}, change.index).mean(axis=1)
    abundance = (_numbers(table, columns.log_abundance) * to_log2).fillna(np.log2(counts.clip(0) + 1))
    z = z_from_p(p.to_numpy(), change.to_numpy())
    rows = pd.DataFrame({"log_fold_change": change, "z": z, "error": error, "abundance": abundance})

    name_column, *other_ids = _name_columns(table)
    names = table.text(name_column)
    reasons = {
        "have no name": names.isin(["", "NA"]),
        "have an infinite fold change": infinite,
        "were not tested": rows["z"].isna(),
    }
    for reason, dropped in reasons.items():
        if len(lines := dropped.index[dropped].intersection(rows.index)):
            places = examples(names[line] or f"{table.row_word} {line}" for line in lines)
            table.notes.append(f"{table.label}: left out {len(lines):,} rows that {reason}: {places}")
            rows = rows.drop(lines)
    if rows.empty:
        raise InputError(
            f"{table.name} has no row with a name, a fold change and a p-value. Check that it is complete."
        )
    if kind == "mRNA":
        _require_all_genes(table, rows["log_fold_change"], p[rows.index])
    lines = _one_row_a_name(rows, names[rows.index], table)
    rows = rows.loc[lines].set_axis(pd.Index(names[lines].to_numpy(), dtype="str"))
    about = pd.DataFrame({table.header[column]: table.text(column) for column in other_ids}, lines)
    taken = _columns_taken(table, columns, name_column, reading)
    notes += [*table.notes, f"{kind}: read as a differential-expression table of {len(rows):,} rows, with {taken}"]
    return Expression(rows, about.reset_index(drop=True), nothing_about(rows.shape[1])).in_order()


def _log2_changes(table: Table, columns: ChangeColumns) -> tuple[pd.Series, str]:
    """The fold changes in log2, and words for what they were."""
    change = table.numbers(columns.change, infinite=True)
    if columns.unit == "ln":
        return change / np.log(2), "natural-log"
    if columns.unit == "log2" or ((change < 0).any() and change.abs().between(0, 0.99, "neither").any()):
        return change, "log2"  # whatever the heading says, no linear change lies between -1 and 0
    with np.errstate(divide="ignore"):
        return np.log2(change.abs()) * np.where(change < 0, -1, 1), "linear"  # a halving is 0.5 or -2


def _p_values(table: Table, column: int) -> pd.Series:
    p = table.numbers(column, bounds=True)
    if len(wrong := p.index[(p < 0) | (p > 1)]):
        raise InputError(f"{table.place(wrong[0], column)}: {p[wrong[0]]:g} is no p-value. Give them as computed.")
    return p


def _numbers(table: Table, column: int | None) -> pd.Series:
    """NaN for a column that the table lacks, and for an infinite value."""
    if column is None:
        return pd.Series(np.nan, table.cells.index)
    return table.numbers(column, infinite=True).replace([np.inf, -np.inf], np.nan)


def _columns_taken(table: Table, columns: ChangeColumns, names: int, unit: str) -> str:
    taken: dict[str, Sequence[int | None]] = {
        "names": [names],
        f"{unit} fold changes": [columns.change],
        "p-values": [columns.p],
        "standard errors": [columns.t if columns.error is None else columns.error],
        "abundance": columns.mean_counts if columns.log_abundance is None else [columns.log_abundance],
    }
    titles = {column: table.header[column] or f"column {column + 1}" for column in table.header}
    shown = {what: [titles.pop(one) for one in found if one is not None] for what, found in taken.items()}
    words = ", ".join(f"{what} from {examples(found)}" for what, found in shown.items() if found)
    if len(groups := table.find_all(["sample2", "sample1"])) == 2 and not table.holds_numbers(groups[0]):  # Cuffdiff
        words += f"; it compares {' against '.join(repr(table.text(column).iloc[0]) for column in groups)}"
    return words + f"; its other columns are {examples(titles.values(), 8)}" * bool(titles)


def _name_columns(table: Table) -> list[int]:
    """The columns that could name the rows, best first: text before numbers, such as Entrez ids."""
    counting, statistics = np.arange(1, len(table.cells) + 1).astype(str), statistic_columns(table)
    found = [
        column
        for column in table.header
        if column not in statistics
        and (words := table.text(column)).nunique() > len(words) / 4
        and (not table.holds_numbers(column) or (words.str.fullmatch(r"\d*|NA").all() and (words != counting).any()))
    ]
    if not found:
        raise InputError(f"{table.name} has no column of names. Save it with its row names, as write.csv does.")
    return sorted(found, key=table.holds_numbers)


def _require_all_genes(table: Table, change: pd.Series, p: pd.Series) -> None:
    """Unchanged genes have p-values all the way up to 1, and changes close to 0. A filter leaves none of them."""
    size = change.abs()
    if len(p) >= 10 and (p > 0.5).mean() < 0.005:
        found = f"only significant genes: {(p > 0.5).sum()} of its {len(p):,} p-values are above 0.5"
    elif len(p) < FEWEST_GENES:
        found = f"only {len(p)} genes, and at least {FEWEST_GENES} are needed"
    elif (size <= size.median() / 4).mean() < 0.005:
        found = f"only genes with large changes: the smallest is {size.min():.2g}"
    elif min((change > 0).mean(), (change < 0).mean()) < 0.005:
        found = f"only genes that {'rise' if change.median() > 0 else 'fall'}"
    else:
        return
    raise InputError(f"{table.name} holds {found}. {_WHOLE_TABLE}")


def _one_row_a_name(rows: pd.DataFrame, names: pd.Series, table: Table) -> pd.Index:
    """The most expressed row of each name, or else the most precise. The most significant would be a biased pick."""
    keys = ["abundance", "error", "size", "z", "log_fold_change"]  # a tie goes to the least significant
    best_first = rows.assign(abundance=-rows["abundance"], size=rows["z"].abs()).sort_values(keys).index
    kept = names[best_first].drop_duplicates().index.sort_values()
    if len(repeated := names[names.duplicated()].unique()):
        table.notes.append(
            f"{table.label}: {len(repeated):,} names are repeated; kept the most expressed row of each (or the most "
            f"precise) and left out {len(rows) - len(kept):,}: {examples(repeated)}"
        )
    return kept
