"""Reading a table of protein levels. Unlike the other tables it keeps its counts and its gaps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.names.genes import GeneIndex
from mirzoo.io.names.samples import match_samples
from mirzoo.io.names.spelling import respelling_note
from mirzoo.io.tables.cells import Table
from mirzoo.readers.expression.cleaning import drop_repeats
from mirzoo.readers.expression.pairing import align_sample_names, orient, usable_samples
from mirzoo.readers.expression.scale import find_scale, to_log_scale
from mirzoo.readers.expression.table import Expression

_LARGEST_USUAL_COUNT = 10_000  # mass spectrometers' intensities are whole numbers too, but in the millions


def prepare_protein(
    protein: Expression, scale: str, mrna: Expression, genes: GeneIndex, sample_table: Table | None, notes: list[str]
) -> tuple[pd.DataFrame, str]:
    """The table under the mRNA table's names for genes and samples, and whether it is `log` or `counts`."""
    if not protein.named_samples:
        raise InputError("The protein table has no sample names. Add a first column that names them.")
    protein = usable_samples(orient(protein, mrna.values.columns, "Protein", notes), "ct", "Protein", notes)
    protein = align_sample_names(protein, mrna, "Protein", sample_table, notes).in_order()
    if sample_table is not None and not protein.values.columns.isin(mrna.values.columns).any():
        _refuse_groups(protein.values.columns, mrna.values.columns, sample_table)
    values = protein.values
    seen = values.to_numpy()[values.notna().to_numpy()]
    if not len(seen):
        raise InputError("The protein table has no values. Check that it is complete.")
    judged = scale == "auto"
    scale = _judge_scale(values, seen) if judged else find_scale(values, scale, "Protein")
    if scale == "counts":
        notes.append(
            f"Protein: {'read' if judged else 'given'} as counts ({seen.min():.4g} to {seen.max():.4g}); not changed"
        )
    else:
        are_intensities = scale == "linear" or (scale == "log" and seen.any() and seen[seen != 0].min() > 5)
        if are_intensities and (zeros := np.sum(seen == 0)):
            notes.append(f"Protein: {zeros:,} intensities of 0 are taken as missing")
            values = values.mask(values == 0)
        values = to_log_scale(values, scale, "Protein", notes, judged)
    protein = replace(protein, values=values.set_axis(_gene_names(protein, genes, notes))).in_order()
    return drop_repeats(protein, "Protein", notes).values, "counts" if scale == "counts" else "log"


def _judge_scale(values: pd.DataFrame, seen: np.ndarray) -> str:
    if (seen >= 0).all() and (seen % 1 == 0).all() and seen.any():
        return "counts" if np.median(seen[seen > 0]) < _LARGEST_USUAL_COUNT else "linear"
    if seen[seen != 0].min(initial=50) > 5 and seen.max() < 50:
        return "log"  # log2 intensities lie where Ct values do
    scale = find_scale(values, "auto", "Protein")
    return "linear" if scale == "counts" else scale


def _refuse_groups(theirs: pd.Index, samples: pd.Index, sample_table: Table) -> None:
    for column, title in sample_table.header.items():
        labels = sample_table.text(column)
        if 2 * len(match_samples(theirs, labels[labels.duplicated()].unique())) > len(theirs):
            raise InputError(
                f"The protein table has a column for each {title!r} of the sample table ({examples(theirs)}), not for "
                f"each sample ({examples(samples)}). Proteins must be measured in the same samples as the genes: give "
                "those values, average the other tables over the same groups, or leave the proteins out."
            )


def _gene_names(protein: Expression, genes: GeneIndex, notes: list[str]) -> list[str]:
    """Each protein's gene, by whichever of its columns of names finds the most; its own name where none is found."""
    own = list(protein.values.index)
    columns = [own, *(column.fillna("").astype("str").tolist() for _, column in protein.about_features.items())]
    found = max(map(genes.find_each, columns), key=lambda each: sum(len(positions) == 1 for positions in each))
    names = [genes.names[each[0]] if len(each) == 1 else name for name, each in zip(own, found, strict=True)]
    notes += respelling_note("Proteins", {old: new for old, new in zip(own, names, strict=True) if old != new})
    if lost := [name for name, each in zip(own, found, strict=True) if len(each) != 1]:
        notes.append(
            f"Protein: {len(lost):,} of {len(own):,} rows have no single gene in the mRNA table: {examples(lost)}. "
            f"{genes.advice(lost) if 2 * len(lost) > len(own) else ''}".rstrip(". ")
        )
    return names
