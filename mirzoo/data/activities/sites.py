"""What a study's predictions fix, whatever its expression: the families, their sites and their pairs."""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from mirzoo.data.candidates import Candidates, positions_in, predicted_pairs, varies
from mirzoo.data.families import Families, find_families
from mirzoo.data.study import Study

_FEWEST_BACKGROUND_GENES = 20
_FEWEST_REGULATORS = 2
_TOP_SCORE = 4.0  # on the exponential scale: the best 2% of a source count alike
_WEAKEST_SITE = 0.1


@dataclass(frozen=True, eq=False)
class Sites:
    """The genes here are all that vary, and the families all that have a site, whether asked about or not."""

    genes: pd.Index
    families: Families
    strength: np.ndarray  # gene × family: 0 without a site
    regulators: np.ndarray  # of each gene: how many families have a site in it, which follows the length of its 3' UTR
    pairs: Candidates  # the family–gene pairs to judge
    pair_of_edge: np.ndarray  # for each of `study.pairs`
    asked: np.ndarray  # the position in `families` of each of `pairs.mirnas`
    pair_gene: np.ndarray  # the position in `genes` of each pair's gene
    has_background: np.ndarray  # of each family: whether enough genes lack its sites to compare with

    @property
    def shows_utr_length(self) -> bool:
        """Whether enough families are predicted for a gene's count of them to stand for its 3' UTR."""
        return bool(self.regulators.mean() >= _FEWEST_REGULATORS)


_found: WeakKeyDictionary[Candidates, Sites] = WeakKeyDictionary()


def find_sites(study: Study) -> Sites:
    """Found once for a study, and shared by its controls."""
    if study.pairs not in _found:
        _found[study.pairs] = _find_sites(study)
    return _found[study.pairs]


def _find_sites(study: Study) -> Sites:
    genes, predicted = study.mrna.index[varies(study.mrna)], predicted_pairs(study)
    mirnas = study.pairs.mirnas if predicted is None else predicted.mirnas.union(study.pairs.mirnas, sort=False)
    families = find_families(mirnas, predicted, study.seeds)
    strength = np.zeros((len(genes), len(families.names)), np.float32)
    if predicted is not None:
        sites, _ = _by_family(predicted, families)
        cells = genes.get_indexer(sites.genes)[sites.edge_gene], _positions(sites, families)[sites.edge_mirna]
        strength[cells] = _WEAKEST_SITE + (site_scores(sites.scores).mean(axis=1) if sites.sources else 0)
    pairs, pair_of_edge = _by_family(study.pairs, families)
    return Sites(
        genes=genes,
        families=families,
        strength=strength,
        regulators=np.count_nonzero(strength, axis=1) + _unmeasured_regulators(study, genes, mirnas),
        pairs=pairs,
        pair_of_edge=pair_of_edge,
        asked=_positions(pairs, families),
        pair_gene=genes.get_indexer(pairs.genes)[pairs.edge_gene],
        has_background=strength.any(axis=0) & (np.sum(strength == 0, axis=0) >= _FEWEST_BACKGROUND_GENES),
    )


def site_scores(scores: np.ndarray) -> np.ndarray:
    """Pair × source, from 0 for a pair that the source does not score to 1 for its best.

    Only ranks are used, so any kind of score will do. They are spread like an exponential variable, since repression
    rises most steeply among the best sites.
    """
    percentile = rankdata(scores, axis=0, nan_policy="omit") / (np.isfinite(scores).sum(axis=0) + 1)
    spread = np.minimum(-np.log1p(-np.nan_to_num(percentile)), _TOP_SCORE)
    return spread / spread.max(axis=0, initial=1e-9)


def _by_family(pairs: Candidates, families: Families) -> tuple[Candidates, np.ndarray]:
    """The family–gene pairs, each with its members' best scores; and which of them each of `pairs` belongs to."""
    family = families.of_mirna[families.mirnas.get_indexer(pairs.mirnas)][pairs.edge_mirna]
    keys, merged = np.unique(pairs.edge_gene.astype(np.int64) * len(families.names) + family, return_inverse=True)
    scores = np.full((len(keys), len(pairs.sources)), np.nan)
    for best, own in zip(scores.T, pairs.scores.T, strict=True):
        np.fmax.at(best, merged, own)
    gene, family = np.divmod(keys, len(families.names))
    return Candidates(pairs.genes, families.names, pairs.sources, gene, family, scores).take(slice(None)), merged


def _positions(pairs: Candidates, families: Families) -> np.ndarray:
    return families.names.get_indexer(pairs.mirnas)


def _unmeasured_regulators(study: Study, genes: pd.Index, measured: pd.Index) -> np.ndarray:
    count = np.zeros(len(genes), int)
    if study.predictions is not None:
        rows = study.predictions[positions_in(measured, study.predictions["mirna"]) < 0]
        gene = positions_in(genes, rows.drop_duplicates(["mirna", "gene"])["gene"])
        count += np.bincount(gene[gene >= 0], minlength=len(genes))
    if study.other_regulators is not None:
        count += study.other_regulators.reindex(genes, fill_value=0).to_numpy(int)
    return count
