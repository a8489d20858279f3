"""Each miRNA's background: the genes that it is not predicted to target, weighted to resemble its candidates."""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy.stats import rankdata

from mirzoo.data.candidates import Candidates, positions_in, varies
from mirzoo.data.moderation import abundance_classes
from mirzoo.data.study import Study

FEWEST_BACKGROUND_GENES = 20
_FEWEST_REGULATORS_TO_MATCH = 2


@dataclass(frozen=True, eq=False)
class Background:
    """What a study's predictions fix, whatever the miRNA values: found once, and shared by the controls.

    The genes here are all that vary, asked about or not, and the miRNAs are those of `study.pairs`.
    """

    gene_rows: np.ndarray  # in study.mrna
    mirna_rows: np.ndarray  # in study.mirna
    edge_gene: np.ndarray
    edge_mirna: np.ndarray
    edges_by_mirna: np.ndarray
    first_edge: np.ndarray  # of each miRNA, in `edges_by_mirna`
    unpredicted: np.ndarray  # miRNA × gene
    gene_weight: np.ndarray
    count: np.ndarray  # each miRNA's effective number of background genes
    scores: np.ndarray  # edge × source: percentile within the source, 0 where absent, centred
    abundance_class: np.ndarray | None  # of each gene, only where two conditions are compared
    matches_sites: bool  # whether enough miRNAs are predicted for the weights to stand for 3' UTR length

    @property
    def has_background(self) -> np.ndarray:
        return self.count >= FEWEST_BACKGROUND_GENES


_found: WeakKeyDictionary[Candidates, Background] = WeakKeyDictionary()


def find_background(study: Study) -> Background:
    pairs = study.pairs
    if pairs not in _found:
        _found[pairs] = _find_background(study)
    return _found[pairs]


def _find_background(study: Study) -> Background:
    pairs = study.pairs
    gene_rows = np.flatnonzero(varies(study.mrna))
    genes = study.mrna.index[gene_rows]
    unpredicted = np.full((len(pairs.mirnas), len(genes)), study.predictions is not None)
    regulators = np.zeros(len(genes))
    if study.predictions is not None:
        listed = study.predictions[["mirna", "gene"]].drop_duplicates()
        gene, mirna = positions_in(genes, listed["gene"]), positions_in(pairs.mirnas, listed["mirna"])
        regulators += np.bincount(gene[gene >= 0], minlength=len(genes))
        asked = (gene >= 0) & (mirna >= 0)
        unpredicted[mirna[asked], gene[asked]] = False
    if study.other_regulators is not None:
        regulators += study.other_regulators.reindex(genes, fill_value=0).to_numpy()

    weight, classes = _gene_weights(regulators), None
    if study.experiment.compares:
        abundance = study.mrna.mean(axis=1) if study.changes is None else study.changes.genes["abundance"]
        classes = abundance_classes(abundance.to_numpy(float)[gene_rows])
        weight = _matched(weight, classes, len(unpredicted) - unpredicted.sum(axis=0))
    count = np.array([weight[row].sum() ** 2 / max(np.sum(weight[row] ** 2), 1e-9) for row in unpredicted])
    percentile = rankdata(pairs.scores, axis=0, nan_policy="omit") / np.isfinite(pairs.scores).sum(axis=0).clip(1)
    scores = np.nan_to_num(percentile)
    return Background(
        gene_rows=gene_rows,
        mirna_rows=study.mirna.index.get_indexer(pairs.mirnas),
        edge_gene=genes.get_indexer(pairs.genes)[pairs.edge_gene],
        edge_mirna=pairs.edge_mirna,
        edges_by_mirna=np.argsort(pairs.edge_mirna, kind="stable"),
        first_edge=np.r_[0, np.bincount(pairs.edge_mirna, minlength=len(pairs.mirnas)).cumsum()],
        unpredicted=unpredicted,
        gene_weight=weight.astype(np.float32),
        count=count,
        scores=scores - scores.mean(axis=0),
        abundance_class=classes,
        matches_sites=bool(regulators.mean() >= _FEWEST_REGULATORS_TO_MATCH),
    )


def _gene_weights(regulators: np.ndarray) -> np.ndarray:
    """Weights under which background genes have as many predicted regulators as candidates do.

    Genes with many sites (long 3' UTRs) behave differently and are candidates more often. If the counts are negative
    binomial with shape a, a gene with c other regulators is a candidate in proportion to c + a. Counts that vary no
    more than by chance, as with a single miRNA, give equal weights.
    """
    mean, variance = regulators.mean(), regulators.var()
    if variance <= mean:
        return np.ones_like(regulators)
    weight = regulators + mean**2 / (variance - mean)
    return weight / weight.mean()


def _matched(weight: np.ndarray, classes: np.ndarray, candidacies: np.ndarray) -> np.ndarray:
    """The weights, changed so that each class of abundance has the share that it has among candidates.

    A treatment shows most clearly in well-expressed genes, and predicted targets are more often those.
    """
    wanted = np.bincount(classes, candidacies) + 1
    weight = weight * wanted[classes] / np.bincount(classes, weight)[classes]
    return weight / weight.mean()
