"""The normal conditionals that the sampler and the variational fit share, and the scores that follow from them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mirzoo.inference.engines.shared_effects.kernel import Edges, Regressors, add_regulation, update_edges

_PASSES = 10
_MOST_CANDIDATES = 0.9


class GeneNoise:
    """The noise in a gene's row once its levels, which have centred normal priors, are integrated out."""

    def __init__(self, variance: np.ndarray, directions: np.ndarray, level_precision: np.ndarray) -> None:
        self._variance, self._weighted = variance, directions / variance
        self.level_covariance = np.linalg.inv(self._weighted @ directions.T + np.diag(level_precision))
        self.to_level = self._weighted.T @ self.level_covariance  # a residual times this is the mean of its levels

    def weigh(self, rows: np.ndarray) -> np.ndarray:
        """The rows times the noise's precision matrix."""
        return rows / self._variance - rows @ self.to_level @ self._weighted


@dataclass(frozen=True)
class SampleSums:
    """Sums over genes: of `left`, the data less the background `origin` and the genes' levels; and of `regulation`."""

    n_genes: int
    origin: np.ndarray
    left: np.ndarray
    left_square: np.ndarray
    regulation: np.ndarray
    regulation_square: np.ndarray
    product: np.ndarray

    @classmethod
    def of(cls, left: np.ndarray, regulation: np.ndarray, origin: np.ndarray) -> "SampleSums":
        ones = np.ones(len(left))
        left_square, regulation_square, product = (
            np.einsum("gt,gt->t", *pair) for pair in [(left, left), (regulation, regulation), (left, regulation)]
        )
        return cls(len(left), origin, ones @ left, left_square, ones @ regulation, regulation_square, product)

    def scaling_given(
        self, background: np.ndarray, variance: np.ndarray, mean: np.ndarray | float, sd: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of `scaling`, under a normal prior."""
        precision = self.regulation_square / variance + 1 / sd**2
        return (mean / sd**2 - self._product_at(background) / variance) / precision, 1 / precision

    def background_given(
        self, scaling: np.ndarray, variance: np.ndarray, mean: np.ndarray | float, sd: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of `background`, under a normal prior."""
        precision = self.n_genes / variance + 1 / sd**2
        pull = (self.left + scaling * self.regulation) / variance + (mean - self.origin) / sd**2
        return self.origin + pull / precision, 1 / precision

    def squares(self, background: np.ndarray, scaling: np.ndarray, scaling_square: np.ndarray) -> np.ndarray:
        """The sum of squared residuals."""
        shift = background - self.origin
        unregulated = self.left_square - shift * (2 * self.left - self.n_genes * shift)
        return unregulated + 2 * scaling * self._product_at(background) + scaling_square * self.regulation_square

    def _product_at(self, background: np.ndarray) -> np.ndarray:
        return self.product - (background - self.origin) * self.regulation


def association(
    log_bayes_factor: np.ndarray, mirna: np.ndarray, effect: np.ndarray, effect_square: np.ndarray, square: np.ndarray
) -> np.ndarray:
    """Each edge's slope over its standard error, worked back from its evidence at the miRNA's present effect."""
    scale = effect * np.sqrt(np.maximum(square, 0))
    inverse = np.divide(1, scale, out=np.zeros_like(scale), where=scale != 0)  # a flat miRNA has no association
    return -(log_bayes_factor + (0.5 * effect_square * square)[mirna]) * inverse[mirna]


def mean_field_terms(
    left: np.ndarray, mirna: np.ndarray, scaling: np.ndarray, scaling_square: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, Regressors]:
    """The kernels' unregulated residual and regressors, with the scaling's two moments folded into them."""
    return np.ascontiguousarray(left * scaling), Regressors.of(mirna * scaling_square, mirna / variance)


@dataclass(frozen=True)
class Frozen:
    edges: Edges
    unregulated: np.ndarray
    design: Regressors
    log_odds: np.ndarray  # of the prior
    effect: np.ndarray
    effect_square: np.ndarray

    def scores(self, genes: np.ndarray) -> np.ndarray:
        """Each edge's log10 odds when the genes' rows come in this order."""
        edges, probability = self.edges, expit(self.log_odds)
        amount = probability * self.effect[edges.mirna]
        residual, log_odds = self.unregulated[genes], np.empty(len(amount))
        add_regulation(residual, edges, amount, self.design.regressor)
        for _ in range(_PASSES):
            update_edges(
                residual, probability, log_odds, self.effect, self.effect_square, edges, self.design, self.log_odds
            )
        return log_odds / np.log(10)

    def permutation_test(self, shuffles: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The real scores; and for each rank among them, the mean number of permuted pairs that score as high.

        A permuted pair that is itself a candidate may be real. Counting those would keep every FDR above the share of
        all pairs that are candidates, so they are left out, and their miRNA's other permuted pairs count for more.
        """
        edges, n_genes = self.edges, len(self.unregulated)
        candidate = np.zeros((n_genes, len(self.effect)), bool)
        candidate[edges.gene, edges.mirna] = True
        candidate[:, candidate.mean(axis=0) > _MOST_CANDIDATES] = False  # too few others to stand for them
        weight = 1 / (1 - candidate.mean(axis=0))[edges.mirna]

        real = self.scores(np.arange(n_genes))
        ranked, first_reached = np.sort(-real), np.zeros(len(real) + 1)
        for _ in range(shuffles):
            genes = rng.permutation(n_genes)
            counts = weight * ~candidate[genes[edges.gene], edges.mirna]
            first_reached += np.bincount(np.searchsorted(ranked, -self.scores(genes)), counts, len(first_reached))
        return real, np.minimum(first_reached[:-1].cumsum() / shuffles, len(real))
