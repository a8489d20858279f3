"""False discovery rates."""

from __future__ import annotations

import numpy as np

CALL_LEVEL = 0.1


def bayes_fdr(probability: np.ndarray, is_counted: np.ndarray | None = None) -> np.ndarray:
    """The expected share of false entries in a list, best first, down to each row. Some rows may repeat others."""
    counts = np.ones(len(probability)) if is_counted is None else is_counted
    return np.cumsum((1 - probability) * counts) / np.cumsum(counts)


def q_values(*estimates: np.ndarray) -> np.ndarray:
    """The largest estimate of each list's FDR, lowered to that of any longer list that does better."""
    return np.minimum.accumulate(np.max(estimates, axis=0)[::-1])[::-1].clip(max=1)


def count_at_least(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return scores.size - np.searchsorted(np.sort(scores, axis=None), thresholds)
