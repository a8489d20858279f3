"""From one opened table to its expression values, without the rows that are no genes or miRNAs."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.names.genes import SPREADSHEET_DATE
from mirzoo.io.names.kinds import SUMMARY, look_like_mirnas
from mirzoo.io.tables.cells import UNDETECTED, Table, header_key, is_number
from mirzoo.io.tables.limits import check_size
from mirzoo.io.tables.opening import Source, open_table
from mirzoo.readers.change_columns import is_bare_deseq2, with_deseq2_header
from mirzoo.readers.expression.columns import NAME_HEADER, PROBE_CLASS, Columns, find_columns, isomir_column, unit_of
from mirzoo.readers.expression.table import Expression, about_samples, nothing_about

_UNASSIGNED = (
    r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)"  # HTSeq, STAR
    r"|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique|\*"  # early HTSeq, samtools
)
_CONTROL = r"(POS|NEG)_[A-H](\([\d.]+\))?"
_CT = re.compile(r"(?<![A-Za-z])(C[tq]|c[tq]|(?i:(d+|(delta.?)+|Δ+)c[tq]))(?![a-z\d])")


def open_expression(source: Source, role: str) -> Table:
    """NanoString's files have settings and sample names above their table. HTSeq's and Galaxy's have no header."""
    table = open_table(
        source,
        role,
        matrix=True,
        is_header=lambda cells: header_key("".join(cells[:1])) == "codeclass",
        is_data=lambda rows: _is_a_count(rows) or is_bare_deseq2(rows),
        titles_above=("sampleid", "filename"),
    )
    return table if table.has_header else with_deseq2_header(table)


def from_table(table: Table) -> Expression:
    """Rows and columns stay as the file has them."""
    _choose_header(table)
    columns = find_columns(table)
    names, values, about = _gather(table, columns)
    titles = [table.header[column] for column in columns.values]
    expression = Expression(
        pd.DataFrame(values, names.to_numpy(), titles, copy=False),
        about,
        about_samples(table, columns.values),
        table.notes,
        unit_of(columns.measure),
        _ct_sign(table, columns),
        named_samples=columns.name is not None,
    )
    if (described := len(table.below) - bool(columns.measure)) > 0:
        table.notes.append(f"{table.label}: {described} rows under the header are taken to describe the samples")
    if dates := [name for name in names.tolist() if SPREADSHEET_DATE.fullmatch(name)]:
        table.notes.append(
            f"{table.label}: {len(dates)} names look like gene symbols that a spreadsheet turned into dates: "
            f"{examples(dict.fromkeys(dates))}; 1-Mar and 2-Mar could each be two genes, so restore those"
        )
    expression = _without_other_rows(expression, names, table)
    if isomir_column(table) is not None and columns.sample is None:
        sums = expression.values.groupby(level=0, sort=False).sum(min_count=1)
        table.notes.append(f"{table.label}: summed {len(expression.values):,} isomiRs to {len(sums):,} miRNAs")
        expression = replace(expression, values=sums, about_features=nothing_about(len(sums)))
    region = next((title for title in about if header_key(title) == "mirnaregion"), None)
    if region is not None:
        expression = _sum_isoforms(expression, region, table)
    return expression if columns.sample is None else _widened(expression, table, summed=region is not None)


def _is_a_count(rows: list[list[str]]) -> bool:
    """HTSeq and STAR write a sample's counts with no header."""
    name, *rest = rows[0][:1] + [cell for cell in rows[0][1:] if cell]
    numbers = sum(map(is_number, rest))
    one_sample = numbers == 1 and is_number(rest[-1]) and len(rest) <= 2
    return name == "N_unmapped" or bool(one_sample and name and not NAME_HEADER.search(header_key(name)))


def _choose_header(table: Table) -> None:
    """Where a row of groups stands above the row of sample names, change the two round."""
    titles = list(table.header.values())[1:]
    if table.below and len(set(titles)) < len(titles):
        row = table.below[0] + [""] * max(table.header)
        if len({row[column] for column in table.header}) == len(table.header):
            table.below[0] = ["", *(table.header.get(column, "") for column in range(1, max(table.header) + 1))]
            table.header = {column: row[column] for column in table.header}


def _gather(table: Table, columns: Columns) -> tuple[pd.Series, np.ndarray, pd.DataFrame]:
    """Names by line, values and annotation, from all parts of the file."""
    if gct := re.match(r"#1\.3 +\d+ \d+ (\d+)", " ".join(cell for row in table.above[:2] for cell in row)):
        columns.values[:] = [column for column in columns.values if column > int(gct[1])]  # the rest describe features
    titles = {column: table.header[column] or f"column {column + 1}" for column in columns.text}
    if columns.sample is not None:
        titles = {columns.sample: "sample"} | {c: t for c, t in table.header.items() if header_key(t) == "mirnaregion"}
    names, about = [], []
    values = bytearray()  # grows in place, whereas joining the parts would take twice the memory
    for part in table.parts([columns.name or 0, *columns.values, *titles]):
        names.append(pd.Series("", part.cells.index) if columns.name is None else part.text(columns.name))
        about.append(pd.DataFrame({title: part.text(column) for column, title in titles.items()}, part.cells.index))
        values += part.matrix(columns.values).tobytes()
        # The first lines of a compressed file can give a poor estimate of its size.
        check_size(table.name, sum(map(len, names)), len(columns.values), held=1, named=columns.sample is None)
    all_names = pd.concat(names)
    if columns.name is None:
        all_names[:] = np.arange(1, len(all_names) + 1).astype(str)
    return all_names, np.frombuffer(values).reshape(len(all_names), -1), pd.concat(about, ignore_index=True)


def _without_other_rows(expression: Expression, names: pd.Series, table: Table) -> Expression:
    control = names.str.fullmatch(_CONTROL).to_numpy()
    kinds = [column for title, column in expression.about_features.items() if header_key(title) in PROBE_CLASS]
    if kinds and (endogenous := kinds[0].str.lower().str.startswith("endogenous").to_numpy()).any():  # NanoString
        names = names.str.replace(r"\|[\d.]+$|\s*\(\+\+\+.*", "", regex=True)
        # Housekeeping genes are genes like any other in a panel of genes.
        wanted = kinds[0].str.lower().str.startswith("housekeeping") & (not look_like_mirnas(names[endogenous]))
        control = ~(endogenous | wanted.to_numpy())
        expression = replace(expression, values=expression.values.set_axis(names.to_numpy()))
    reasons = {
        "have no name": (names == "").to_numpy(),
        "are totals or unassigned reads": (names.str.fullmatch(SUMMARY) | names.str.fullmatch(_UNASSIGNED)).to_numpy(),
        "are controls": control,
        "it marks as no miRNAs": _marked_as_no_mirna(expression.about_features),
    }
    for reason, rows in reasons.items():
        if rows.any():
            places = examples(name or f"{table.row_word} {line}" for line, name in names[rows].items())
            table.notes.append(f"{table.label}: left out {rows.sum():,} rows that {reason}: {places}")
    others = np.logical_or.reduce(list(reasons.values()))
    if others.all():
        raise InputError(f"{table.name} has no named rows. Put each row's name in the first column.")
    return expression.rows(np.flatnonzero(~others))


def _marked_as_no_mirna(about: pd.DataFrame) -> np.ndarray:
    """ShortStack counts every cluster of small RNAs, and says Y or N in its column MIRNA."""
    for title, column in about.items():
        if header_key(title) == "mirna" and column.str.fullmatch(r"[YN]\d*", case=False).mean() > 0.5:
            return column.str.fullmatch(r"N\d*", case=False).to_numpy()
    return np.zeros(len(about), bool)


def _sum_isoforms(expression: Expression, region: str, table: Table) -> Expression:
    """The GDC lists every isoform of every precursor, and names the mature miRNA in the region."""
    about = expression.about_features
    mature = about[region].str.extract(r"(MIMAT\d+)")[0]
    if mature.isna().all():
        raise InputError(f"{table.name} has no MIMAT accession in {region!r}. Give the file as the GDC wrote it.")
    table.notes.append(f"{table.label}: summed the isoforms of each mature miRNA; precursor reads are left out")
    if "sample" in about:
        named = replace(expression, values=expression.values.set_axis(mature.to_numpy()))
        return named.rows(np.flatnonzero(mature.notna()))
    values = expression.values.groupby(mature.to_numpy(), sort=False).sum()
    return replace(expression, values=values, about_features=nothing_about(len(values)))


def _widened(expression: Expression, table: Table, summed: bool) -> Expression:
    """From one row a feature and sample to one column a sample."""
    feature, features = pd.factorize(expression.values.index)
    sample, samples = pd.factorize(expression.about_features["sample"])
    check_size(table.name, len(features), len(samples))
    cells = expression.values.iloc[:, 0].groupby([feature, sample])
    values = cells.sum().unstack(fill_value=0) if summed else cells.mean().unstack()
    repeats = 0 if summed else len(feature) - cells.ngroups
    table.notes.append(
        f"{table.label}: has one row a feature and sample" + f"; averaged {repeats:,} repeated rows" * bool(repeats)
    )
    return replace(
        expression,
        values=values.set_axis(features).set_axis(samples.to_numpy(), axis=1),
        about_features=nothing_about(len(features)),
        about_samples=nothing_about(len(samples)),
    )


def _ct_sign(table: Table, columns: Columns) -> str:
    if columns.measure in ("ct", "cq", "crt"):
        return f"its column {table.header[columns.values[0]]!r}"
    titles = [" ".join(row) for row in table.above if not row[0].startswith("!")]
    for words in [table.label, table.header.get(columns.name or 0, ""), *titles]:
        if _CT.search(words):
            return repr(words[:60].strip())
    for column in table.cells[columns.values].select_dtypes(exclude="number").columns[:100]:
        if len(found := table.text(column).loc[lambda words: words.str.lower().isin(UNDETECTED - {"nd", "n.d."})]):
            return f"its cells {found.iloc[0]!r}"
    return ""
