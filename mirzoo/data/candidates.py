"""The candidate pairs of a study, as index arrays and a score matrix."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from mirzoo.data.study import Study


@dataclass(frozen=True, eq=False)
class Candidates:
    """Pairs sorted by gene, then miRNA. `edge_gene` indexes `genes` and `edge_mirna` indexes `mirnas`.

    `scores` is edge × source, turned so that higher is stronger, and NaN where a source does not list the pair.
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

    def unit_scores(self) -> np.ndarray:
        """Scores clipped at 0 and divided by their source's largest; 0 where absent."""
        clipped = np.nan_to_num(self.scores).clip(0)
        top = clipped.max(axis=0)
        return clipped / np.where(top > 0, top, 1)


def find_candidates(study: Study) -> Candidates:
    """List the study's pairs whose gene and miRNA are measured, vary and are asked about."""
    genes, mirnas = _usable(study.mrna, study.only_genes), _usable(study.mirna, study.only_mirnas)
    rows = study.predictions
    if rows is None:
        rows = pd.DataFrame(columns=["mirna", "gene", "source", "score"])
    gene, mirna = genes.get_indexer(rows["gene"]), mirnas.get_indexer(rows["mirna"])
    measured = (gene >= 0) & (mirna >= 0)
    listed = (gene * len(mirnas) + mirna)[measured]
    every_pair = study.predictions is None or study.candidates == "all"
    keys = np.arange(len(genes) * len(mirnas)) if every_pair else np.unique(listed)

    source, sources = pd.factorize(rows["source"])
    sign = np.array([-1.0 if study.directions.get(name) == "lower" else 1.0 for name in sources])
    scores = np.full((len(keys), len(sources)), np.nan)
    oriented = rows["score"].to_numpy(float) * sign[source]
    np.fmax.at(scores, (np.searchsorted(keys, listed), source[measured]), oriented[measured])

    used_genes, edge_gene = np.unique(keys // len(mirnas), return_inverse=True)
    used_mirnas, edge_mirna = np.unique(keys % len(mirnas), return_inverse=True)
    return Candidates(genes[used_genes], mirnas[used_mirnas], tuple(sources), edge_gene, edge_mirna, scores)


def _usable(table: pd.DataFrame, only: tuple[str, ...] | None) -> pd.Index:
    varies = np.ptp(table.to_numpy(float), axis=1) > 0
    return table.index[varies if only is None else varies & table.index.isin(only)]
