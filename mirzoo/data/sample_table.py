"""Reading the table that describes the samples."""

from __future__ import annotations

import re

import pandas as pd

from mirzoo.data.names import commonest_spellings, respell_samples, respelling_note, sample_key
from mirzoo.data.tables import MISSING, Source, Table, read_table
from mirzoo.errors import InputError, examples


def read_samples(source: Source, samples: pd.Index, notes: list[str]) -> pd.DataFrame:
    """Read covariates, indexed by whichever column holds the most of the names in `samples`."""
    table = read_table(source, "sample")
    keys = set(samples.map(sample_key))
    name_column = max(table.header, key=lambda column: len(keys & set(table.text(column).map(sample_key))))
    names = table.text(name_column)
    if sample_key(table.header[name_column]) in keys:
        raise InputError(
            f"{table.name} has the sample {table.header[name_column]!r} in its header. It needs one row a sample, "
            "under a line that names the columns, such as 'sample,batch'."
        )
    if keys.isdisjoint(names.map(sample_key)):
        raise InputError(
            f"No column of {table.name} holds the samples' names ({examples(samples)}); the first has "
            f"{examples(names)}. Add a column that names each sample as the expression tables do."
        )
    if len(unnamed := names.index[names == ""]):
        places = examples(f"{table.row_word} {row}" for row in unnamed)
        table.notes.append(f"{table.label}: left out {len(unnamed)} rows that name no sample: {places}")
        table.cells = table.cells.drop(unnamed)
    columns = {column: title for column, title in table.header.items() if column != name_column and title}
    if len(repeated := (titles := pd.Index(columns.values()))[titles.duplicated()]):
        raise InputError(f"{table.name} has more than one column named {examples(repeated)}. Keep one, or rename.")

    covariates = pd.DataFrame(
        {title: _covariate(table, column) for column, title in columns.items()}, table.cells.index
    )
    covariates.index = pd.Index(names[covariates.index].to_numpy(), dtype="str")
    if (copies := covariates.reset_index(allow_duplicates=True).duplicated().to_numpy()).any():
        table.notes.append(
            f"{table.label}: left out {copies.sum()} repeated rows: {examples(covariates.index[copies])}"
        )
        covariates = covariates[~copies]
    spelling = respell_samples(covariates.index, samples)
    notes += table.notes + respelling_note("Sample table", spelling)
    return covariates.rename(index=spelling)


def _covariate(table: Table, column: int) -> pd.Series:
    """Numbers if every value is one, else labels. Codes such as `01` are labels."""
    if table.cells[column].dtype == "category":
        return table.cells[column]
    words = table.text(column)
    if table.holds_numbers(column) and not words.str.fullmatch(r"0\d+").any():
        try:
            return table.numbers(column)
        except InputError as error:  # it matters only if the column is used
            table.notes.append(f"Read as groups, not as numbers: {error}")
    labels = words.mask(words.str.lower().isin(MISSING))
    # Aa and aa are genotypes; Tumour and tumour are one group.
    merged = {
        label: usual
        for label, usual in commonest_spellings(labels).items()
        if label != usual and not re.fullmatch(r"((.)\2)+", label.casefold())
    }
    table.notes += respelling_note(f"Covariate {table.header[column]!r}", merged)
    return labels.replace(merged)
