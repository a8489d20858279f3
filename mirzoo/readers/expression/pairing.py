"""Finding the samples that the mRNA table and another have in common."""

from __future__ import annotations

from itertools import product

import numpy as np
import pandas as pd

from mirzoo.data.trouble import few_shared_samples
from mirzoo.data.validation import MIN_SAMPLES, shared_samples
from mirzoo.errors import InputError, examples
from mirzoo.io.names.kinds import is_mirna, look_like_mirnas
from mirzoo.io.names.samples import is_barcode, match_samples, match_without_additions
from mirzoo.io.names.spelling import respelling_note
from mirzoo.io.tables.cells import Table
from mirzoo.readers.expression.cleaning import drop_empty_samples
from mirzoo.readers.expression.table import Expression

_MOST_SAMPLES_IN_ROWS = 20_000  # more rows than this are features


def pair_samples(
    mrna: Expression,
    mirna: Expression,
    scales: tuple[str, str],
    sample_table: Table | None,
    may_turn_mrna: bool,
    notes: list[str],
) -> tuple[Expression, Expression]:
    """Both tables with their shared samples as columns, named as in the mRNA table."""
    if mrna.values.shape == mirna.values.shape and mrna.values.equals(mirna.values):
        mrna, mirna = _split(mrna, notes)
    elif not (mrna.named_samples and mirna.named_samples):
        raise InputError(
            f"The {'miRNA' if mrna.named_samples else 'mRNA'} table has no sample names, and samples are never paired "
            "by position. Add a first column that names them."
        )
    else:
        turn_mrna, turn_mirna = _best_turns(mrna.values, mirna.values, may_turn_mrna)
        mrna, mirna = (
            _transposed(mrna, "mRNA", notes) if turn_mrna else mrna,
            _transposed(mirna, "miRNA", notes) if turn_mirna else mirna,
        )
    mrna, mirna = usable_samples(mrna, scales[0], "mRNA", notes), usable_samples(mirna, scales[1], "miRNA", notes)
    if look_like_mirnas(mrna.values.index) and not look_like_mirnas(mirna.values.index):
        raise InputError(
            f"The mRNA table holds miRNAs ({examples(mrna.values.index)}) and the miRNA table "
            f"{examples(mirna.values.index)}. Swap the two."
        )
    mirna = align_sample_names(mirna, mrna, "miRNA", sample_table, notes)
    shared = shared_samples(mrna.values.columns, mirna.values.columns, notes)
    notes += few_shared_samples(len(shared), mrna.values.shape[1], mirna.values.shape[1])
    return mrna.samples(shared), mirna.samples(shared)


def orient(expression: Expression, samples: pd.Index, kind: str, notes: list[str]) -> Expression:
    """Transpose a table if its rows, and not its columns, are named like these samples."""
    across, down = (_overlap(labels, samples) for labels in (expression.values.columns, expression.values.index))
    return _transposed(expression, kind, notes) if down >= MIN_SAMPLES > across else expression


def _transposed(expression: Expression, kind: str, notes: list[str]) -> Expression:
    notes.append(f"{kind}: turned the table, so that its samples match the other table's")
    return expression.transposed()


def usable_samples(expression: Expression, scale: str, kind: str, notes: list[str]) -> Expression:
    """Without the samples that are empty or are unassigned reads. Repeated names are refused."""
    names = expression.values.columns
    if names.has_duplicates:
        repeated = examples(names[names.duplicated()].unique())
        raise InputError(f"The {kind} table has repeated sample names: {repeated}. Keep one of each, or rename.")
    if (unassigned := names.str.match(r"Undetermined(_S0|$)")).any():
        notes.append(f"{kind}: left out {examples(names[unassigned])}, the reads that belong to no sample")
        expression = expression.columns(np.flatnonzero(~unassigned))
    return (
        expression if scale == "ct" else drop_empty_samples(expression, kind, notes)
    )  # a missing Ct means 'not detected'


def align_sample_names(
    other: Expression, mrna: Expression, kind: str, sample_table: Table | None, notes: list[str]
) -> Expression:
    """Give the other table's samples the mRNA table's names: by name, or else by GEO title or the sample table."""
    theirs, ours = other.values.columns, mrna.values.columns
    matched = match_samples(theirs, ours)
    if len(matched) < MIN_SAMPLES:
        links = {"their titles": _by_title(other, mrna), "the sample table": _by_table(theirs, ours, sample_table)}
        links["their names, less what all of them start or end with"] = match_without_additions(theirs, ours)
        way = max(links, key=lambda way: len(links[way]))
        if len(links[way]) > len(matched):
            matched = links[way]
            notes.append(f"{kind} samples: paired with the mRNA samples through {way}")
    changes = {old: new for old, new in matched.items() if old != new}
    notes += respelling_note(f"{kind} samples", changes)
    if any(map(is_barcode, changes)):
        notes.append(
            f"{kind} samples: TCGA barcodes are paired by patient and sample type; of several aliquots, the first "
            "vial's latest plate is used"
        )
    return other.renamed(changes)


def _split(joint: Expression, notes: list[str]) -> tuple[Expression, Expression]:
    # Gene symbols such as MIR21 have no dash.
    mirnas = np.array([is_mirna(name) and not (name.isalnum() and name[3].isdigit()) for name in joint.values.index])
    if mirnas.all() or not mirnas.any() or (~mirnas).sum() < mirnas.sum() / 4:
        raise InputError("The mRNA and miRNA tables are the same. Give one table of genes and one of miRNAs.")
    notes.append(f"One table holds both: {mirnas.sum():,} rows are named like miRNAs, and the rest are taken as genes")
    return joint.rows(np.flatnonzero(~mirnas)), joint.rows(np.flatnonzero(mirnas))


def _best_turns(mrna: pd.DataFrame, mirna: pd.DataFrame, may_turn_mrna: bool) -> tuple[int, int]:
    labels = [(table.columns, table.index) for table in (mrna, mirna)]
    if (straight := _overlap(mrna.columns, mirna.columns)) > min(mrna.shape[1], mirna.shape[1]) / 2:
        return 0, 0
    overlap = {
        (first, second): _overlap(labels[0][first], labels[1][second])
        for first, second in product(range(1 + may_turn_mrna), (0, 1))
    }
    if straight:  # genes and miRNAs with the same names, such as numbers, are not samples
        overlap.pop((1, 1), None)
    return max(overlap, key=overlap.__getitem__)


def _overlap(names: pd.Index, others: pd.Index) -> int:
    return 0 if max(len(names), len(others)) > _MOST_SAMPLES_IN_ROWS else len(match_samples(names, others))


def _by_title(other: Expression, mrna: Expression) -> dict[str, str]:
    """GEO gives a sample another accession in each series, but mostly the same title."""

    def titled(expression: Expression) -> dict[str, str]:
        names = expression.values.columns
        titles = expression.about_samples.get("title", pd.Series(names)).astype("str").fillna("")
        return dict(zip(titles, names, strict=True)) if titles.is_unique else {}

    theirs, ours = titled(other), titled(mrna)
    return {theirs[one]: ours[partner] for one, partner in match_samples(theirs, ours).items()}


def _by_table(theirs: pd.Index, ours: pd.Index, table: Table | None) -> dict[str, str]:
    """Through a sample table that has a column for each table's names."""
    if table is None:
        return {}

    def by_row(names: pd.Index) -> pd.Series:
        columns = [table.text(column) for column in table.header]
        found = (column.map(match_samples(column, names)).dropna().drop_duplicates(keep=False) for column in columns)
        return max(found, key=len)

    rows = pd.concat([by_row(theirs), by_row(ours)], axis=1).dropna()
    return dict(rows.to_numpy().tolist())
