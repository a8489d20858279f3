"""Reading an expression table, and treating its repeated names and missing values."""

from __future__ import annotations

import re

import pandas as pd

from mirzoo.data.names import look_like_features
from mirzoo.data.tables import Source, Table, header_key, is_number, read_table
from mirzoo.errors import InputError, examples

MOST_MISSING_TO_FILL = 0.2
_NAME_HEADER = re.compile(r"(gene|mirna|microrna|mir|mrna|name|symbol|feature|sample|probe|probeset|entrez|id|ref)s?$")
_ANNOTATION_HEADER = re.compile(r"chr|chrom|chromosome|start|end|(effective|gene)?length|(entrez|gene|entrezgene)(id)?")
_SUMMARY = re.compile(r"(grand ?)?totals?|sum|(base|row)?mean|average|median", re.I)
_UNASSIGNED = re.compile(r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)")
_SPREADSHEET_DATE = re.compile(r"\d{1,2}-(Feb|Mar|Apr|Sep|Oct|Nov|Dec)", re.I)


def read_expression(source: Source, *, samples_in: str | None = None, role: str = "expression") -> pd.DataFrame:
    """Read features × samples, with the file's own names and values. `attrs["notes"]` says what was set aside.

    Samples are taken to be in rows only if the header holds miRNA names or gene accessions; `samples_in="rows"` or
    `"columns"` settles it. `role` names a DataFrame in messages.
    """
    if samples_in not in (None, "rows", "columns"):
        raise InputError(f"`samples_in` is {samples_in!r}. Choose 'rows' or 'columns'.")
    table = read_table(source, role, matrix=True)
    name_column = _name_column(table)
    columns = _value_columns(table, name_column)
    names = table.text(name_column)
    for kind, rows in {
        "have no name": names == "",
        "are totals or unassigned reads": names.str.fullmatch(_SUMMARY) | names.str.fullmatch(_UNASSIGNED),
    }.items():
        if rows.any():
            places = examples(names[row] or f"{table.row_word} {row}" for row in rows.index[rows])
            table.notes.append(f"{table.label}: left out {rows.sum():,} rows that {kind}: {places}")
            table.cells = table.cells.drop(rows.index[rows])
    if table.cells.empty:
        raise InputError(f"{table.name} has no named rows. Put each row's name in the first column.")
    if len(dates := names[names.str.fullmatch(_SPREADSHEET_DATE)]):
        table.notes.append(f"{table.label}: {len(dates)} names look like spreadsheet dates: {examples(dates)}")

    values = pd.DataFrame(table.matrix(columns), list(names[table.cells.index]), [table.header[c] for c in columns])
    if samples_in == "rows" or (
        samples_in is None and look_like_features(values.columns) and not look_like_features(values.index)
    ):
        values = values.T
        table.notes.append(f"{table.label}: the samples are in rows")
    values.attrs["notes"] = table.notes
    return values


def drop_repeats(values: pd.DataFrame, kind: str, notes: list[str]) -> pd.DataFrame:
    """Of rows that share a name, keep the most expressed. Sums would count a miRNA once per precursor."""
    if values.index.is_unique:
        return values
    strongest_first = values.mean(axis=1).reset_index(drop=True).sort_values(ascending=False, kind="stable").index
    kept = strongest_first[~values.index[strongest_first].duplicated()].sort_values()
    repeated = values.index[values.index.duplicated()].unique()
    notes.append(
        f"{kind}: {len(repeated):,} names are repeated; kept the row of each with the highest mean and left out "
        f"{len(values) - len(kept):,}: {examples(repeated)}"
    )
    return values.iloc[kept]


def drop_empty_samples(values: pd.DataFrame, kind: str, notes: list[str]) -> pd.DataFrame:
    """Leave out samples that lack over half of the features measured in most samples."""
    usual = values[values.notna().mean(axis=1) >= 0.5]
    empty = (usual.isna().mean() > 0.5).to_numpy()
    if empty.any():
        names = examples(values.columns[empty])
        notes.append(f"{kind}: left out {empty.sum()} samples with most of their values missing: {names}")
    return values.loc[:, ~empty]


def fill_missing(values: pd.DataFrame, kind: str, notes: list[str]) -> pd.DataFrame:
    """Fill a few gaps with the row's mean, which adds nothing to a correlation. Leave out rows with more."""
    sparse = values.isna().mean(axis=1) > MOST_MISSING_TO_FILL
    reason = f"missing in over {MOST_MISSING_TO_FILL:.0%} of the samples"
    if sparse.all():
        raise InputError(f"Every row of the {kind} table is {reason}. Leave out the emptiest samples.")
    if sparse.any():
        notes.append(f"{kind}: left out {sparse.sum():,} rows {reason}: {examples(values.index[sparse])}")
        values = values[~sparse]
    gaps = values.isna()
    if gaps.any(axis=None):
        rows = values.index[gaps.any(axis=1)]
        notes.append(
            f"{kind}: filled {gaps.sum(axis=None):,} missing values in {len(rows):,} rows with the row's mean: "
            f"{examples(rows)}"
        )
        # Clipping keeps a constant row constant in spite of rounding.
        values = values.mask(gaps, values.mean(axis=1).clip(values.min(axis=1), values.max(axis=1)), axis=0)
    return values


def _name_column(table: Table) -> int:
    """The first column if its header says so; else the first of distinct text; else the first if it can be names."""
    first, *rest = table.header
    corner = header_key(table.header[first])
    if _NAME_HEADER.search(corner):
        return first
    if not corner and rest and table.holds_numbers(first) and _NAME_HEADER.search(header_key(table.header[rest[0]])):
        return rest[0]  # after a column of row numbers
    if corner and rest and all(is_number(table.header[column]) for column in rest):
        raise InputError(
            f"{table.name} seems to have no header: it starts with {examples(table.header.values())}. Add a line that "
            "names the samples. If those numbers are their names, head the first column 'name'."
        )
    for column in table.header:
        if not table.holds_numbers(column) and table.text(column).nunique() > len(table.cells) / 2:
            return column
    if corner and table.holds_numbers(first):
        raise InputError(
            f"{table.name} has no column of names: the first, {table.header[first]!r}, holds numbers. Put the names "
            "in the first column (a DataFrame's index). If these numbers are the names, head the column 'name'."
        )
    return first


def _value_columns(table: Table, name_column: int) -> list[int]:
    others = [column for column in table.header if column != name_column]
    annotation = [
        column
        for column in others
        if not table.header[column]
        or _ANNOTATION_HEADER.fullmatch(header_key(table.header[column]))
        or _SUMMARY.fullmatch(table.header[column])
        or not table.holds_numbers(column)
    ]
    if len(annotation) == len(others):
        first = f" ({table.header[others[0]]!r} holds {examples(table.text(others[0]))})" if others else ""
        raise InputError(f"{table.name} has no column of numbers{first}. It needs names, then one column a sample.")
    if annotation:
        titles = examples((table.header[column] or f"column {column + 1}" for column in annotation), 6)
        table.notes.append(f"{table.label}: left out {len(annotation)} columns of text, annotation or totals: {titles}")
    return sorted(set(others) - set(annotation))
