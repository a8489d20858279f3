"""Labels of genes: 1 for a direct target, 0 for a gene that is not, and none where it is unknown."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from mirzoo.errors import InputError, examples
from mirzoo.io.names.genes import match_genes
from mirzoo.io.names.references import References
from mirzoo.io.tables.cells import MISSING, Table, header_key
from mirzoo.io.tables.opening import Source, read_table

type Labels = Source | pd.Series | Mapping[str, float]

UNKNOWN = -1
FOLDS = 10
FEWEST_OF_A_CLASS = 2
LEAST_FALL = 0.5  # in log2, for a gene to count as falling

_LABEL_COLUMNS = ("label", "labels", "direct", "isdirect", "directtarget", "istarget", "class", "target", "status")
_MEANINGS = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "direct", "target", "positive"], 1.0),
    **dict.fromkeys(["0", "0.0", "false", "no", "indirect", "other", "negative"], 0.0),
    **dict.fromkeys(["nontarget", "non-target", "non_target", "non target"], 0.0),
    **dict.fromkeys([*MISSING, "none", "unknown", "?"], np.nan),
}
NAME_ALIKE = "Name the genes as the expression table does, or give a table of both kinds of name (--gene-map)."


def read_labels(source: Labels, genes: Iterable[str], notes: list[str], gene_map: Source | None = None) -> pd.Series:
    """The label of each of `genes`: 1, 0 or NaN. Genes are taken from the column that names the most of them."""
    if isinstance(source, pd.Series | Mapping):
        source = pd.Series(source).rename("label").rename_axis("gene").reset_index()
    table, genes = read_table(source, "labels"), pd.Index(list(genes))
    column = _label_column(table)
    words = table.text(column).str.casefold()
    if len(unread := words[~words.isin(_MEANINGS)]):
        raise InputError(
            f"{table.place(unread.index[0], column)}: {unread.iloc[0]!r} is no label. Write 1 for a direct target and "
            "0 for a gene that is not, and leave the cell empty if it is unknown."
        )
    values = words.map(_MEANINGS).dropna()
    written = [table.text(other)[values.index] for other in table.header if other != column]
    references = References(gene_map=gene_map)
    matched = [(names, match_genes(names.unique(), genes, references=references)) for names in written]
    names, matches = max(matched, key=lambda found: len(found[1].spelling))
    if not (spelling := matches.spelling):
        raise InputError(
            f"{table.name} labels none of the genes ({examples(genes)}); its labelled rows start with "
            f"{examples(names) or 'nothing'}. {NAME_ALIKE}"
        )
    notes += table.notes + matches.notes("Labels")
    if len(lost := names[~names.isin(spelling)].unique()):
        notes.append(f"Labels: {len(lost):,} labelled genes have no curve: {examples(lost)}")
    by_gene = values.groupby(names.map(spelling))
    if len(torn := by_gene.nunique().loc[lambda kinds: kinds > 1]):
        raise InputError(f"{table.name} gives both labels to {examples(torn.index)}. Keep one row of each.")
    return by_gene.first().reindex(genes).rename("label").rename_axis("gene")


def _label_column(table: Table) -> int:
    if len(table.header) == 1:
        raise InputError(
            f"{table.name} is a plain list, and does not say which genes are no targets. Give the columns 'gene' and "
            "'label' (1 direct target, 0 not). If all other genes are none, name the file after its miRNA, as in "
            "hsa-miR-124-3p.txt, and give it as --predictions (`labels_from_predictions`)."
        )
    named = table.find_all(_LABEL_COLUMNS)
    if not named and len(table.header) == 2 and header_key(table.header[max(table.header)]) not in _MEANINGS:
        named = [max(table.header)]
    if not named:
        raise InputError(
            f"{table.name} has no column of labels; its header is {examples(table.header.values(), 8)}. It needs one "
            "row a gene, under the headings 'gene' and 'label' (1 direct target, 0 not)."
        )
    return named[0]


def match_labels(source: Labels, genes: pd.Index, notes: list[str]) -> np.ndarray:
    """Labels to learn from, with `UNKNOWN` for the genes that have none."""
    label = read_labels(source, genes, notes).fillna(UNKNOWN).to_numpy("int8")
    direct, other = np.sum(label == 1), np.sum(label == 0)
    if min(direct, other) < FEWEST_OF_A_CLASS:
        raise InputError(
            f"The labels mark {direct:,} of the genes as direct targets (1) and {other:,} as not (0), and at least "
            f"{FEWEST_OF_A_CLASS} of each are needed. Genes with no predicted site can serve as 0, as they do with "
            "--predictions (`labels_from_predictions`)."
        )
    return label


def assign_folds(label: np.ndarray) -> np.ndarray:
    """A fold for each labelled gene, and -1 for the rest. They are not stratified, as that would read the labels."""
    fold, labelled = np.full(len(label), -1, "int8"), np.flatnonzero(label != UNKNOWN)
    fold[np.random.default_rng(0).permutation(labelled)] = np.arange(len(labelled)) % FOLDS
    return fold
