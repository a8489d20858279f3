"""Labels of genes made from predicted sites, for a study that has no validated ones."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from mirzoo.data.gene_labels import NAME_ALIKE
from mirzoo.errors import InputError, examples
from mirzoo.io.names.genes import GeneIndex
from mirzoo.io.names.mirnas import match_mirnas
from mirzoo.io.names.references import References
from mirzoo.io.tables.opening import Source
from mirzoo.readers.pairs.predictions import read_predictions


def labels_from_predictions(
    genes: Iterable[str],
    confident: Sequence[Source],
    *,
    others: Sequence[Source] = (),
    weak: Sequence[Source] = (),
    with_utr: Iterable[str] | None = None,
    mirna: str | None = None,
    gene_map: Source | None = None,
    balanced: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Make training and test sets of genes from tables of predicted sites, as Parker and Wen do.

    Parameters
    ----------
    confident
        Tables of `mirna, gene` pairs, such as each predictor's conserved sites. A direct target is in all of them.
    others
        Further predictions, such as sites that are not conserved. A gene that only these list is `non-conserved`.
    weak
        Relaxed predictions. They only keep their genes from being `indirect`, which are those in no table.
    with_utr
        The genes that have an annotated 3′ UTR. Others could not have been predicted, so are not `indirect`.
    mirna
        Whose targets to take, if the tables name several miRNAs.
    gene_map
        As for `read_study`, if the tables have other kinds of gene id.
    balanced
        As in the paper, label only a random sample of the indirect genes, as large as the direct set.

    Returns
    -------
    pandas.DataFrame
        One row for each of `genes`, with its `label` and its `set`: `direct` (label 1), `indirect` (label 0),
        `non-conserved`, `indirect, test` or `unclear`.
    """
    genes = pd.Index(list(genes), name="gene")
    index = GeneIndex(genes, references=References(gene_map=gene_map))
    sure, other, faint = (_listing(tables, index, mirna) for tables in (confident, others, weak))
    if not len(sure):
        raise InputError("Labels need at least one table of confident predictions.")
    no_site = ~np.vstack([sure, other, faint]).any(axis=0)
    if with_utr is not None:
        no_site &= _named(index, list(map(str, with_utr)))
    sets = pd.Series("unclear", genes)
    sets[sure.all(axis=0)], sets[other.any(axis=0) & ~sure.any(axis=0)] = "direct", "non-conserved"
    sets[no_site] = "indirect"
    if balanced:
        sets.iloc[np.random.default_rng(seed).permutation(np.flatnonzero(no_site))[sure.all(axis=0).sum() :]] = (
            "indirect, test"
        )
    return pd.DataFrame({"label": sets.map({"direct": 1.0, "indirect": 0.0}), "set": sets})


def _named(genes: GeneIndex, names: list[str]) -> np.ndarray:
    """Whether each gene is among these names. A name with several probes stands for them all."""
    return np.isin(np.arange(len(genes.names)), [gene for found in genes.find_each(names) for gene in found])


def _listing(tables: Sequence[Source], genes: GeneIndex, mirna: str | None) -> np.ndarray:
    """Table × gene: whether the table predicts the gene."""
    listed = []
    for number, source in enumerate(tables if isinstance(tables, list | tuple) else [tables], 1):
        pairs = read_predictions(source)
        name = f"Prediction table {number}" if isinstance(source, pd.DataFrame) else source
        mirnas = pd.Index(pairs["mirna"].unique())
        chosen = mirnas if mirna is None else list(match_mirnas([mirna], mirnas).spelling.values())
        if len(chosen) != 1:
            fault = f"names {len(mirnas):,} miRNAs" if mirna is None else f"does not name {mirna!r}"
            raise InputError(
                f"{name} {fault}: it has {examples(mirnas)}. Say whose targets these are with `mirna=` (--targets-of)."
            )
        targets = pairs["gene"][pairs["mirna"] == chosen[0]]
        listed.append(_named(genes, targets.unique().tolist()))
        if not listed[-1].any():
            raise InputError(
                f"{name} predicts none of the genes ({examples(genes.names)}); it has {examples(targets)}. {NAME_ALIKE}"
            )
    return np.array(listed, bool).reshape(-1, len(genes.names))
