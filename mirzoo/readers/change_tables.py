"""Reading the differential-expression tables of DESeq2, edgeR and limma."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mirzoo.data.changes import z_from_p
from mirzoo.errors import InputError, examples
from mirzoo.io.tables.cells import Table, header_key
from mirzoo.readers.expression.table import Expression, nothing_about

FEWEST_GENES = 100
# Headers, best first, in lower case and without punctuation.
_CHANGE = ("log2foldchange", "logfc", "log2fc", "logfoldchange")
_P_VALUE = ("pvalue", "pval", "p")
_ADJUSTED = ("padj", "fdr", "adjpval", "adjpvalue", "qvalue", "svalue")
_ERROR = ("lfcse", "stderr")
_LOG_ABUNDANCE = ("logcpm", "aveexpr")
_MEAN_COUNT = ("basemean",)
_KNOWN = (*_CHANGE, *_P_VALUE, *_ADJUSTED, *_ERROR, *_LOG_ABUNDANCE, *_MEAN_COUNT)
_WHOLE_TABLE = (
    "Targets are judged against all the other genes, changed or not, so export every row: results(dds) in DESeq2, "
    "topTags(test, n=Inf) in edgeR, topTable(fit, coef, n=Inf) in limma."
)


def holds_changes(table: Table) -> bool:
    """Whether the header is that of a differential-expression table, not of one with a column a sample."""
    keys = [header_key(title) for title in table.header.values()]
    tested = not {*_P_VALUE[:2], *_ADJUSTED}.isdisjoint(keys)
    return not set(_CHANGE).isdisjoint(keys) or (tested and not {*_LOG_ABUNDANCE, *_MEAN_COUNT}.isdisjoint(keys))


def refuse_mixed(genes: bool, mirnas: bool | None, **about_samples: object) -> None:
    """Given which tables hold changes (None for no table), refuse one of each kind, and options that need samples."""
    if mirnas is not None and genes != mirnas:
        changes, samples = ("mRNA", "miRNA") if genes else ("miRNA", "mRNA")
        raise InputError(
            f"The {changes} table holds fold changes, and the {samples} table one column a sample. Give two "
            "differential-expression tables, or two expression tables."
        )
    if given := [f"--{name}" for name, value in about_samples.items() if value is not None]:
        raise InputError(f"Differential-expression tables have no samples, so {' and '.join(given)} cannot be used.")


def read_changes(table: Table, kind: str, notes: list[str]) -> Expression:
    """The columns `log_fold_change, z, error, abundance` in place of samples. `kind` is `mRNA` or `miRNA`."""
    table = table.whole()
    change, p = _changes_and_p_values(table)
    z = z_from_p(p.to_numpy(), change.to_numpy())
    error = _first(table, _ERROR).fillna((change / _first(table, ["t"]).replace(0, np.nan)).abs())
    abundance = _first(table, _LOG_ABUNDANCE).fillna(np.log2(_first(table, _MEAN_COUNT).clip(0) + 1))
    rows = pd.DataFrame({"log_fold_change": change, "z": z, "error": error, "abundance": abundance})

    name_column, *other_ids = _name_columns(table)
    names = table.text(name_column)
    for reason, dropped in {"have no name": names.isin(["", "NA"]), "were not tested": rows["z"].isna()}.items():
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
    notes += [*table.notes, f"{kind}: read as a differential-expression table of {len(rows):,} rows"]
    return Expression(rows, about.reset_index(drop=True), nothing_about(rows.shape[1])).in_order()


def _changes_and_p_values(table: Table) -> tuple[pd.Series, pd.Series]:
    if table.find(_CHANGE) is None:
        raise InputError(
            f"{table.name} looks like a differential-expression table, but has no single column of fold changes "
            f"(log2FoldChange or logFC) among {examples(table.header.values(), 10)}. Export the test of one contrast."
        )
    if (column := table.find(_P_VALUE)) is None:
        raise InputError(
            f"{table.name} has fold changes but no column of unadjusted p-values (pvalue, PValue or P.Value), so large "
            "changes cannot be told from noisy ones. Export the table with all its columns."
        )
    p = table.numbers(column)
    if len(wrong := p.index[(p < 0) | (p > 1)]):
        raise InputError(f"{table.place(wrong[0], column)}: {p[wrong[0]]:g} is no p-value. Give them as computed.")
    return _first(table, _CHANGE), p


def _first(table: Table, keys: Iterable[str]) -> pd.Series:
    """The numbers of the first of these columns that the table has; NaN if it has none."""
    column = table.find(list(keys))
    return pd.Series(np.nan, table.cells.index) if column is None else table.numbers(column)


def _name_columns(table: Table) -> list[int]:
    """The columns that could name the rows, best first: text before numbers, such as Entrez ids."""
    counting = np.arange(1, len(table.cells) + 1).astype(str)
    found = [
        column
        for column, title in table.header.items()
        if header_key(title) not in _KNOWN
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
