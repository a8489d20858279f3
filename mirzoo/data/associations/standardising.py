"""Each pair's association, measured against the same miRNA's with the genes of its background."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtrit
from scipy.stats import rankdata

from mirzoo.data.associations.background import Background
from mirzoo.data.associations.null import MOST_DF, Null, fit_null
from mirzoo.data.moderation import trended_variance_prior, usual_change_variance, variance_prior

FEWEST_SAMPLES_FOR_MOMENTS = 8
# The scale on which a comparison's ranks are put. Its tails are as heavy as indirect effects make those of fold
# changes, so that a shift on it resembles repression. On a normal scale, true targets bunch up and look weak.
COMPARISON_NULL = Null(7.0, 0.85)
_CELLS_AT_ONCE = 2**17  # what fits into the processor's cache
_FEWEST_ROWS_A_PRODUCT = 96  # with fewer, multiplying is bound by reading the genes
# The null is fitted to a sample of the genes. Which ones are in a rough sample moves its scale by about 1%.
_CELLS_FOR_NULL, _CELLS_FOR_ROUGH_NULL = 2**22, 2**18


class Standardised(NamedTuple):
    u: np.ndarray
    null: Null
    by_rank: bool
    df: float  # the samples left, plus what the other genes' variances are worth
    product: np.ndarray  # of each pair's two rows
    spread: np.ndarray  # of each miRNA's null, where 1 is chance


def standardise(genes: np.ndarray, mirnas: np.ndarray, background: Background) -> Standardised:
    """Turn the candidates' correlations into scores that follow one centred Student-t where nothing is repressed.

    Both tables have a column per degree of freedom left. `genes` are in the data's units and `mirnas` of length 1 or 0.
    A miRNA with too few background genes is measured against its positive associations, which repression cannot cause.
    With a contrast, the last column is the difference between its groups.
    """
    return next(standardise_without(genes, mirnas, background, [0], _CELLS_FOR_NULL))


def standardise_without(
    genes: np.ndarray,
    mirnas: np.ndarray,
    background: Background,
    counts: Sequence[int],
    cells_for_null: int = _CELLS_FOR_ROUGH_NULL,
) -> Iterator[Standardised]:
    """`standardise` without each of these rising numbers of leading columns. All share one product of the tables."""
    tallies = [_Tally(genes[:, count:], mirnas[:, count:], background, cells_for_null) for count in counts]
    columns = [slice(*ends) for ends in zip(counts, [*counts[1:], None], strict=True)]
    step = max(_CELLS_AT_ONCE // len(genes), 4)
    large_step = step * -(-_FEWEST_ROWS_A_PRODUCT // step)
    narrow = [np.ascontiguousarray(genes[:, part].T) for part in columns[:-1]]
    for first in range(0, len(mirnas), large_step):
        shared = mirnas[first : first + large_step, columns[-1]] @ genes[:, columns[-1]].T
        for start in range(0, len(shared), step):
            products = shared[start : start + step]
            rows = slice(first + start, first + start + len(products))
            tallies[-1].add(rows, products)
            for tally, part, of_genes in reversed(list(zip(tallies, columns, narrow, strict=False))):
                products += np.dot(mirnas[rows, part], of_genes)
                tally.add(rows, products)
    while tallies:
        yield tallies.pop(0).result()


class _Tally:
    """Gathers what standardising needs of a miRNA × gene table of products, which is never whole in memory."""

    def __init__(self, genes: np.ndarray, mirnas: np.ndarray, background: Background, cells_for_null: int) -> None:
        self._background, n = background, genes.shape[1]
        square, mirna_length = np.vecdot(genes, genes), np.sqrt(np.vecdot(mirnas, mirnas))
        self._gene_varies, self._mirna_varies = square > 0, mirna_length > 1e-5
        self._mirna_scale = self._mirna_varies / np.maximum(mirna_length, 1e-5)
        prior_df, prior_square = _variance_prior(genes, square, background.abundance_class)
        self._df, self._length = n + prior_df, np.sqrt(square + prior_square)
        self._gene_scale = (1 / self._length).astype(np.float32)
        self._gene_weight = background.gene_weight * self._gene_varies
        # With few samples or a treatment, one component rules every gene, and a background is far from bell-shaped.
        skewed = n < FEWEST_SAMPLES_FOR_MOMENTS or background.abundance_class is not None
        self._by_rank = skewed and bool(background.has_background.any())
        self._z_edge = np.empty(len(background.edge_gene), np.float32)
        self._rank_score = np.empty(len(background.edge_gene) * self._by_rank)
        self._sums = np.empty((4, len(mirnas)))  # of the weights, their squares, weight × z and weight × z²
        self._stride = -(-len(genes) * len(mirnas) // cells_for_null)
        self._sample = np.empty((2, len(mirnas), len(genes[:: self._stride])), np.float32)  # z and weight

    def add(self, rows: slice, products: np.ndarray) -> None:
        background = self._background
        correlation = products * self._gene_scale
        correlation *= self._mirna_scale[rows, None]
        z = fisher_z(correlation, self._df)
        weight = background.unpredicted[rows] * self._gene_weight
        lacking = ~background.has_background[rows]
        weight[lacking] = z[lacking] > 0
        weight[~self._mirna_varies[rows]] = 0
        weighted = weight * z
        self._sums[:, rows] = weight.sum(1), np.vecdot(weight, weight), weighted.sum(1), np.vecdot(weighted, z)
        self._sample[:, rows] = z[:, :: self._stride], weight[:, :: self._stride]
        edges = background.edges_by_mirna[background.first_edge[rows.start] : background.first_edge[rows.stop]]
        cells = background.edge_mirna[edges] - rows.start, background.edge_gene[edges]
        self._z_edge[edges] = z[cells]
        if self._by_rank:
            self._rank_score[edges] = _normal_scores(z, weight, cells)

    def result(self) -> Standardised:
        background, (total, total_square, first, second) = self._background, self._sums
        count = total**2 / np.maximum(total_square, 1e-9)
        total, has_background = np.maximum(total, 1e-9), background.has_background & (count > 2)
        centre, spread = _centre_and_spread(first / total, second / total, count, has_background)
        u = (self._z_edge - centre[background.edge_mirna]) / spread[background.edge_mirna]
        null, rank_score = Null(MOST_DF, 1.0), self._rank_score
        if self._by_rank and background.abundance_class is not None:
            null, rank_score = COMPARISON_NULL, _on_comparison_scale(rank_score)
        if self._by_rank:
            u = np.where(has_background[background.edge_mirna], rank_score, u)
        elif self._sample[1].any():
            null = self._fitted_null(centre, spread, count, has_background)
        product = np.tanh(self._z_edge.astype(float) / np.sqrt(self._df - 2)) * self._length[background.edge_gene]
        return Standardised(u * self._gene_varies[background.edge_gene], null, self._by_rank, self._df, product, spread)

    def _fitted_null(
        self, centre: np.ndarray, spread: np.ndarray, count: np.ndarray, has_background: np.ndarray
    ) -> Null:
        z, weight = self._sample
        null = fit_null((z - centre[:, None].astype(np.float32)) / spread[:, None].astype(np.float32), weight)
        # A null learned from few genes is itself uncertain, which fattens its tails. The positive half counts as few.
        known = np.median(np.where(has_background, count, np.minimum(count, 60))[self._mirna_varies])
        null = null._replace(df=float(1 / (1 / null.df + 2 / max(known, 4))))
        if not has_background.any() or np.count_nonzero(weight) < 200:
            null = null._replace(scale=max(null.scale, float(1 / spread.min())))  # never narrower than chance
        return null


def _variance_prior(genes: np.ndarray, square: np.ndarray, classes: np.ndarray | None) -> tuple[float, Any]:
    """What the other genes say of each gene's variance, as degrees of freedom and a sum of squares."""
    n = genes.shape[1]
    if classes is None:
        return variance_prior(square[square > 0], n)
    within = np.vecdot(genes[:, :-1], genes[:, :-1])
    prior_df, prior_square = trended_variance_prior(within, n - 1, classes)
    df = n - 1 + prior_df
    return prior_df, prior_square + df * usual_change_variance(
        genes[:, -1], (square > 0) * (within + prior_square) / df
    )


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
