"""Each pair's association, measured against the same miRNA's with genes that it is not predicted to target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtrit
from scipy.stats import rankdata

from mirzoo.data.candidates import Candidates, varies
from mirzoo.data.moderation import abundance_classes, trended_variance_prior, usual_change_variance, variance_prior
from mirzoo.data.robust.null import MOST_DF, Null, fit_null
from mirzoo.data.study import Study

FEWEST_BACKGROUND_GENES = 20
FEWEST_SAMPLES_FOR_MOMENTS = 8
# The scale on which a comparison's ranks are put. Its tails are as heavy as indirect effects make those of fold
# changes, so that a shift on it resembles repression. On a normal scale, true targets bunch up and look weak.
COMPARISON_NULL = Null(7.0, 0.85)
_FEWEST_REGULATORS_TO_MATCH = 2
_CELLS_AT_ONCE = 2**17
# The null is fitted to a sample of the genes. Which ones are in a rough sample moves its scale by about 1%.
_CELLS_FOR_NULL, _CELLS_FOR_ROUGH_NULL = 2**22, 2**18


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
    unpredicted: np.ndarray  # miRNA × gene
    gene_weight: np.ndarray
    count: np.ndarray  # each miRNA's effective number of background genes
    scores: np.ndarray  # edge × source: percentile within the source, 0 where absent, centred
    abundance_class: np.ndarray | None  # of each gene, only where two conditions are compared
    matches_sites: bool  # whether enough miRNAs are predicted for the weights to stand for 3' UTR length

    @property
    def has_background(self) -> np.ndarray:
        return self.count >= FEWEST_BACKGROUND_GENES


class Standardised(NamedTuple):
    u: np.ndarray
    null: Null
    by_rank: bool
    df: float  # the samples left, plus what the other genes' variances are worth
    product: np.ndarray  # of each pair's two rows
    spread: np.ndarray  # of each miRNA's null, where 1 is chance


_found: WeakKeyDictionary[Candidates, Background] = WeakKeyDictionary()


def find_background(study: Study) -> Background:
    pairs = study.pairs
    if pairs not in _found:
        _found[pairs] = _find_background(study)
    return _found[pairs]


def standardise(genes: np.ndarray, mirnas: np.ndarray, background: Background, rough: bool = False) -> Standardised:
    """Turn the candidates' correlations into scores that follow one centred Student-t where nothing is repressed.

    Both tables have a column per degree of freedom left. `genes` are in the data's units and `mirnas` of length 1 or 0.
    A miRNA with too few background genes is measured against its positive associations, which repression cannot cause.
    With a contrast, the last column is the difference between its groups.
    """
    n, has_background = genes.shape[1], background.has_background
    square = np.vecdot(genes, genes)
    gene_varies, mirna_varies = square > 0, mirnas.any(axis=1)
    classes = background.abundance_class
    prior_square: float | np.ndarray
    if classes is None:
        prior_df, prior_square = variance_prior(square[gene_varies], n)
    else:
        within = np.vecdot(genes[:, :-1], genes[:, :-1])
        prior_df, prior_square = trended_variance_prior(within, n - 1, classes)
        df = n - 1 + prior_df
        prior_square += df * usual_change_variance(genes[:, -1], gene_varies * (within + prior_square) / df)
    length = np.sqrt(square + prior_square)
    genes = genes / length[:, None]
    gene_weight = background.gene_weight * gene_varies
    # With few samples or a treatment, one component rules every gene, and a background is far from bell-shaped.
    by_rank = (n < FEWEST_SAMPLES_FOR_MOMENTS or classes is not None) and bool(has_background.any())
    z_edge, rank_score = np.empty((2, len(background.edge_gene)))
    total, total_square, first, second = np.empty((4, len(mirnas)))
    stride = -(-len(genes) * len(mirnas) // (_CELLS_FOR_ROUGH_NULL if rough else _CELLS_FOR_NULL))
    z_sample, weight_sample = np.empty((2, len(mirnas), len(genes[::stride])), np.float32)
    bounds = np.searchsorted(background.edge_mirna[background.edges_by_mirna], np.arange(len(mirnas) + 1))

    step = max(_CELLS_AT_ONCE // len(genes), 4)
    for start in range(0, len(mirnas), step):
        rows = slice(start, min(start + step, len(mirnas)))
        z = fisher_z(mirnas[rows] @ genes.T, n + prior_df)
        weight = background.unpredicted[rows] * gene_weight
        lacking = ~has_background[rows]
        weight[lacking] = z[lacking] > 0
        weight[~mirna_varies[rows]] = 0
        weighted = weight * z
        total[rows], total_square[rows] = weight.sum(axis=1), np.vecdot(weight, weight)
        first[rows], second[rows] = weighted.sum(axis=1), np.vecdot(weighted, z)
        z_sample[rows], weight_sample[rows] = z[:, ::stride], weight[:, ::stride]
        edges = background.edges_by_mirna[bounds[rows.start] : bounds[rows.stop]]
        cells = background.edge_mirna[edges] - start, background.edge_gene[edges]
        z_edge[edges] = z[cells]
        if by_rank:
            rank_score[edges] = _normal_scores(z, weight, cells)

    count = total**2 / np.maximum(total_square, 1e-9)
    total, has_background = np.maximum(total, 1e-9), has_background & (count > 2)
    centre, spread = _centre_and_spread(first / total, second / total, count, has_background)
    u = (z_edge - centre[background.edge_mirna]) / spread[background.edge_mirna]
    null = Null(MOST_DF, 1.0)
    if by_rank and classes is not None:
        null, rank_score = COMPARISON_NULL, _on_comparison_scale(rank_score)
    if by_rank:
        u = np.where(has_background[background.edge_mirna], rank_score, u)
    elif weight_sample.any():
        u_sample = (z_sample - centre[:, None].astype(np.float32)) / spread[:, None].astype(np.float32)
        null = fit_null(u_sample, weight_sample)
        # A null learned from few genes is itself uncertain, which fattens its tails. The positive half counts as few.
        known = np.median(np.where(has_background, count, np.minimum(count, 60))[mirna_varies])
        null = null._replace(df=float(1 / (1 / null.df + 2 / max(known, 4))))
        if not has_background.any() or np.count_nonzero(weight_sample) < 200:
            null = null._replace(scale=max(null.scale, float(1 / spread.min())))  # never narrower than chance
    product = np.tanh(z_edge / np.sqrt(n + prior_df - 2)) * length[background.edge_gene]
    return Standardised(u * gene_varies[background.edge_gene], null, by_rank, n + prior_df, product, spread)


def rank_changes(genes: pd.DataFrame, direction: np.ndarray, background: Background) -> np.ndarray:
    """Each pair's place in its miRNA's background, from the genes' changes and the miRNAs' signs (or 0)."""
    change = genes["log_fold_change"].to_numpy()
    variance = genes["error"].to_numpy() ** 2
    z = np.nan_to_num(change / np.sqrt(variance + usual_change_variance(change, variance) + 1e-12))
    z = ndtri(rankdata(z) / (len(z) + 1))  # the same order, on a scale that the histogram resolves
    u = np.zeros(len(background.edge_gene))
    for mirna in np.flatnonzero(direction * background.has_background):
        edges = np.flatnonzero(background.edge_mirna == mirna)
        weight = background.unpredicted[mirna] * background.gene_weight
        cells = np.zeros_like(edges), background.edge_gene[edges]
        u[edges] = direction[mirna] * _normal_scores(z[None], weight[None], cells)
    return _on_comparison_scale(u)


def _on_comparison_scale(normal_score: np.ndarray) -> np.ndarray:
    return np.sign(normal_score) * -stdtrit(COMPARISON_NULL.df, ndtr(-np.abs(normal_score))) * COMPARISON_NULL.scale


def fisher_z(correlation: np.ndarray, n: float | np.ndarray) -> np.ndarray:
    """Close to standard normal for unrelated rows with `n` degrees of freedom."""
    return np.arctanh(np.clip(correlation, -0.999999, 0.999999)) * (n - 2) ** 0.5


def _centre_and_spread(
    mean: np.ndarray, mean_square: np.ndarray, count: np.ndarray, has_background: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each miRNA's null mean and standard deviation, shrunk toward the others' as far as its `count` is small."""
    centre, variance = np.zeros_like(mean), np.ones_like(mean)
    if (rows := has_background).any():
        own_variance = np.maximum(mean_square[rows] - mean[rows] ** 2, 1e-6) * count[rows] / (count[rows] - 1)
        centre[rows], uncertainty = _shrink(mean[rows], own_variance / count[rows])
        variance[rows] = np.exp(_shrink(np.log(own_variance), 2 / count[rows])[0]) + uncertainty
    if (rows := ~has_background).any():
        log_square = np.log(np.maximum(mean_square[rows], 1e-2))
        variance[rows] = np.exp(_shrink(log_square, 2 / np.maximum(count[rows], 1))[0]).clip(1)
    return centre, np.sqrt(variance)


def _shrink(estimate: np.ndarray, error_variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Empirical Bayes means and their variances, with the spread between estimates found by moments."""
    pooled = np.average(estimate, weights=1 / error_variance)
    between = max(np.mean((estimate - pooled) ** 2 - error_variance), 0.0)
    kept = between / (between + error_variance)
    return pooled + kept * (estimate - pooled), kept * error_variance + (1 - kept) / np.sum(1 / error_variance)


def _normal_scores(z: np.ndarray, weight: np.ndarray, cells: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """The normal quantile of each cell's weighted rank in its row, from a fine histogram."""
    bins = 2048
    position = ((z / (1 + np.abs(z)) + 1) * (bins / 2)).astype(np.intp)
    position += bins * np.arange(len(z))[:, None]
    mass = np.bincount(position.ravel(), weight.ravel(), len(z) * bins).reshape(len(z), bins)
    below = (np.cumsum(mass, axis=1) - mass / 2).ravel()[position[cells]]
    total = np.maximum(mass.sum(axis=1), 1e-9)
    one_gene = np.maximum(np.vecdot(weight, weight), 1e-9) / total
    return ndtri((below + one_gene[cells[0]] / 2) / (total + one_gene)[cells[0]])


def _find_background(study: Study) -> Background:
    pairs = study.pairs
    gene_rows = np.flatnonzero(varies(study.mrna))
    genes = study.mrna.index[gene_rows]
    unpredicted = np.full((len(pairs.mirnas), len(genes)), study.predictions is not None)
    regulators = np.zeros(len(genes))
    if study.predictions is not None:
        listed = study.predictions[["mirna", "gene"]].drop_duplicates()
        gene, mirna = genes.get_indexer(listed["gene"]), pairs.mirnas.get_indexer(listed["mirna"])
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
