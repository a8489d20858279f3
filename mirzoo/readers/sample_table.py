"""Reading the table that describes the samples."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.names.samples import match_samples, match_without_additions
from mirzoo.io.names.spelling import commonest_spellings, respelling_note
from mirzoo.io.tables.cells import MISSING, NOT_MEASURED, Table, header_key, is_number
from mirzoo.io.tables.dialect import split
from mirzoo.io.tables.files import first_lines, read_lines
from mirzoo.io.tables.limits import MAX_COLUMNS
from mirzoo.io.tables.opening import Source, open_table, read_table
from mirzoo.readers.expression.table import Expression, about_samples

_ABOUT_A_FILE = ("fileid", "filename", "datacategory", "datatype")  # the GDC's sheet has one row a file
_TCGA_GAP = r"\[(not [a-z ]+|unknown|discrepancy|pending|completed)\]|'--"
_NAMES_GROUPS = re.compile(
    r".*(patient|subject|donor|individual|participant|animal|mouse|pair|case|batch|plate)(id)?|.*id"
)
_GENOTYPE = r"wt|wild.?type|het\w*|\+/\+|control|ctrl|flox\w*"


def open_samples(source: Source) -> Table:
    """A sample table, or the descriptions of the samples in a GEO series matrix."""
    if not isinstance(source, str | Path) or "!Series_" not in "".join(first_lines(Path(source).expanduser(), 1)):
        return open_table(source, "sample").whole(MAX_COLUMNS)
    rows = [split(line, "\t") for line in read_lines(source) if line.startswith("!Sample_")]
    accessions = next((row[1:] for row in rows if row[0] == "!Sample_geo_accession"), [])
    about = about_samples(Table(str(source), {}, pd.DataFrame(), above=rows), list(range(1, len(accessions) + 1)))
    return replace(read_table(about.set_axis(pd.Index(accessions, name="accession")), "sample"), name=str(source))


def describe_samples(table: Table | None, expressions: list[Expression], notes: list[str]) -> pd.DataFrame | None:
    """The sample table's covariates, then those that came with the expression tables, which share their samples."""
    names = expressions[0].values.columns
    described = None if table is None else _read_samples(table, names, notes)
    for expression in expressions:
        about = expression.about_samples.drop(columns=[] if described is None else described.columns, errors="ignore")
        if about.shape[1]:
            own = _read_samples(read_table(about.set_axis(names.rename("")), "annotation"), names, notes)
            described = own if described is None else described.join(own, how="outer")
    return described


def _read_samples(table: Table, samples: pd.Index, notes: list[str]) -> pd.DataFrame:
    """Covariates, indexed by whichever column holds the most of the names in `samples`."""
    matches = {column: match_samples(samples, table.text(column).unique(), by_patient=True) for column in table.header}
    if not any(matches.values()):
        matches = {column: match_without_additions(samples, table.text(column).unique()) for column in table.header}
    name_column = max(matches, key=lambda column: len(matches[column]))
    names, matched = table.text(name_column), matches[name_column]
    in_header = match_samples(table.header.values(), samples)
    if len(in_header) > max(2, len(matched)) or match_samples([table.header[name_column]], samples):
        raise InputError(
            f"{table.name} has samples in its header ({examples(in_header)}). It "
            "needs one row a sample, under a line that names the columns, such as 'sample,batch'."
        )
    if not matched:
        raise InputError(
            f"No column of {table.name} holds the samples' names ({examples(samples)}); the first has "
            f"{examples(names)}. Add a column that names each sample as the expression tables do."
        )
    if len(unnamed := names.index[names == ""]):
        places = examples(f"{table.row_word} {row}" for row in unnamed)
        table.notes.append(f"{table.label}: left out {len(unnamed)} rows that name no sample: {places}")
        table = replace(table, cells=table.cells.drop(unnamed))
    columns = {
        column: title
        for column, title in table.header.items()
        if column != name_column and title and header_key(title) not in _ABOUT_A_FILE
    }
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
    used = covariates.index.isin(list(matched.values()))
    if len(clashes := covariates.index[used & covariates.index.duplicated()].unique()):
        raise InputError(
            f"{table.name} has repeated sample names with different entries: {examples(clashes)}. Keep one of each."
        )
    notes += table.notes + respelling_note("Sample table", {row: name for name, row in matched.items() if row != name})
    if len(spare := covariates.index[~used]):
        notes.append(f"Sample table: left out {len(spare):,} rows without paired expression: {examples(spare)}")
    return covariates[used].loc[list(matched.values())].set_axis(pd.Index(list(matched), dtype="str"))


def _covariate(table: Table, column: int) -> pd.Series:
    """Numbers if every value is one, else labels. Codes such as `01` are labels."""
    if table.cells[column].dtype == "category":
        return table.cells[column]
    words, title = table.text(column), table.header[column]
    if (gaps := words.str.fullmatch(_TCGA_GAP, case=False) | _is_stray_text(words, title)).any():
        where = table.place(words.index[gaps][0], column).removeprefix(table.name)
        table.notes.append(
            f"{table.label}{where}: {examples(words[gaps].unique())} read as missing ({gaps.sum():,} cells)"
        )
        words = words.mask(gaps, "")
        table = replace(table, cells=words.to_frame(column))
    if table.holds_numbers(column) and not words.str.fullmatch(r"0\d+").any():
        try:
            return table.numbers(column)
        except InputError as error:  # it matters only if the column is used
            table.notes.append(f"Read as groups, not as numbers: {error}")
    labels = words.mask(words.str.lower().isin(MISSING - {"null"} if _null_is_a_group(words, title) else MISSING))
    # Aa and aa are genotypes; Tumour and tumour are one group.
    merged = {
        label: usual
        for label, usual in commonest_spellings(labels).items()
        if label != usual and not re.fullmatch(r"((.)\2)+", label.casefold())
    }
    table.notes += respelling_note(f"Covariate {title!r}", merged)
    return labels.replace(merged)


def _is_stray_text(words: pd.Series, title: str) -> pd.Series:
    """Which cells hold text, such as `unknown` or `>89`, among numbers that are too varied to name groups."""
    is_measured = words.isin([word for word in words.unique() if is_number(word)])
    is_text = ~is_measured & ~words.str.lower().isin(NOT_MEASURED)
    distinct = words[is_measured].nunique()
    too_many_for_groups = distinct > 10 or distinct >= max(4, 0.6 * is_measured.sum())
    names_groups = _NAMES_GROUPS.fullmatch(header_key(title)) or words.str.fullmatch(r"0\d+").any()
    return is_text & (too_many_for_groups and not names_groups and words[is_text].nunique() < distinct / 2)


def _null_is_a_group(words: pd.Series, title: str) -> bool:
    """`null` is a knock-out in a column of genotypes, or beside just one other group. Elsewhere it is a gap."""
    others = words[~words.str.lower().isin(MISSING)]
    return "geno" in header_key(title) or others.nunique() == 1 or others.str.fullmatch(_GENOTYPE, case=False).any()
