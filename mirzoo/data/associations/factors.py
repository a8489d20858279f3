"""Hidden factors: which directions in sample space to remove before judging any pair.

Broad factors move candidates and background alike, so leaving one in costs power and no more: as many are removed as
help. A factor that moves one miRNA's candidates only (a module) passes for repression, so it is always removed.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtri, expit, softmax

from mirzoo.data.associations.background import Background
from mirzoo.data.associations.null import effect_sizes
from mirzoo.data.associations.standardising import Standardised, standardise_without
from mirzoo.data.linear_algebra import axes_of_gram, complement, principal_axes, unit_rows

LADDER = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
FEWEST_SAMPLES_FOR_MODULES = 10
# The least correlation between a factor's loadings and being a miRNA's candidate that makes the factor a module.
MODULE_CORRELATION = 0.15
LEAST_WEIGHT, LEAST_TREATMENT_WEIGHT = 0.05, 0.6


def contrast_axes(genes: np.ndarray, treatment: np.ndarray) -> np.ndarray:
    """Orthonormal axes (columns): the hidden factors, largest first, and last what they leave of the treatment.

    Factors are found within the groups, so the treatment is never one. A factor also differs between the groups by
    chance; how far shows in how the genes' changes follow their loadings, and its axis is tilted by that much.
    """
    treatment = (treatment / np.linalg.norm(treatment)).astype(genes.dtype)
    within = complement(treatment[:, None])
    within = within @ principal_axes(genes @ within)[1]
    loadings = genes @ within
    tilt = (genes @ treatment) @ loadings / np.maximum(np.sum(loadings**2, axis=0), 1e-9)
    return np.linalg.qr(np.column_stack([within + np.outer(treatment, tilt), treatment])).Q


def axis_weights(genes: np.ndarray) -> np.ndarray:
    """Weights for the columns of `contrast_axes`, as in generalised least squares.

    A few samples cannot spare a degree of freedom for each factor, so an axis counts less the more all genes vary along
    it. That holds for the treatment too, whose indirect effects are noise; but there the miRNAs are measured best.
    """
    variance = np.maximum(np.mean(genes**2, axis=0), 1e-12)
    weights = np.sqrt(np.median(variance[:-1]) / variance).clip(LEAST_WEIGHT, 1)
    weights[-1] = max(weights[-1], LEAST_TREATMENT_WEIGHT)
    return weights


def count_components(genes: np.ndarray, mirnas: np.ndarray, background: Background) -> int:
    """How many leading columns to remove, to leave the most evidence of repression. Columns are principal axes."""
    n = genes.shape[1]
    counts = [k for k in LADDER if k <= min((n + 1) // 4, n - 3, len(genes) // 10)]
    if len(counts) == 1:
        return 0
    score_class = np.digitize(background.scores.sum(axis=1), np.linspace(-1, 1, 9))
    evidence = [_evidence(each, score_class) for each in standardise_without(genes, mirnas, background, counts)]
    return counts[int(np.argmax(evidence))]


def find_modules(genes: np.ndarray, all_mirnas: np.ndarray, background: Background) -> tuple[np.ndarray, np.ndarray]:
    """Factors (columns) that move some miRNA's candidates together for another reason, and whose candidates those are.

    Repressed genes stop moving together once their miRNA is regressed out; a module's genes do not. So a module is
    found, and its members are weighed, in what the miRNAs leave unexplained. Its factor is then read off the members
    as they were, so that it keeps the part it shares with the miRNA.
    """
    n = genes.shape[1]
    mirnas = all_mirnas[background.mirna_rows]
    factors, owners = np.empty((n, 0), genes.dtype), np.zeros(len(mirnas), bool)
    if n < FEWEST_SAMPLES_FOR_MODULES or not background.has_background.any():
        return factors, owners
    unexplained = _unexplained(genes, all_mirnas)
    contrast, gram = _candidate_contrasts(unexplained, background), unexplained.T @ unexplained
    while factors.shape[1] < min(n // 2, len(genes) // 10):
        space = complement(factors)
        left = mirnas @ space
        owner = _clearest_module(space.T @ gram @ space, len(genes), contrast @ space, left)
        if owner is None:
            break
        members = genes[~background.unpredicted[owner]] @ space
        factor = _module_factor(members, contrast[owner] @ space, unit_rows(left)[owner])
        factors, owners[owner] = np.column_stack([factors, space @ factor]), True
    return factors, owners


def _clearest_module(gram: np.ndarray, n_genes: int, contrast: np.ndarray, mirnas: np.ndarray) -> int | None:
    """The miRNA, if any, whose candidates some direction other than its own tells from the other genes."""
    variance, axes = axes_of_gram(gram)
    kept = min(int(np.count_nonzero(variance > 1e-3)), n_genes // 5)
    if kept < 2:
        return None
    whiten = axes[:, :kept] / np.sqrt(variance[:kept])
    contrast, own = contrast @ whiten, unit_rows(mirnas @ whiten)
    share = np.vecdot(contrast, contrast) - np.vecdot(contrast, own) ** 2  # the R² of being a candidate
    least = max(MODULE_CORRELATION**2 + kept / n_genes, chdtri(kept - 1, 0.001 / len(mirnas)) / n_genes)
    return int(share.argmax()) if share.max() > least else None


def _module_factor(candidates: np.ndarray, factor: np.ndarray, mirna: np.ndarray) -> np.ndarray:
    """Refine a rough factor into a weighted mean of the candidates that follow it apart from the miRNA."""
    apart = unit_rows(candidates - np.outer(candidates @ mirna, mirna))
    for _ in range(3):
        weight = np.maximum(apart @ factor, 0) ** 2
        factor = unit_rows((weight @ candidates)[None])[0]
    return factor


def _unexplained(genes: np.ndarray, mirnas: np.ndarray) -> np.ndarray:
    """Each gene less the few miRNAs, predicted or not, that it clearly follows (matching pursuit)."""
    clear_share = np.tanh(2.5 / np.sqrt(genes.shape[1] - 2)) ** 2
    residual = genes.copy()
    for rows in np.array_split(np.arange(len(genes)), 1 + len(genes) // 2048):
        for _ in range(4):
            left = residual[rows]
            slopes = left @ mirnas.T
            best = np.abs(slopes).argmax(axis=1)
            slope = slopes[np.arange(len(rows)), best]
            clear = slope**2 > clear_share * np.vecdot(left, left)
            rows = rows[clear]
            residual[rows] -= slope[clear, None] * mirnas[best[clear]]
    return unit_rows(residual)


def _candidate_contrasts(genes: np.ndarray, background: Background) -> np.ndarray:
    """Each miRNA's mean candidate less its mean background gene, scaled so that chance makes all equally large."""
    contrast = np.zeros((len(background.unpredicted), genes.shape[1]), genes.dtype)
    total_weight, total = background.gene_weight.sum(), background.gene_weight @ genes
    for mirna in np.flatnonzero(background.has_background):
        rows = np.flatnonzero(~background.unpredicted[mirna])
        if len(rows):
            weight, inside = background.gene_weight[rows], genes[rows]
            outside = (total - weight @ inside) / (total_weight - weight.sum())
            contrast[mirna] = (inside.mean(axis=0) - outside) / np.sqrt(1 / len(rows) + 1 / background.count[mirna])
    return contrast


def _evidence(standardised: Standardised, score_class: np.ndarray) -> float:
    """Log Bayes factor of a small version of the model at its mode, on a histogram of the pairs."""
    u, null = standardised.u, standardised.null
    step, classes = 0.1, 10
    low = max(u.min(), -60)
    cell = ((u.clip(low, 5) - low) / step).astype(np.intp) * classes + score_class
    count = np.bincount(cell)
    filled = np.flatnonzero(count)
    count, score = count[filled], (filled % classes - 4.5) / 4
    factors = np.exp(null.size_log_bayes_factors(low + (filled // classes + 0.5) * step, effect_sizes(u)))
    prior_mean = np.r_[-3.0, np.zeros(1 + factors.shape[1])]
    prior_precision = np.r_[1.5, 0.5, np.full(factors.shape[1], 2.0)] ** -2

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        eta, tau, weights = x[0], np.exp(min(x[1], 3)), softmax(x[2:])
        prior, factor = expit(eta + tau * score), factors @ weights
        marginal = 1 - prior + prior * factor
        share = count * prior / marginal
        surplus = share * factor - count * prior
        gradient = np.r_[surplus.sum(), tau * surplus @ score, weights * (share @ factors - share @ factor)]
        penalty = prior_precision * (x - prior_mean)
        return penalty @ (x - prior_mean) / 2 - count @ np.log(marginal), penalty - gradient

    start = prior_mean - np.r_[0, 0, np.arange(factors.shape[1])]  # small effects first: the mode that holds most mass
    return -minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).fun
