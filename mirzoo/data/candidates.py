"""The candidate pairs of a study, as index arrays and a score matrix."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mirzoo.data.study_tables import StudyTables
from mirzoo.errors import InputError, examples
from mirzoo.io.names.spelling import natural_key

MAX_PAIRS = 2_000_000


class TooManyPairsError(InputError):
    """The study has more than `MAX_PAIRS` candidates. A subset of it can still be fitted."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """Pairs sorted by gene, then miRNA. `edge_gene` indexes `genes` and `edge_mirna` indexes `mirnas`.

    `scores` is edge × source, turned so that higher is stronger, and NaN where a source does not score the pair.
    A pair listed several times has its strongest score. A source with no scores at all gives 1 to the pairs it lists,
    and is left out if that is every pair.
    """

    genes: pd.Index
    mirnas: pd.Index
    sources: tuple[str, ...]
    edge_gene: np.ndarray
    edge_mirna: np.ndarray
    scores: np.ndarray

    def __len__(self) -> int:
        return len(self.edge_gene)

    def names(self) -> pd.DataFrame:
        """One row a pair: `mirna`, `gene`."""
        return pd.DataFrame({"mirna": self.mirnas[self.edge_mirna], "gene": self.genes[self.edge_gene]})

    def take(self, edges: np.ndarray | slice) -> Candidates:
        """These pairs, with only the genes and miRNAs that they have."""
        genes, edge_gene = np.unique(self.edge_gene[edges], return_inverse=True)
        mirnas, edge_mirna = np.unique(self.edge_mirna[edges], return_inverse=True)
        return Candidates(
            self.genes[genes], self.mirnas[mirnas], self.sources, edge_gene, edge_mirna, self.scores[edges]
        )

    def unit_scores(self) -> np.ndarray:
        """Scores clipped at 0 and divided by their source's largest; 0 where absent.

        Clipping would erase a source that is mostly negative, such as turned p-values, so its ranks are used instead.
        """
        scores = self.scores.copy()
        negative = 2 * (scores < 0).sum(axis=0) > np.isfinite(scores).sum(axis=0)
        scores[:, negative] = pd.DataFrame(scores[:, negative]).rank().to_numpy()
        clipped = np.nan_to_num(scores).clip(0)
        top = clipped.max(axis=0)
        return clipped / np.where(top > 0, top, 1)


def find_candidates(study: StudyTables) -> Candidates:
    """List the study's pairs whose gene and miRNA are measured, vary and are asked about."""
    genes = _usable(study.mrna, study.only_genes, "gene")
    mirnas = _usable(_mirna_rows(study), study.only_mirnas, "miRNA")
    rows = study.predictions
    if rows is None:
        rows = pd.DataFrame(columns=["mirna", "gene", "source", "score"])
    if study.judges_all_pairs:
        _check_size(len(genes) * len(mirnas))
    pairs = _scored_pairs(rows, study.directions, genes, mirnas, study.judges_all_pairs)
    _check_size(len(pairs))
    if not len(pairs):
        raise InputError(
            "There are no candidate pairs: no prediction joins a miRNA and a gene that are measured and asked about.\n"
            f"  miRNAs: predicted {examples(rows['mirna'].unique())}; measured {examples(mirnas)}\n"
            f"  genes: predicted {examples(rows['gene'].unique())}; measured {examples(genes)}\n"
            "Use the same kind of name, and the same species, in the predictions and the expression tables."
        )
    return pairs


def predicted_pairs(study: StudyTables) -> Candidates | None:
    """All predicted pairs of genes and miRNAs that vary, asked about or not; None if there are none."""
    if study.predictions is None:
        return None
    genes, mirnas = _usable(study.mrna, None, "gene"), _usable(_mirna_rows(study), None, "miRNA")
    pairs = _scored_pairs(study.predictions, study.directions, genes, mirnas, False)
    return pairs if len(pairs) else None


def _mirna_rows(study: StudyTables) -> pd.DataFrame:
    """Without a miRNA table, a row with no values for each miRNA that has predictions."""
    if not study.infers_mirnas or study.predictions is None:
        return study.mirna
    return pd.DataFrame(index=pd.Index(sorted(study.predictions["mirna"].unique(), key=natural_key)))


def _scored_pairs(
    rows: pd.DataFrame, directions: Mapping[str, str], genes: pd.Index, mirnas: pd.Index, all_pairs: bool
) -> Candidates:
    measured, listed = _listed_pairs(rows, genes, mirnas)
    keys, edge = (np.arange(len(genes) * len(mirnas)), listed) if all_pairs else np.unique(listed, return_inverse=True)
    scores = {}
    source, names = pd.factorize(rows["source"])
    written = rows["score"].to_numpy(float)
    for index, name in enumerate(names):
        own = source == index
        unscored = np.isnan(written[own]).all()
        oriented = written[own & measured] * (-1 if directions.get(name) == "lower" else 1)
        column = np.full(len(keys), np.nan)
        np.fmax.at(column, edge[own[measured]], 1.0 if unscored else oriented)
        if not unscored or np.isnan(column).any():
            scores[name] = column

    matrix = np.column_stack([np.empty((len(keys), 0)), *scores.values()])
    edge_gene, edge_mirna = np.divmod(keys, len(mirnas))
    return Candidates(genes, mirnas, tuple(scores), edge_gene, edge_mirna, matrix).take(slice(None))


def positions_in(known: pd.Index, names: pd.Series) -> np.ndarray:
    """`known.get_indexer(names)`, without its Python string for each of millions of rows."""
    codes, distinct = pd.factorize(names, use_na_sentinel=False)
    return known.get_indexer(distinct)[codes]


def varies(table: pd.DataFrame) -> np.ndarray:
    """Whether each row has more than one value. In a study of fold changes, which has no samples, every row counts."""
    return np.ptp(table.to_numpy(float), axis=1) > 0 if table.shape[1] else np.ones(len(table), bool)


def asked_rows(table: pd.DataFrame, only: tuple[str, ...] | None) -> pd.DataFrame:
    """The rows that a study's `only_genes` or `only_mirnas` leave."""
    return table if only is None else table[table.index.isin(only)]


def _listed_pairs(rows: pd.DataFrame, genes: pd.Index, mirnas: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Which rows join one of these genes and miRNAs, and those rows' places in the gene × miRNA grid."""
    gene, mirna = positions_in(genes, rows["gene"]), positions_in(mirnas, rows["mirna"])
    measured = (gene >= 0) & (mirna >= 0)
    return measured, (gene * len(mirnas) + mirna)[measured]


def _usable(table: pd.DataFrame, only: tuple[str, ...] | None, kind: str) -> pd.Index:
    table = asked_rows(table, only)
    names = table.index[varies(table)]
    if names.empty:
        raise InputError(
            f"There are no candidate pairs: no {kind} {'' if only is None else 'that was asked about '}differs "
            "between the samples. Repression shows only in values that vary."
        )
    return names


def _check_size(pairs: int) -> None:
    if pairs > MAX_PAIRS:
        raise TooManyPairsError(
            f"{pairs:,} candidate pairs are more than the limit of {MAX_PAIRS:,}. Give predictions, or stricter ones, "
            "or ask about fewer features with `study.subset(genes=..., mirnas=...)` (--genes, --mirnas)."
        )
